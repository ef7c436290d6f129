"""One method's wins, ties and losses against each of the others, as stacked bars."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from evalkit_analysis.figures.labels import label, labels
from evalkit_analysis.figures.style import BLUE, COLUMN, INK, ORANGE, RULE, new_figure, styled

_PARTS = {"wins": (BLUE, "white"), "ties": (RULE, INK), "losses": (ORANGE, "white")}
_NARROWEST_LABELLED = 0.07


@styled
def outcome_bars(panels: Mapping[str, pd.DataFrame], method: str) -> Figure:
    """Draw a panel under each title, with a bar for each ``opponent`` and its ``mark`` beside it.

    A bar has the shares of the columns ``wins``, ``ties`` and ``losses``.
    """
    heights = [len(rows) for rows in panels.values()]
    figure = new_figure(COLUMN, 0.3 + 0.16 * sum(heights) + 0.22 * len(panels))
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    name = label(method, 14)
    said = {"wins": f"{name} wins", "ties": "Tie", "losses": f"{name} loses"}
    legend = {}
    for axes, (title, rows) in zip(grid.flat, panels.items(), strict=True):
        counts, places = rows[list(_PARTS)], np.arange(len(rows))
        shares = counts.div(counts.sum(axis="columns"), axis="index")
        starts = shares.cumsum(axis="columns") - shares
        for part, (fill, ink) in _PARTS.items():
            bars = axes.barh(places, shares[part], left=starts[part], height=0.8, color=fill)
            texts = [f"{share:.0%}" if share >= _NARROWEST_LABELLED else "" for share in shares[part]]
            axes.bar_label(bars, texts, label_type="center", color=ink, size=6.5)
            if shares[part].any():
                legend[part] = bars
        for place, mark in enumerate(rows["mark"]):
            axes.text(1.01, place, mark, va="center")
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xticks=[])
        axes.set_yticks(places, labels(rows["opponent"], 18), size=7)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(label(title, 40), loc="left", size=7.5, pad=3)
    shown = [part for part in _PARTS if part in legend]
    figure.legend(
        [legend[part] for part in shown], [said[part] for part in shown], loc="outside lower center", ncols=3
    )
    return figure
