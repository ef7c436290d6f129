"""Figures for a paper. Each function builds a matplotlib figure; `output.save` writes it."""
