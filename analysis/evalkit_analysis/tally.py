"""One query's votes as integer codes, counted by pair."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats, Indices
from evalkit_analysis.base.categories import alike, coded
from evalkit_analysis.settings import LEFT_SHARE
from evalkit_analysis.statistics.pair_counts import PairCounts, count_pairs, first_shares


@dataclass(frozen=True)
class Tally:
    """One query's votes, an array entry each. Codes follow the sorted names, whatever the rows' order.

    Attributes
    ----------
    items
        The names of the voted items, sorted. ``left`` and ``right`` index them.
    outcome
        The left item's share of the vote: 1, 0, or 0.5 for a tie.
    workers
        The names of this query's workers, sorted. ``worker`` indexes them. Votes with no id share the name
        ``""``.
    pairs
        The votes counted by pair. ``pair`` indexes them.
    """

    items: NDArray[np.object_]
    left: Indices
    right: Indices
    outcome: Floats
    workers: NDArray[np.object_]
    worker: Indices
    pairs: PairCounts
    pair: Indices

    @property
    def first_share(self) -> Floats:
        """Each vote's share for the first item of its pair."""
        return first_shares(self.left, self.right, self.outcome)


def tally_of(
    items: NDArray[np.object_],
    left: Indices,
    right: Indices,
    outcome: Floats,
    workers: NDArray[np.object_],
    worker: Indices,
) -> Tally:
    """Count one query's coded votes."""
    return Tally(items, left, right, outcome, workers, worker, *count_pairs(left, right, outcome, len(items)))


def tallies(votes: pd.DataFrame) -> dict[str, Tally]:
    """Split a votes table by query, in the order of the queries' names."""
    votes = votes[~alike(votes["left"], votes["right"])]  # an item against itself orders nothing
    sides, items = _codes(pd.concat([votes["left"], votes["right"]], ignore_index=True))
    left, right = np.split(sides, 2)
    outcome = left_shares(votes)
    ids = votes["worker"].fillna("") if "worker" in votes else pd.Series("", votes.index)
    worker, workers = _codes(ids)
    found = {}
    for query, rows in sorted(votes.groupby("query", observed=True).indices.items()):
        side, voted = pd.factorize(np.concatenate([left[rows], right[rows]]), sort=True)
        who, voters = pd.factorize(worker[rows], sort=True)
        found[str(query)] = tally_of(
            items[voted], side[: len(rows)], side[len(rows) :], outcome[rows], workers[voters], who
        )
    return found


def _codes(names: pd.Series) -> tuple[Indices, NDArray[np.object_]]:
    codes, distinct = pd.factorize(names.astype("str"), sort=True)
    return codes, distinct.to_numpy(object)


def left_shares(votes: pd.DataFrame) -> Floats:
    """Return the left side's share of each vote: 1, 0, or 0.5 for a tie."""
    codes, answers = coded(votes["winner"])
    return np.array([LEFT_SHARE.get(answer, np.nan) for answer in answers]).take(codes)
