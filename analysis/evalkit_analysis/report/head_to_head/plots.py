"""Win shares as the sections plot them."""

from functools import partial

import pandas as pd

from evalkit_analysis.figures.intervals import interval_plot
from evalkit_analysis.figures.style import Drawing
from evalkit_analysis.head_to_head.leaderboard import Leaderboard
from evalkit_analysis.report import numbers

WIN_SHARE = "A win share is the part of its comparisons that a method won, with a tie as half."


def share_plot(rows: pd.DataFrame, title: str) -> Drawing:
    """Plot each row's ``share`` under its ``name``."""
    rows = rows.assign(value=rows["share"], text=rows["share"].map(numbers.share))
    return partial(
        interval_plot, rows, title=title, axis="Win share", guides={"no preference": 0.5}, percent=True
    )


def with_inner(rows: pd.DataFrame, board: Leaderboard) -> pd.DataFrame:
    """With few queries, have a plot show the intervals for these alone too."""
    return (
        rows.assign(inner_low=rows["these_low"], inner_high=rows["these_high"]) if board.few_queries else rows
    )


def about_lines(board: Leaderboard) -> str:
    """Explain a plot's lines, for its caption."""
    if board.few_queries:
        return "Thin lines are 95% intervals for queries like these, and thick ones for these queries alone."
    return "Lines are 95% intervals."
