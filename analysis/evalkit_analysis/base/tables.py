"""Build a result table from its parts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Columns = Mapping[str, type]
"""A table's columns in order, each `str`, `int` or `float`."""


def stack(parts: Sequence[Mapping[Any, Any]], columns: Columns) -> pd.DataFrame:
    """Put parts one below another. With no parts, the table still has its columns and their types.

    A part is one row, or several: arrays of one length, beside which a single value stands for all rows.
    """
    lengths = [_rows_in(part, columns) for part in parts]
    table: dict[str, Any] = {}
    for name, kind in columns.items():
        dtype = object if kind is str else kind
        values: NDArray[Any] = np.empty(sum(lengths), dtype)
        start = 0
        for part, length in zip(parts, lengths, strict=True):
            values[start : start + length] = part[name]
            start += length
        table[name] = pd.array(values, "str") if kind is str else values
    return pd.DataFrame(table)


def _rows_in(part: Mapping[Any, Any], columns: Columns) -> int:
    return next((len(part[name]) for name in columns if pd.api.types.is_list_like(part[name])), 1)


def by_criterion(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Put each criterion's table below the last, under a first column. The empty name stands for none."""
    if "" in tables:
        return tables[""]
    return pd.concat(tables, names=["criterion", None]).reset_index("criterion").reset_index(drop=True)


def of_criterion(table: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """Return one criterion's rows. The empty name stands for a table that has none."""
    return table[table["criterion"] == criterion] if criterion else table
