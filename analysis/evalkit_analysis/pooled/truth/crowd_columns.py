"""Know a crowd's ground truth by its columns."""

from collections.abc import Collection

import pandas as pd

RANK_WITHOUT = "rank_without_"
"""With a group's number from 1, the column of each item's rank when that group's votes are left out."""
OF_ROUNDS = ("round", "rank", "rank_high")
"""The further columns that scoring needs of a truth from several rounds."""
_CROWD_MARKS = ("bradley_terry", "rank_low")  # columns that only `establish` writes


def from_votes(truth: pd.DataFrame) -> bool:
    """Say whether a ground truth is a crowd's ranking, as `establish` makes one, and not a set of grades."""
    return all(name in truth for name in _CROWD_MARKS)


def crowd_columns(columns: Collection[str]) -> list[str]:
    """Pick the columns that scoring needs of a crowd's ranking, beyond its grades. Other tables have none."""
    if not set(_CROWD_MARKS) <= set(columns):
        return []
    wanted = {"workers", *(OF_ROUNDS if set(OF_ROUNDS) <= set(columns) else ())}
    return [*_CROWD_MARKS, *(name for name in columns if name in wanted or name.startswith(RANK_WITHOUT))]
