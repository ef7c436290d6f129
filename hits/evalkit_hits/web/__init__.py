"""The voting site and the dashboard. The only place that knows Flask."""
