"""Studies: from experiments.yaml to a frozen design, and from the store to an analysis."""
