"""The votes of a head-to-head study, grouped by the pair of methods that met."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats, Indices
from evalkit_analysis.base.categories import UNKNOWN, coded, id_codes, name_codes
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.statistics.clusters import Factor, sampled_factors
from evalkit_analysis.statistics.pair_counts import PairCounts, count_pairs
from evalkit_analysis.tally import left_shares

MOST_METHODS = 500


@dataclass(frozen=True)
class Contests:
    """All votes between methods, whatever their query.

    Attributes
    ----------
    methods
        The names, sorted. ``pairs`` indexes them.
    pair, won, automatic, worker
        For each vote: its place in ``pairs``, the first method's share of it, whether it was decided without
        asking anyone, and who cast it. ``worker`` is None if no vote says.
    """

    methods: pd.Index
    pairs: PairCounts
    pair: Indices
    won: Floats
    automatic: NDArray[np.bool_]
    worker: Indices | None
    query: Indices
    factors: tuple[Factor, ...]

    @property
    def queries(self) -> int:
        """The number of queries."""
        return int(np.count_nonzero(np.bincount(self.query)))

    def count(self, votes: NDArray[np.bool_]) -> Indices:
        """Count the marked votes of each pair."""
        return np.bincount(self.pair[votes], minlength=len(self.pairs.first))

    def between(self, method: str, baseline: str) -> tuple[Indices, Indices, Floats]:
        """Return the votes between two methods as query codes, worker codes and the first one's share."""
        one, other = self.methods.get_indexer(pd.Index([method, baseline]))
        met = ((self.pairs.first == min(one, other)) & (self.pairs.second == max(one, other)))[self.pair]
        worker = np.full(len(met), UNKNOWN) if self.worker is None else self.worker
        return self.query[met], worker[met], self.won[met] if one < other else 1 - self.won[met]


def contests_of(votes: pd.DataFrame) -> Contests:
    """Group a votes table whose sides are methods."""
    (left, right), methods = name_codes([votes["left"], votes["right"]])
    size = len(methods)
    if size > MOST_METHODS:
        raise EvalkitError(
            f"The votes have {size:,} different sides, and a leaderboard takes at most {MOST_METHODS}. "
            "Check that left and right name methods; to rank images, use --task similarity."
        )
    if (left == right).any():  # a method against itself orders nothing
        return contests_of(votes[left != right])
    won = left_shares(votes)
    pairs, pair = count_pairs(left, right, won, size)
    won = np.where(left < right, won, 1 - won)
    automatic = votes["automatic"].to_numpy(bool) if "automatic" in votes else np.zeros(len(votes), bool)
    query, worker = coded(votes["query"])[0].astype(np.intp), id_codes(votes, "worker")
    factors = sampled_factors(query=query, worker=worker, image=_images(votes))
    return Contests(methods, pairs, pair, won, automatic, worker, query, factors)


def _images(votes: pd.DataFrame) -> Indices | None:
    if "left_item" not in votes or "right_item" not in votes:
        return None
    images = np.array(name_codes([votes["left_item"], votes["right_item"]])[0])
    images[:, images[0] == images[1]] = UNKNOWN  # an image cannot sway a vote against itself
    return images
