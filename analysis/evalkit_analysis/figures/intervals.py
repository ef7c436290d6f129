"""Estimates with their intervals, a row each: the figure that most answers need."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evalkit_analysis.figures.labels import labels
from evalkit_analysis.figures.style import BLUE, COLUMN, MUTED, colour, marker, new_figure, styled, titled

_GUIDE_STYLES = (":", "--")
_ROOMY_ROWS = 6


@styled
def interval_plot(
    rows: pd.DataFrame, *, title: str, axis: str, guides: Mapping[str, float], percent: bool = False
) -> Figure:
    """Plot each ``name`` at its ``value``, with a line from ``low`` to ``high`` and its ``text`` beside it.

    Parameters
    ----------
    rows
        Optionally with a narrower interval, ``inner_low`` to ``inner_high``, which is drawn thick.
        Each ``series``, if there are any, has a colour, and neighbours with one name share its label.
    guides
        Up to two values to read the rows against, by what they are called.
    """
    is_roomy = len(rows) <= _ROOMY_ROWS and "series" not in rows
    names, row_height = labels(rows["name"], 22, lines=2 if is_roomy else 1), 0.27 if is_roomy else 0.135
    repeats = rows["name"].eq(rows["name"].shift()).to_numpy() & ("series" in rows)
    places = np.cumsum(np.where(repeats | ~repeats.any(), 1, 1.7)) - 1  # a gap before each name
    figure = new_figure(COLUMN, 0.95 + (places[-1] + 1) * row_height)
    axes = figure.subplots()
    series, kinds = pd.factorize(rows.get("series", pd.Series("", rows.index)))
    axes.hlines(
        places, rows["low"], rows["high"], colors=list(map(colour, series.tolist())), linewidth=1.2, alpha=0.6
    )
    if "inner_low" in rows:
        axes.hlines(places, rows["inner_low"], rows["inner_high"], colors=BLUE, linewidth=4.5, alpha=0.35)
    for at, kind in enumerate(labels(kinds, 16)):
        points = rows["value"][series == at], places[series == at]
        axes.scatter(*points, s=16, color=colour(at), marker=marker(at), linewidths=0, zorder=3, label=kind)
    for (name, value), style in zip(guides.items(), _GUIDE_STYLES, strict=False):
        axes.axvline(value, color=MUTED, linewidth=0.7, linestyle=style, label=name)
    if guides:
        figure.legend(loc="outside lower center", ncols=2)
    for place, text in zip(places, rows["text"], strict=True):
        axes.text(1.04, place, text, va="center", size=6.5, transform=axes.get_yaxis_transform())
    axes.set_yticks(places[~repeats], np.array(names)[~repeats])
    axes.set_ylim(places[-1] + 0.6, places[0] - 0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if percent:
        axes.xaxis.set_major_formatter(
            PercentFormatter(1, decimals=None if np.ptp(axes.get_xlim()) < 0.04 else 0)
        )
    axes.set_xlabel(axis, size=6.5)
    return titled(figure, title)


@styled
def histogram(values: pd.Series, *, title: str, axis: str) -> Figure:
    """Count the queries by a correlation."""
    figure = new_figure(COLUMN, 1.9)
    axes = figure.subplots()
    edges = np.linspace(-1, 1, 41)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=BLUE)
    axes.set(xlim=(min(0, values.min() - 0.05), 1), xlabel=axis, ylabel="Queries")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return titled(figure, title)
