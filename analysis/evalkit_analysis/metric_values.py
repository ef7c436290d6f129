"""The table of metrics' values: what its rows score, and which way each column runs."""

from collections.abc import Collection

import pandas as pd

from evalkit_analysis.base.errors import EvalkitError, some

SIDES = {"method": ("left", "right"), "item": ("left_item", "right_item")}
"""The columns that can say what a row scores, each with the columns of the votes that name the same."""


def scored_by(metrics: pd.DataFrame) -> str:
    """Name the column that says what a row scores."""
    return "method" if "method" in metrics else "item"


def lower_metrics(metrics: pd.DataFrame | None, lower_is_better: Collection[str]) -> list[str]:
    """Return the columns that the setting names, in any letter case."""
    names = [] if metrics is None else metrics.columns.drop(["query", scored_by(metrics)]).tolist()
    columns = {name.casefold(): name for name in names}
    if unknown := [name for name in lower_is_better if name.casefold() not in columns]:
        fix = f"Choose from {some(names, most=30)}" if names else "Give a table of metrics, or remove this"
        raise EvalkitError(f"lower_is_better: no metric is named {some(map(repr, unknown))}. {fix}.")
    return [columns[name.casefold()] for name in lower_is_better]


def turned_up(metrics: pd.DataFrame, lower: Collection[str]) -> pd.DataFrame:
    """Index the values by what they score, and negate the ``lower`` metrics so that high is always better."""
    values = metrics.set_index(["query", scored_by(metrics)]).astype(float)
    return values * [-1 if name in lower else 1 for name in values]
