"""Build one table from each query's part of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

_TEXT = {"query", "method", "baseline", "item", "truth", "resampled", "reason", "stars", "verdict", "note"}


def stack(parts: Sequence[Mapping[str, Any]], columns: str) -> pd.DataFrame:
    """Join parts whose values are arrays of one length or single values. No parts give the columns alone."""
    lengths = [max(np.size(value) for value in part.values()) for part in parts]
    table = {}
    for name in columns.split():
        kind = object if name in _TEXT else None
        cells = [
            np.broadcast_to(np.asarray(part[name], kind), n) for part, n in zip(parts, lengths, strict=True)
        ]
        table[name] = pd.Series(np.concatenate(cells or [np.empty(0)]), dtype="str" if kind else None)
    return pd.DataFrame(table)
