"""Graded relevance and NDCG with ties, on arrays of queries × candidates (swap retrieval paper, 3.2).

Everywhere a high score is close, and NaN is unlisted: such a candidate has no rank and gains nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalkit_analysis.base.arrays import Floats, Indices

_BLOCK = 1 << 15  # cells handled at a time, to stay in cache


@dataclass(frozen=True)
class TopRanks:
    """The cells of a table of scores that can reach the first ranks of their row, an array entry each.

    A cell shares the ranks from ``start`` to before ``stop``, counted from 0, with those that it ties with.
    """

    row: Indices
    column: Indices
    start: Indices
    stop: Indices

    def expected(self, by_rank: Floats) -> Floats:
        """Return each cell's mean of ``by_rank`` over the ranks that it shares. Later ranks are worth 0.

        This is the one rule for ties: the expectation when they are drawn by lot (McSherry and Najork,
        "Computing information retrieval performance measures efficiently in the presence of tied scores").
        ``by_rank`` is (ranks,), or (ranks, measures) for several at once.
        """
        total = np.cumsum(np.concatenate([np.zeros((1, *by_rank.shape[1:])), by_rank]), axis=0)
        shared = total.take(self.stop, axis=0, mode="clip") - total.take(self.start, axis=0, mode="clip")
        mean: Floats = (shared.T / (self.stop - self.start)).T
        return mean

    def by_rank(self, values: Floats, rows: int, depth: int) -> Floats:
        """Return, as (rows, depth), the mean of the cells' ``values`` at each rank, by the same rule."""
        first_rank = self.row * depth + self.start
        means = np.bincount(first_rank, values / (self.stop - self.start), rows * depth)
        # A rank takes the mean of the last tie to have opened, unless the row's list has ended.
        opened, stop = np.zeros((2, rows * depth), np.intp)
        opened[first_rank], stop[first_rank] = first_rank, self.row * depth + self.stop
        tie = np.maximum.accumulate(opened).reshape(rows, depth)
        ranks = np.arange(rows * depth).reshape(rows, depth)
        return np.where((tie >= ranks[:, :1]) & (ranks < stop[tie]), means[tie], 0.0)


def top_ranks(scores: Floats, depth: int) -> TopRanks:
    """Find the listed cells that can reach the first ``depth`` ranks of each row of ``scores``."""
    width = scores.shape[1]
    depth = min(depth, width)
    rows, columns, values = [], [], []
    for block in _blocks(scores):
        part = scores[block]
        listed = np.fmax(part, -np.inf)
        listed.partition(width - depth, axis=1)
        cells = np.flatnonzero(part >= listed[:, width - depth, None])
        rows.append(cells // width + block.start)
        columns.append(cells % width)
        values.append(part.take(cells))
    row, column, value = np.concatenate(rows), np.concatenate(columns), np.concatenate(values)

    # Sort within rows, padded to one length, since that is much quicker than one sort by two keys.
    counts = np.bincount(row, minlength=len(scores))
    row_start = (np.cumsum(counts) - counts)[row]
    rank = np.arange(len(row)) - row_start
    padded = np.full((len(scores), counts.max()), np.nan)
    padded[row, rank] = -value
    order = row_start + np.argsort(padded, axis=1)[row, rank]
    column, value = column[order], value[order]

    opens_tie = (rank == 0) | (value != np.roll(value, 1))
    tie = np.cumsum(opens_tie) - 1
    start = rank[opens_tie][tie]
    return TopRanks(row, column, start, start + np.bincount(tie)[tie])


def discounts(k: int) -> Floats:
    """Return the weight of each of the first ``k`` ranks in DCG: 1 / log₂(rank + 1)."""
    weights: Floats = 1 / np.log2(np.arange(k) + 2.0)
    return weights


def graded(scores: Floats, by_rank: Floats) -> Floats:
    """Give each candidate the value that ``by_rank`` has for its rank in its row of ``scores``."""
    top = top_ranks(scores, len(by_rank))
    values = np.zeros(scores.shape)
    values[top.row, top.column] = top.expected(by_rank)
    return values


def gains(truth: ArrayLike, *, cutoff: int = 30) -> Floats:
    """Turn ground-truth scores, (queries, candidates), into gains of the same shape.

    The item at rank r has relevance (m + 1 − r) / m for r ≤ m = ``cutoff``, else 0, and gain
    2^relevance − 1. Tied items share their mean gain. NaN is unjudged and gains nothing.
    """
    scores = np.atleast_2d(np.asarray(truth, float))
    depth = min(cutoff, scores.shape[1])
    return graded(scores, np.exp2((cutoff - np.arange(depth)) / cutoff) - 1)


def relevance(gain: ArrayLike) -> Floats:
    """Return the relevance whose gain is ``gain``: for tied items, that of their mean gain."""
    grade: Floats = np.log2(1 + np.asarray(gain, float))
    return grade.round(13)


def ndcg(gain: ArrayLike, scores: ArrayLike, ks: Sequence[int]) -> Floats:
    """Return NDCG@k as (queries, len(ks)), from gains and a method's scores, both (queries, candidates).

    Tied candidates share their ranks, so names and column order never matter. A method that lists
    nothing relevant scores 0. Where nothing relevant exists the result is NaN: leave it out of a mean.
    """
    gain, scores = np.atleast_2d(np.asarray(gain, float)), np.atleast_2d(np.asarray(scores, float))
    depth = min(max(ks), scores.shape[1])
    top = top_ranks(scores, depth)
    found = top.by_rank(gain[top.row, top.column], len(gain), depth)
    return normalised(_dcg(found, ks), ideal_dcg(gain, ks))


def random_ndcg(gain: ArrayLike, ks: Sequence[int], *, candidates: int | None = None) -> Floats:
    """Return the expected `ndcg` of a random order of the columns, or of ``candidates`` that include them."""
    gain = np.atleast_2d(np.asarray(gain, float))
    size = candidates or gain.shape[1]
    weight = [discounts(min(k, size)).sum() for k in ks]
    return normalised(np.outer(gain.sum(axis=1) / size, weight), ideal_dcg(gain, ks))


def ideal_dcg(gain: Floats, ks: Sequence[int]) -> Floats:
    """Return the DCG@k of the best order of each row of ``gain``, as (queries, len(ks))."""
    depth = min(max(ks), gain.shape[1])
    best = np.empty((len(gain), depth))
    for rows in _blocks(gain):
        best[rows] = np.sort(gain[rows], axis=1)[:, : -depth - 1 : -1]
    return _dcg(best, ks)


def _dcg(gain_by_rank: Floats, ks: Sequence[int]) -> Floats:
    depth = gain_by_rank.shape[1]
    dcg: Floats = np.cumsum(gain_by_rank * discounts(depth), axis=1)[:, np.minimum(ks, depth) - 1]
    return dcg


def normalised(dcg: Floats, ideal: Floats) -> Floats:
    """Divide DCG by the ideal one, or give NaN where nothing is relevant. A perfect order gets exactly 1."""
    ratio: Floats = dcg / np.where(ideal > 0, ideal, np.nan)
    return ratio.round(14).clip(max=1)


def _blocks(table: Floats) -> list[slice]:
    step = max(1, _BLOCK // table.shape[1])
    return [slice(start, start + step) for start in range(0, len(table), step)]
