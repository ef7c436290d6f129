"""Groups: queries that are not independent, such as seeds of one prompt or crops of one photo."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evalkit_analysis.base.arrays import Indices
from evalkit_analysis.base.categories import UNKNOWN, coded

_SHOWN = ("text", "target")
_MARKED = r"(?i)(^|[^a-z])(?:seed|crop|patch|tile|sample)[-_= ]?\d+|[-_. ]s\d+$"
_NUMBERED = r"^(.+)[-_. /]\d+$"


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


def find_groups(
    queries: pd.Series, tables: Iterable[pd.DataFrame], image_hashes: Mapping[str, str]
) -> Groups:
    """Join the ``queries`` that have the same ``group``, or show the same ``text`` and ``target``.

    Those are columns that any of the ``tables`` may have beside ``query``. Letter case and spacing do not
    count, and two targets are the same if their files are.
    """
    declared, shown = [], []
    for table in tables:
        if "group" in table:
            declared.append(_links(table, ["group"], {}))
        if columns := [name for name in _SHOWN if name in table]:
            shown.append(_links(table, columns, image_hashes))
    if not declared and not shown:
        return Groups(int(np.count_nonzero(np.bincount(coded(queries)[0]))))

    names = pd.Index(queries.unique().astype("str")).sort_values()
    codes = _components(names, [*declared, *shown])
    all_alike = len(names) > 1 and not codes.any()
    if all_alike:
        codes = _components(names, declared)
    count = int(codes.max(initial=0)) + 1
    if 1 < count < len(names):
        return Groups(count, pd.Series(codes, names), all_alike)
    return Groups(len(names), None, all_alike)


def _links(table: pd.DataFrame, columns: list[str], image_hashes: Mapping[str, str]) -> pd.DataFrame:
    """List each ``query`` with a ``key`` for its cells in these columns, unless those are all empty."""
    rows = table[["query", *columns]].drop_duplicates().astype("str").fillna("")
    cells = [
        rows[name].map(lambda target: image_hashes.get(target, target))
        if name == "target"
        else rows[name].str.replace(r"\s+", " ", regex=True).str.strip().str.lower()
        for name in columns
    ]
    cells_by_name = pd.concat(cells, axis="columns")
    keys = cells_by_name.groupby(columns).ngroup()
    return pd.DataFrame({"query": rows["query"], "key": keys})[cells_by_name.ne("").any(axis="columns")]


def _components(names: pd.Index, links: list[pd.DataFrame]) -> Indices:
    """Number the sets of queries that a chain of shared keys connects."""
    ends = [np.empty((2, 0), np.intp)]
    for each in links:
        query = names.get_indexer(pd.Index(each["query"]))
        asked = pd.Series(query[query >= 0])
        first_with_key = asked.groupby(each["key"].to_numpy()[query >= 0]).transform("first")
        ends.append(np.array([asked, first_with_key]))
    one, other = np.concatenate(ends, axis=1)
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(len(names), len(names)))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


@dataclass(frozen=True)
class Namesakes:
    """Queries whose names differ only in a number.

    Attributes
    ----------
    stems
        Each query's name without that number, by its name.
    marked
        Whether the names say that the number is a seed, a crop or the like.
    """

    stems: pd.Series
    marked: bool

    @property
    def example(self) -> list[str]:
        """The names of one such set."""
        return list(self.stems.index[self.stems == self.stems[self.stems.duplicated()].iloc[0]])


def namesakes(queries: Iterable[str]) -> Namesakes | None:
    """Find names that look like seeds or crops: ``cat_seed1``, or ``cat_1`` if each stem has as many."""
    index = pd.Index(list(queries), dtype="str").sort_values()
    for found in _by_each_pattern(pd.Series(index, index)):
        sizes = found.stems.value_counts()
        if len(sizes) > 1 and sizes.max() > 1 and (found.marked or sizes.nunique() == 1):
            return found
    return None


def _by_each_pattern(names: pd.Series) -> Iterator[Namesakes]:
    yield Namesakes(names.str.replace(_MARKED, r"\1", regex=True), marked=True)
    yield Namesakes(names.str.replace(_NUMBERED, r"\1", regex=True), marked=False)


def unexplained_namesakes(
    queries: pd.Series, tables: Iterable[pd.DataFrame], groups: Groups
) -> Namesakes | None:
    """Return the `namesakes`, unless a ``group`` column speaks for them or they are grouped already."""
    if groups.all_alike or any("group" in table and table["group"].ne("").any() for table in tables):
        return None
    found = namesakes(queries.unique())
    if found and groups.of_query is not None and groups.of_query.groupby(found.stems).nunique().max() == 1:
        return None
    return found
