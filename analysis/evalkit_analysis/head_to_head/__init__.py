"""Methods set against each other across queries: preferences, the leaderboard, and when to stop."""
