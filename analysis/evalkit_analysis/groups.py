"""Groups: queries that are not independent, such as seeds of one prompt or crops of one photo."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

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
    queries: pd.Series, tables: Iterable[pd.DataFrame], image_hashes: Mapping[str, str]
) -> Groups:
    """Join the ``queries`` that have the same ``group``, or show the same ``text`` and ``target``.

    Any of the ``tables`` may have those columns beside ``query``, and the last to fill a cell counts.
    Letter case and spacing do not matter, and two targets are the same if their files are.
    """
    given = [
        table[["query", name]] for table in tables for name in ("group", "text", "target") if name in table
    ]
    if not given:
        return Groups(int(np.count_nonzero(np.bincount(coded(queries)[0]))))
    names = pd.Index(queries.unique().astype("str")).sort_values()
    facts = pd.DataFrame({"query": names, "group": "", "text": "", "target": ""})
    for table in given:
        filled = table.drop_duplicates().astype("str").replace("", None).dropna().drop_duplicates("query")
        facts = relabel(facts, filled, table.columns[1:])
    for name in ("group", "text"):
        facts[name] = facts[name].str.replace(r"\s+", " ", regex=True).str.strip().str.lower()
    facts["target"] = [image_hashes.get(target, target) for target in facts["target"].tolist()]

    codes = _components(facts[["group"]], facts[["text", "target"]])
    all_alike = len(names) > 1 and not codes.any()
    if all_alike:
        codes = _components(facts[["group"]])
    count = int(codes.max(initial=0)) + 1
    if 1 < count < len(names):
        return Groups(count, pd.Series(codes, names), all_alike)
    return Groups(len(names), None, all_alike)


def _components(*keys: pd.DataFrame) -> Indices:
    """Number the sets of rows that a chain of equal keys connects. An empty key connects nothing."""
    rows = pd.Series(range(len(keys[0])))
    first_alike = [
        rows.groupby(key.groupby(list(key)).ngroup()).transform("first").where(key.ne("").any(axis=1), rows)
        for key in keys
    ]
    one, other = np.tile(rows, len(keys)), np.concatenate(first_alike)
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)
