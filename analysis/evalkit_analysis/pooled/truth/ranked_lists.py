"""Each method's list for each query, reduced to what NDCG needs however long the list and its ties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats, Indices
from evalkit_analysis.ndcg import TopRanks, discounts, top_ranks

UNJUDGED = -1
_OWN_RANKS = 3  # an image that is searched for comes this high in its own list


@dataclass(frozen=True)
class RankedList:
    """The head of one method's list for one query. A query that the method skips has an empty one.

    Attributes
    ----------
    top
        The items that can reach the first ranks, with their study-wide codes as ``column``.
    judged_as
        For each of those, its place among the query's judged items, or `UNJUDGED`.
    length
        How many items the method lists.
    """

    top: TopRanks
    judged_as: Indices
    length: int

    def gain(self, gain: Floats) -> Floats:
        """Return the gain of each item of ``top``, from those of the judged items."""
        return np.where(self.judged_as == UNJUDGED, 0.0, gain[self.judged_as])

    def dcg(self, gains: Floats, ks: Sequence[int]) -> Floats:
        """Return DCG@k as (truths, len(ks)), for each row of ``gains``, (truths, judged items)."""
        judged = self.judged_as != UNJUDGED
        within = self._within(ks)
        weights = self.top.expected(within * discounts(len(within))[:, None])[judged]
        dcg: Floats = gains[:, self.judged_as[judged]] @ weights
        return dcg

    def judged_share(self, ks: Sequence[int]) -> Floats:
        """Return the share of the list's top k that was judged. An empty list holds nothing unjudged."""
        if not self.length:
            return np.ones(len(ks))
        within = self._within(ks)
        judged = self.top.expected(within)[self.judged_as != UNJUDGED].sum(axis=0)
        share: Floats = judged / within.sum(axis=0)
        return share.round(12)

    def _within(self, ks: Sequence[int]) -> Floats:
        """Return (ranks of the list, len(ks)): 1 where the rank is in the top k, else 0."""
        return np.less.outer(np.arange(min(max(ks), self.length)), ks).astype(float)


class Rankings:
    """A rankings table, looked up by query. An item that a list repeats counts once, at its best rank.

    ``targets`` gives each query's target image, which is no candidate unless it was judged. For a query that
    is not in it, the item of the same name is the target only if the lists show that names are images.
    """

    def __init__(self, table: pd.DataFrame, targets: Mapping[str, str]) -> None:
        self._codes, items = pd.factorize(table["item"], sort=True)
        self._items = pd.Index(items, dtype=object)
        self._scores = table["score"].to_numpy(float)
        self._targets = targets
        self._unlisted_targets: dict[str, int] = {}
        self.rows: dict[str, dict[str, Indices]] = {}
        found: Any = table.groupby(["query", "method"], observed=True).indices
        for (query, method), rows in sorted(found.items()):
            self.rows.setdefault(query, {})[method] = rows
        self.methods = sorted({method for methods in self.rows.values() for method in methods})

    @cached_property
    def _names_are_targets(self) -> bool:
        """Tell whether some method finds most queries' own names first, as a search by image does.

        Topic 7 and image 7, or the words "dog" and the image "dog", share a name by chance.
        """
        names = pd.Index(list(self.rows), dtype=object)
        own = dict(zip(self.rows, self._items.get_indexer(names), strict=True))

        def finds_itself(query: str, method: str) -> bool:
            rows = self._listed(query, method)
            itself = self._scores[rows[self._codes[rows] == own[query]]]
            return len(itself) > 0 and bool((self._scores[rows] > itself.max()).sum() < _OWN_RANKS)

        return any(
            np.mean([finds_itself(query, method) for query in self.rows if method in self.rows[query]]) > 0.5
            for method in self.methods
        )

    def target(self, query: str) -> str:
        """Return a query's target image, or nothing if it has none."""
        return self._targets.get(query, query if self._names_are_targets else "")

    def target_code(self, query: str) -> int:
        """Return the code of a query's target, which follows the items' codes if no list holds it."""
        target = self._targets.get(query, query)
        if target in self._items:
            return int(self._items.get_indexer(pd.Index([target], dtype=object))[0])
        unlisted = self._unlisted_targets
        return len(self._items) + unlisted.setdefault(target or query, len(unlisted))

    def scores(self, query: str, items: NDArray[np.object_]) -> dict[str, Floats]:
        """Return every method's scores for some items of a query, with −∞ for one that it does not list."""
        codes = self._items.get_indexer(pd.Index(items, dtype=object))
        found = {}
        for method in self.methods:
            rows = self._listed(query, method)
            scores = np.where(self._codes[rows] == codes[:, None], self._scores[rows], -np.inf)
            found[method] = scores.max(axis=1, initial=-np.inf)
        return found

    def lists(self, query: str, items: NDArray[np.object_], depth: int) -> dict[str, RankedList]:
        """Return every method's first ``depth`` ranks for a query whose judged items are ``items``."""
        judged = self._items.get_indexer(pd.Index(items, dtype=object))
        place = {code: at for at, code in enumerate(judged.tolist())}
        target = self._items.get_indexer(pd.Index([self.target(query)], dtype=object))[0]
        lists = {}
        for method in self.methods:
            rows = self._listed(query, method)
            if target not in place:
                rows = rows[self._codes[rows] != target]
            codes, listed = np.unique(self._codes[rows], return_inverse=True)
            scores = np.full(len(codes) + 1, np.nan)  # the spare cell gives an empty list a column too
            np.fmax.at(scores, listed, self._scores[rows])
            top = top_ranks(scores[None], depth)
            top = replace(top, column=codes[top.column])
            judged_as = np.array([place.get(code, UNJUDGED) for code in top.column.tolist()], np.intp)
            lists[method] = RankedList(top, judged_as, len(codes))
        return lists

    def _listed(self, query: str, method: str) -> Indices:
        rows = self.rows.get(query, {}).get(method, np.empty(0, np.intp))
        listed: Indices = rows[~np.isnan(self._scores[rows])]
        return listed
