"""Know a crowd's ground truth by its columns."""

from collections.abc import Collection, Sequence

import pandas as pd

from evalkit_analysis.base.arrays import Indices
from evalkit_analysis.groups import Groups

RANK_WITHOUT = "rank_without_"
"""With a group's number from 1, the column of each item's rank when that group's votes are left out."""
OF_ROUNDS = ("round", "rank", "rank_high")
"""The further columns that scoring needs of a truth from several rounds."""
QUERY_GROUP = "query_group"
"""The column that numbers each query's group, in a truth whose queries are in groups."""
_CROWD_MARKS = ("bradley_terry", "rank_low")  # columns that only `establish` writes


def from_votes(truth: pd.DataFrame) -> bool:
    """Say whether a ground truth is a crowd's ranking, as `establish` makes one, and not a set of grades."""
    return all(name in truth for name in _CROWD_MARKS)


def crowd_columns(columns: Collection[str]) -> list[str]:
    """Pick the columns that scoring needs of a crowd's ranking, beyond its grades. Other tables have none."""
    if not set(_CROWD_MARKS) <= set(columns):
        return []
    wanted = {"workers", QUERY_GROUP, *(OF_ROUNDS if set(OF_ROUNDS) <= set(columns) else ())}
    return [*_CROWD_MARKS, *(name for name in columns if name in wanted or name.startswith(RANK_WITHOUT))]


def with_query_groups(truth: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Number each query's group from 1, so that whoever scores against the truth counts a group once."""
    codes = groups.codes(truth["query"])
    return truth if codes is None else truth.assign(**{QUERY_GROUP: codes + 1})


def groups_in(truth: pd.DataFrame, queries: Sequence[str]) -> Indices | None:
    """Return the groups of some of a truth's queries, if it has groups."""
    if QUERY_GROUP not in truth:
        return None
    return pd.factorize(truth.groupby("query")[QUERY_GROUP].first().loc[list(queries)])[0]
