"""One query's votes, laid over its pool and grouped for sums by worker, candidate and pair."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.tally import Tally, tally_of


@dataclass(frozen=True)
class QueryVotes:
    """Votes grouped into cells: all votes of a cell have the same pair and the same answer.

    Attributes
    ----------
    items, retrieved
        The pool's names, and which of them were retrieved rather than drawn at random.
    wins
        The pool's win matrix.
    first, second, outcome, count
        For each cell: its two candidates, the first one's share of each vote, and the number of votes.
    workers
        The names of the workers. Votes with no id belong to none.
    by_worker, by_item, by_pair
        Sparse counts of each cell's votes, with a row for each worker, candidate or pair.
    """

    items: NDArray[np.object_]
    retrieved: NDArray[np.bool_]
    wins: Floats
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    outcome: Floats
    count: Floats
    workers: NDArray[np.object_]
    by_worker: csr_array
    by_item: csr_array
    by_pair: csr_array

    @cached_property
    def named_count(self) -> Floats:
        """The number of each cell's votes that have a worker."""
        return np.asarray(self.by_worker.sum(axis=0))

    @cached_property
    def random_sides(self) -> NDArray[np.intp]:
        """The number of random candidates in each cell's pair: 0, 1 or 2."""
        random = (~self.retrieved).astype(np.intp)
        return random[self.first] + random[self.second]


def group_votes(tally: Tally | None, pool: Mapping[str, bool]) -> QueryVotes:
    """Lay votes over a pool, given as whether each item was retrieved. Other voted items count as such."""
    if tally is None:
        none, nobody = np.empty(0, np.intp), np.empty(0, object)
        tally = tally_of(nobody, none, none, np.empty(0), nobody, none)
    items = np.array(sorted({*pool, *tally.items}), object)
    size = len(items)
    code = np.searchsorted(items, tally.items)
    pairs = replace(tally.pairs, size=size, first=code[tally.pairs.first], second=code[tally.pairs.second])

    halves = (2 * tally.first_share).astype(np.intp)
    keys, cell, count = np.unique(tally.pair * 3 + halves, return_inverse=True, return_counts=True)
    cell_pair = keys // 3
    first, second = pairs.first[cell_pair], pairs.second[cell_pair]
    cells = np.arange(len(keys))

    def sums(
        rows: int, row: NDArray[np.intp], column: NDArray[np.intp], votes: NDArray[np.intp]
    ) -> csr_array:
        return csr_array((votes.astype(np.float64), (row, column)), shape=(rows, len(keys)))

    named = np.flatnonzero(tally.workers != "")
    return QueryVotes(
        items=items,
        retrieved=np.array([pool.get(item, True) for item in items], bool),
        wins=pairs.wins(),
        first=first,
        second=second,
        outcome=keys % 3 / 2,
        count=count.astype(np.float64),
        workers=tally.workers[named],
        by_worker=sums(len(tally.workers), tally.worker, cell, np.ones_like(cell))[named],
        by_item=sums(size, np.append(first, second), np.tile(cells, 2), np.tile(count, 2)),
        by_pair=sums(len(pairs.first), cell_pair, cells, count),
    )
