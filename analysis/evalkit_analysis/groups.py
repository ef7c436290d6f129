"""Groups: queries that are not independent, such as seeds of one prompt or crops of one photo."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evalkit_analysis.base.arrays import Indices
from evalkit_analysis.base.categories import UNKNOWN, coded

QUERY_LABELS = ("group", "category")


@dataclass(frozen=True)
class Groups:
    """The sample that verdicts across queries rest on.

    Attributes
    ----------
    count
        The size of the sample: the number of groups, each query that is in none counting as one.
    of_query
        Each query's group, as a code from 0. None where no two queries share one.
    all_alike
        Whether all the queries are one group. That is no sample, so its parts are sampled in its place: the
        groups that were declared within it, or else its queries.
    """

    count: int
    of_query: pd.Series | None = None
    all_alike: bool = False

    def same_as(self, other: "Groups") -> bool:
        """Tell whether the same queries are grouped alike."""
        if self.of_query is None or other.of_query is None:
            return self.of_query is other.of_query
        return self.of_query.equals(other.of_query)

    def codes(self, queries: pd.Series) -> Indices | None:
        """Return the group of each query in a column, if there are groups."""
        if self.of_query is None:
            return None
        query, names = coded(queries)
        return self.of_query.reindex(names, fill_value=UNKNOWN).to_numpy(np.intp).take(query)


def relabel(
    table: pd.DataFrame, newer: pd.DataFrame | None, labels: Iterable[str] = QUERY_LABELS
) -> pd.DataFrame:
    """Give each row the ``labels`` that a ``newer`` table has for its query, if it has that query."""
    if newer is None:
        return table
    for label in filter(newer.__contains__, labels):
        given = table["query"].astype("str").map(newer.set_index("query")[label]).astype("str")
        table = table.assign(**{label: given.fillna(table[label].astype("str") if label in table else "")})
    return table


def find_groups(
    queries: pd.Series, tables: Sequence[pd.DataFrame], image_hashes: Mapping[str, str]
) -> Groups:
    """Join the ``queries`` that have the same ``group``, or show the same ``text`` and ``target``.

    Any of the ``tables`` may have those columns beside ``query``, and the last to fill a cell counts.
    Letter case and spacing do not matter, and two targets are the same if their files are.
    """
    group, text, target = (_cells(tables, column) for column in ("group", "text", "target"))
    if not (group or text or target):
        return Groups(int(np.count_nonzero(np.bincount(coded(queries)[0]))))
    names = sorted(queries.unique().astype("str").tolist())
    targets = (target.get(name, "") for name in names)
    declared = [(_plain(group.get(name, "")),) for name in names]
    shown = [
        (_plain(text.get(name, "")), image_hashes.get(image, image))
        for name, image in zip(names, targets, strict=True)
    ]
    codes = _components(declared, shown)
    all_alike = len(names) > 1 and not codes.any()
    if all_alike:
        codes = _components(declared)
    count = int(codes.max(initial=0)) + 1
    if 1 < count < len(names):
        return Groups(count, pd.Series(codes, pd.Index(names, dtype="str")), all_alike)
    return Groups(len(names), None, all_alike)


def _cells(tables: Sequence[pd.DataFrame], column: str) -> dict[str, str]:
    """Return what a column says of each query for which it is filled."""
    cells: dict[str, str] = {}
    for table in tables:
        if column in table:
            rows = table[["query", column]].drop_duplicates().dropna().to_numpy(object)
            cells |= {str(query): str(cell) for query, cell in reversed(rows.tolist()) if cell != ""}
    return cells


def _plain(words: str) -> str:
    return " ".join(words.lower().split())


def _components(*keys: Sequence[tuple[str, ...]]) -> Indices:
    """Number the sets of rows that a chain of equal keys connects. An empty key connects nothing."""
    size, links = len(keys[0]), []
    for column in keys:
        first: dict[tuple[str, ...], int] = {}
        links += [
            (row, first[key])
            for row, key in enumerate(column)
            if any(key) and first.setdefault(key, row) != row
        ]
    if not links:
        return np.arange(size)
    from scipy.sparse import coo_array, csgraph  # slow to import, and most studies have no groups

    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(size, size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.intp)
