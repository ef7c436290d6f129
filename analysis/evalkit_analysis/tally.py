"""One query's votes as integer codes and win matrices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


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
    """

    items: NDArray[np.object_]
    left: NDArray[np.intp]
    right: NDArray[np.intp]
    outcome: NDArray[np.float64]
    workers: NDArray[np.object_]
    worker: NDArray[np.intp]

    def wins(self) -> NDArray[np.float64]:
        """Return this query's `win_matrix`."""
        return win_matrix(self.left, self.right, self.outcome, len(self.items))


def win_matrix(
    left: NDArray[np.intp], right: NDArray[np.intp], outcome: NDArray[np.float64], size: int
) -> NDArray[np.float64]:
    """Return a (size, size) array whose ``[i, j]`` counts the votes for i over j; a tie is half each way."""
    cell = left * size + right
    won = np.bincount(cell, outcome, size * size).reshape(size, size)
    shown = np.bincount(cell, minlength=size * size).reshape(size, size)
    wins: NDArray[np.float64] = (won + (shown - won).T).astype(np.float64, copy=False)
    return wins


def tallies(votes: pd.DataFrame) -> dict[str, Tally]:
    """Split a votes table by query, in the order of the queries' names."""
    sides, items = _codes(pd.concat([votes["left"], votes["right"]], ignore_index=True))
    left, right = np.split(sides, 2)
    outcome = (votes["winner"] == "left").to_numpy(float) + (votes["winner"] == "tie").to_numpy(float) / 2
    ids = votes["worker"].fillna("") if "worker" in votes else pd.Series("", votes.index)
    worker, workers = _codes(ids)
    found = {}
    for query, rows in sorted(votes.groupby("query", observed=True).indices.items()):
        pair, voted = pd.factorize(np.concatenate([left[rows], right[rows]]), sort=True)
        who, voters = pd.factorize(worker[rows], sort=True)
        found[str(query)] = Tally(
            items[voted], pair[: len(rows)], pair[len(rows) :], outcome[rows], workers[voters], who
        )
    return found


def _codes(names: pd.Series) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    codes, distinct = pd.factorize(names.astype("str"), sort=True)
    return codes, distinct.to_numpy(object)
