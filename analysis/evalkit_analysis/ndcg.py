"""Graded relevance and NDCG with ties, on arrays of queries × candidates (swap retrieval paper, 3.2).

Everywhere a high score is close, and NaN is unlisted: such candidates tie below the listed ones.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
_BLOCK = 1 << 15  # cells handled at a time, to stay in cache


def gains(truth: ArrayLike, *, cutoff: int = 30) -> Floats:
    """Turn ground-truth scores, (queries, candidates), into gains of the same shape.

    The item at rank r has relevance (m + 1 − r) / m for r ≤ m = ``cutoff``, else 0, and gain
    2^relevance − 1. Tied items share their mean gain. NaN is unjudged and gains nothing.
    """
    scores = np.atleast_2d(np.asarray(truth, float))
    depth = min(cutoff, scores.shape[1])
    by_rank = np.exp2((cutoff - np.arange(depth)) / cutoff) - 1
    order, run, edge, tied = _top(scores, depth)
    total = np.bincount(run.ravel(), np.tile(by_rank, len(scores)))
    count = np.bincount(run.ravel())
    count[run[edge, -1]] = tied.sum(axis=1)
    mean = total / count
    result = np.zeros(scores.shape)
    result[edge] = tied * mean[run[edge, -1:]]
    np.put_along_axis(result, order, mean[run], axis=1)
    result[np.isnan(scores)] = 0
    return result


def relevance(gain: ArrayLike) -> Floats:
    """Return the relevance whose gain is ``gain``: for tied items, that of their mean gain."""
    grade: Floats = np.log2(1 + np.asarray(gain, float))
    return grade.round(14)


def ndcg(gain: ArrayLike, scores: ArrayLike, ks: Sequence[int]) -> Floats:
    """Return NDCG@k as (queries, len(ks)), from gains and a method's scores, both (queries, candidates).

    Tied candidates share their mean gain, so names and column order never matter. A method that lists
    nothing relevant scores 0. Where nothing relevant exists the result is NaN: leave it out of a mean.
    """
    gain, scores = np.atleast_2d(np.asarray(gain, float)), np.atleast_2d(np.asarray(scores, float))
    depth = min(max(ks), scores.shape[1])
    order, run, edge, tied = _top(scores, depth)
    total = np.bincount(run.ravel(), np.take_along_axis(gain, order, axis=1).ravel())
    count = np.bincount(run.ravel())
    total[run[edge, -1]], count[run[edge, -1]] = (gain[edge] * tied).sum(axis=1), tied.sum(axis=1)
    found = (total / count)[run]
    short = np.flatnonzero(np.isnan(np.take_along_axis(scores, order[:, -1:], axis=1)))
    found[short] *= ((gain[short] > 0) & ~np.isnan(scores[short])).any(axis=1, keepdims=True)
    return normalised(found, gain, ks)


def random_ndcg(gain: ArrayLike, ks: Sequence[int], *, candidates: int | None = None) -> Floats:
    """Return the expected `ndcg` of a random order of the columns, or of ``candidates`` that include them."""
    gain = np.atleast_2d(np.asarray(gain, float))
    size = candidates or gain.shape[1]
    return normalised(np.repeat(gain.sum(axis=1, keepdims=True) / size, min(max(ks), size), axis=1), gain, ks)


def normalised(found: Floats, gain: Floats, ks: Sequence[int]) -> Floats:
    """Return NDCG@k from the gain ``found`` at each rank, (queries, ranks), and every candidate's gain."""
    depth = min(max(ks), gain.shape[1])
    best = np.empty((len(gain), depth))
    for rows in _blocks(gain):
        best[rows] = np.sort(gain[rows], axis=1)[:, : -depth - 1 : -1]
    ideal = _dcg(best, ks)
    return np.minimum(_dcg(found, ks) / np.where(ideal > 0, ideal, np.nan), 1)


def _dcg(found: Floats, ks: Sequence[int]) -> Floats:
    ranks = np.arange(1, found.shape[1] + 1)[:, None]
    dcg: Floats = found @ ((ranks <= np.asarray(ks)) / np.log2(ranks + 1))
    return dcg


def _blocks(table: Floats) -> list[slice]:
    step = max(1, _BLOCK // table.shape[1])
    return [slice(start, start + step) for start in range(0, len(table), step)]


def _top(
    scores: Floats, depth: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """Find each row's best ``depth`` columns and their ties.

    Returns the columns, best first; a number for each run of equal scores, unique over all rows; the rows
    whose last run goes on past ``depth``; and for those rows a mask of that whole run.
    """
    kept = min(depth + 1, scores.shape[1])
    order = np.empty((len(scores), kept), np.intp)
    for rows in _blocks(scores):
        order[rows] = np.argpartition(np.fmax(scores[rows], -np.inf), -kept, axis=1)[:, -kept:]
    values = np.fmax(np.take_along_axis(scores, order, axis=1), -np.inf)
    descending = np.argsort(values, axis=1)[:, ::-1]
    order, values = (np.take_along_axis(part, descending, axis=1) for part in (order, values))
    starts = np.ones((len(scores), depth + 1), bool)
    starts[:, 1:kept] = values[:, 1:] != values[:, :-1]
    run = np.cumsum(starts[:, :depth]).reshape(-1, depth) - 1
    edge = np.flatnonzero(~starts[:, depth])
    return order[:, :depth], run, edge, np.fmax(scores[edge], -np.inf) == values[edge, -1:]
