"""Where each method puts a query's judged items among all that it ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.ndcg import Floats, normalised, random_ndcg


@dataclass(frozen=True)
class Placing:
    """One method's order of one query, reduced to what NDCG needs, however long the list and its ties.

    Attributes
    ----------
    leading, chance
        The judged items that can reach the first ranks, and the chance of each at each rank,
        (leading, ranks), when ties are drawn by lot.
    listed
        For every judged item, whether the method lists it. Those it does not list tie below the rest.
    length, candidates
        How many items the method lists, and how many there are with the unlisted judged ones.
    unjudged, start, stop
        The names of the other items that can reach the first ranks. And for the leading items, then for
        those, the ranks that each shares with its ties: from ``start`` to before ``stop``, counted from 0.
    """

    leading: NDArray[np.intp]
    chance: Floats
    listed: NDArray[np.bool_]
    length: int
    candidates: int
    unjudged: NDArray[np.object_]
    start: NDArray[np.intp]
    stop: NDArray[np.intp]

    def ndcg(self, gain: Floats, ks: Sequence[int]) -> Floats:
        """Return `evalkit_analysis.ndcg.ndcg` for each row of gains, (truths, judged items)."""
        found_any = (gain @ self.listed > 0)[:, None]
        return normalised(gain[:, self.leading] @ self.chance * found_any, gain, ks)

    def judged(self, ks: Sequence[int]) -> Floats:
        """Return the share of the top k of the method's list that was judged."""
        depth = np.minimum(ks, self.length)
        count: Floats = np.cumsum(self.listed[self.leading] @ self.chance)[depth - 1]
        return (count / depth).round(12)

    def columns(self, gain: Floats, ks: Sequence[int], *, among: int | None) -> dict[str, Any]:
        """Return a query's part of an NDCG table. ``random`` shuffles the judged items, or ``among``."""
        return {
            "k": np.asarray(ks),
            "ndcg": self.ndcg(gain[None], ks)[0],
            "judged": self.judged(ks),
            "random": random_ndcg(gain, ks, candidates=among)[0],
        }

    def leaders(self, items: NDArray[np.object_], gain: Floats) -> dict[str, Any]:
        """Return this list's part of `Leaders`, from the judged items' names and gains."""
        return {
            "item": np.append(items[self.leading], self.unjudged),
            "gain": np.append(gain[self.leading], np.zeros(len(self.unjudged))),
            "start": self.start,
            "stop": self.stop,
        }


class Lists:
    """A rankings table, looked up by query. A query's target is no candidate unless it was judged."""

    def __init__(self, rankings: pd.DataFrame, targets: Mapping[str, str]) -> None:
        self._codes, names = pd.factorize(rankings["item"])
        self._names = pd.Index(names, dtype=object)
        self._scores = rankings["score"].to_numpy(float)
        self.targets = targets
        self.rows: dict[str, dict[str, NDArray[np.intp]]] = {}
        found: Any = rankings.groupby(["query", "method"], observed=True).indices
        for (query, method), rows in sorted(found.items()):
            self.rows.setdefault(query, {})[method] = rows
        self.methods = sorted({method for methods in self.rows.values() for method in methods})

    def place(self, query: str, items: NDArray[np.object_], depth: int) -> dict[str, Placing]:
        """Place the judged ``items`` in the first ``depth`` ranks of each method that ranks the query."""
        wanted = pd.Index([*items, self.targets.get(query, query)], dtype=object)
        codes = self._names.get_indexer(wanted)
        judged, target = codes[:-1], (-1 if codes[-1] in codes[:-1] else codes[-1])
        placings = {}
        for method, every in self.rows.get(query, {}).items():
            rows = every[(self._codes[every] != target) & ~np.isnan(self._scores[every])]
            if len(rows):
                _, mine, theirs = np.intersect1d(judged, self._codes[rows], return_indices=True)
                scores = np.full(len(items), np.nan)
                scores[mine] = self._scores[rows[theirs]]
                placings[method] = self._placing(scores, np.delete(rows, theirs), depth)
        return placings

    def _placing(self, judged: Floats, others: NDArray[np.intp], depth: int) -> Placing:
        """Place the judged items' scores among the rows of the ``others`` that the method lists."""
        scores, listed = np.append(judged, self._scores[others]), ~np.isnan(judged)
        order = np.sort(-scores)  # best first, NaN last
        ranks = np.arange(min(depth, len(order)))
        first = np.flatnonzero((-scores <= order[ranks[-1]]) | np.isnan(order[ranks[-1]]))
        start, stop = (np.searchsorted(order, -scores[first], side) for side in ("left", "right"))
        leading, rest = np.split(first, [np.searchsorted(first, len(judged))])
        low, high = start[: len(leading), None], stop[: len(leading), None]
        chance = ((low <= ranks) & (ranks < high)) / (high - low)
        unjudged = self._names.to_numpy()[self._codes[others[rest - len(judged)]]]
        length = int(listed.sum()) + len(others)
        return Placing(leading, chance, listed, length, len(order), unjudged, start, stop)
