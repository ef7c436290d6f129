"""NDCG@k curves, one line a method."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from evalkit_analysis.figures.labels import label
from evalkit_analysis.figures.style import COLUMN, MUTED, PAGE, colour, marker, new_figure, styled


def _look(name: str, methods: Sequence[str], guides: Sequence[str]) -> dict[str, Any]:
    if name in guides:
        return {"color": MUTED, "linewidth": 0.9, "linestyle": (":", "--", "-.")[guides.index(name) % 3]}
    return {"color": colour(methods.index(name)), "marker": marker(methods.index(name))}


def _draw(axes: Axes, curves: pd.DataFrame, methods: Sequence[str], guides: Sequence[str]) -> None:
    for name, rows in curves.sort_values("k").groupby("method"):
        look = _look(str(name), methods, guides)
        axes.plot(rows["k"], rows["ndcg"], markevery=max(1, len(rows) // 10), **look)
        if "low" in rows and rows["low"].notna().any():
            axes.fill_between(rows["k"], rows["low"], rows["high"], color=look["color"], alpha=0.14, lw=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.set_xlabel("k")
    axes.grid(axis="y")


@styled
def ndcg_curves(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame], *, cutoff: int = 30, guides: Sequence[str] = ()
) -> Figure:
    """Plot mean NDCG against k.

    Parameters
    ----------
    curves
        ``method``, ``k``, ``ndcg`` and optionally the band ``low``, ``high``; one row a method and k. A
        mapping from titles to such tables gives panels side by side, on one scale.
    guides
        Those methods that are reference lines, such as a random order. They are drawn grey and dashed.
    """
    panels = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    names = list(dict.fromkeys(name for table in panels.values() for name in table["method"]))
    methods = [name for name in names if name not in guides]
    columns = 2 if len(panels) == 1 else 4
    width, key_rows = COLUMN if len(panels) == 1 else PAGE, -(-len(names) // columns)
    figure = new_figure(width, 2.25 + 0.15 * key_rows)
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, table) in zip(grid, panels.items(), strict=True):
        _draw(axes, table, methods, guides)
        axes.set_title(label(title, 80 // len(panels)) or " ")
    grid[0].set_ylabel(f"NDCG{cutoff}@k")
    grid[0].set_ylim(0, min(1.02, grid[0].get_ylim()[1] * 1.05))
    keys = [Line2D([], [], **_look(name, methods, guides)) for name in names]
    figure.legend(keys, [label(name, 24) for name in names], loc="outside lower center", ncols=columns)
    return figure
