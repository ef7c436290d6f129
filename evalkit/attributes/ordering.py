"""Order items by a sum of per-attribute costs, exactly, even where the sum rounds to a whole number.

Every kind of query is such a sum. In Eq. 3 an attribute costs 1 − w, which may be 1e-5000, so costs are
handled as logarithms throughout.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from evalkit.attributes.calibration import Scores
from evalkit.attributes.logspace import Parts, log, log_sum, sum_key
from evalkit.attributes.sketch import Sketch
from evalkit_analysis.base.arrays import Floats

Rows = NDArray[np.intp]

_SAMPLE = 2048
_BLOCK = 2**17
_SLACK = 1e-11  # far above the rounding error of a log cost, relative to its size


class Term(Protocol):
    """One attribute's cost, which never falls as the raw score moves away from ``best``."""

    @property
    def scores(self) -> Scores:
        """Every item's raw score."""

    @property
    def sketch(self) -> Sketch:
        """The same, a byte each."""

    @property
    def best(self) -> float:
        """The ideal raw score, which may be infinite."""

    def log_cost(self, scores: Scores) -> Floats:
        """Return the cost's logarithm."""

    def parts(self, scores: Scores) -> Parts:
        """Return the cost taken apart, so that what rounding would lose stands on its own."""


def top(terms: Sequence[Term], count: int, allowed: NDArray[np.bool_] | None = None) -> tuple[Rows, Floats]:
    """Return the ``count`` cheapest rows, cheapest first, and the logarithms of their costs.

    Rows with a gap are left out, and so are those not ``allowed``. Exact ties keep their row order.
    """
    for bold in (True, False):
        rows, covered = _shortlist(terms, count, allowed, bold=bold)
        totals = _totals(terms, rows)
        limit = _padded(_kth(totals, count))
        if limit <= covered:
            break
    rows, totals = rows[totals <= limit], totals[totals <= limit]
    order = _sort(terms, rows, totals)[0][:count]
    return rows[order], np.maximum.accumulate(totals[order])


def standings(terms: Sequence[Term], allowed: NDArray[np.bool_] | None = None) -> Floats:
    """Return minus each row's place in the whole order. Exact ties share one; a row left out is NaN."""
    size = len(terms[0].scores)
    rows = np.arange(size) if allowed is None else np.flatnonzero(allowed)
    totals = _totals(terms, rows)
    rows, totals = rows[~np.isnan(totals)], totals[~np.isnan(totals)]
    order, new = _sort(terms, rows, totals)
    places = np.full(size, np.nan)
    places[rows[order]] = -np.cumsum(new, dtype=np.float64)
    return places


def _totals(terms: Sequence[Term], rows: Rows) -> Floats:
    blocks = np.array_split(rows, len(rows) // (4 * _SAMPLE) + 1)
    costs = (np.stack([term.log_cost(term.scores[block]) for term in terms]) for block in blocks)
    return np.concatenate([log_sum(each) for each in costs])


def _kth(totals: Floats, count: int) -> float:
    kth = np.partition(totals, count - 1)[count - 1] if count <= len(totals) else math.inf
    return math.inf if math.isnan(kth) else float(kth)


def _padded(log_cost: float) -> float:
    return log_cost + _SLACK * (1 + abs(log_cost)) if math.isfinite(log_cost) else log_cost


def _shortlist(
    terms: Sequence[Term], count: int, allowed: NDArray[np.bool_] | None, *, bold: bool
) -> tuple[Rows, float]:
    """Narrow the rows down by comparing raw scores alone. No row is lost up to the log cost returned.

    A sample's best rows show what a winner can cost: for certain, or very likely if ``bold``. Each round
    samples the survivors of the last. A bold search starts on the sketches alone, because every scattered
    raw score of a newly opened space costs a page fault.
    """
    size, covered = len(terms[0].scores), math.inf
    rows = None if allowed is None else np.flatnonzero(allowed)
    sketched = bold and rows is None and all(math.isinf(term.best) for term in terms)
    while (left := size if rows is None else len(rows)) > 2 * max(_SAMPLE, 4 * count):
        stride = left // max(_SAMPLE, 4 * count)
        sample = slice(0, size, stride) if rows is None else rows[::stride]
        if sketched and rows is None:
            scores = [term.sketch.score_at(term.sketch.bins[sample] + 0.5) for term in terms]
        else:
            scores = [np.ascontiguousarray(term.scores[sample]) for term in terms]
        costs = np.stack([term.log_cost(raw) for term, raw in zip(terms, scores, strict=True)])
        place = int(count / stride + 4 * math.sqrt(count / stride)) + 2 if bold else count
        covered = min(covered, _padded(_padded(_kth(log_sum(costs), min(place, count)))))
        # Within a total, fewer than n attributes can each cost more than an nth of it. Take the best n.
        dear = {n: costs > _padded(covered) - math.log(n) for n in range(1, min(len(terms), 8) + 1)}
        shares = min(dear, key=lambda n: int(np.count_nonzero(dear[n].sum(axis=0, dtype=np.int32) < n)))
        spans = [_span(term, raw[over]) for term, raw, over in zip(terms, scores, dear[shares], strict=True)]
        first = rows is None
        rows = _scan(terms, spans, shares) if rows is None else _sift(terms, spans, shares, rows)
        if sketched and first and 2 * count < len(rows) <= _BLOCK:
            rows = _within_reach(terms, count, rows)
        if len(rows) > left * 0.75 and not first:
            break
    return np.arange(size) if rows is None else rows, covered


def _within_reach(terms: Sequence[Term], count: int, rows: Rows) -> Rows:
    """Drop the rows whose bins show that they cost more than the most promising ``count`` really do."""
    least = log_sum(np.stack([_least_costs(term).take(term.sketch.bins.take(rows)) for term in terms]))
    promising = rows[np.argpartition(least, count)[:count]]
    return rows[least <= _padded(_padded(_kth(_totals(terms, promising), count)))]


def _least_costs(term: Term) -> Floats:
    """Return the least log cost of a score in each bin."""
    nearest = np.clip(np.float32(term.best), *term.sketch.bounds())
    bounded = np.isfinite(nearest)
    return np.where(bounded, term.log_cost(np.where(bounded, nearest, 0)), -np.inf)


def _span(term: Term, dear: Scores) -> tuple[float, float]:
    """Return the open interval around the ideal score that is free of scores known to cost too much."""
    below, above = dear[dear < term.best], dear[dear > term.best]
    return float(below.max(initial=-np.inf)), float(above.min(initial=np.inf))


def _scan(terms: Sequence[Term], spans: Sequence[tuple[float, float]], shares: int) -> Rows:
    """Keep every row that `_sift` would, and a few more, reading only the sketches."""
    edges = [term.sketch.bin(np.array(span, np.float32)) for term, span in zip(terms, spans, strict=True)]
    kept, size = [], len(terms[0].scores)
    # Reused, because a new array of this size is fetched from the system page by page.
    marks, counts = np.empty(_BLOCK, np.bool_), np.empty(_BLOCK, np.min_scalar_type(len(terms)))
    for start in range(0, size, _BLOCK):
        mark, count = marks[: size - start], counts[: size - start]
        for at, (term, (low, high)) in enumerate(zip(terms, edges, strict=True)):
            _mark_between(term.sketch.bins[start : start + _BLOCK], low, high, mark)
            if at:
                count += mark.view(np.uint8)
            else:
                count[:] = mark.view(np.uint8)
        kept.append(start + np.greater(count, len(terms) - shares, out=mark).nonzero()[0])
    return np.concatenate(kept)


def _mark_between(bins: NDArray[np.uint8], low: np.uint8, high: np.uint8, out: NDArray[np.bool_]) -> None:
    """Mark the bins from ``low`` to ``high``, in one comparison. Subtracting wraps lower ones round."""
    if high == 255:
        np.greater_equal(bins, low, out=out)
    else:
        np.less_equal(bins - low if low else bins, high - low, out=out)


def _sift(terms: Sequence[Term], spans: Sequence[tuple[float, float]], shares: int, rows: Rows) -> Rows:
    """Keep the rows whose scores lie outside fewer than ``shares`` of the spans."""
    outside = np.zeros(len(rows), np.int32)
    for term, (low, high) in zip(terms, spans, strict=True):
        scores = term.scores[rows]
        outside += (scores <= low) | (scores >= high)
    return rows[outside < shares]


def _sort(terms: Sequence[Term], rows: Rows, totals: Floats) -> tuple[Rows, NDArray[np.bool_]]:
    """Return the order of ``rows``, and which places in it are not tied with the place before."""
    order = np.argsort(totals)
    ranked = np.maximum(totals[order], -1e300)
    new = np.ones(len(rows), bool)
    new[1:] = np.diff(ranked) > _SLACK * (1 + np.abs(ranked[1:]))
    # Each round cancels what a run of ties has in common, which lets the next smaller parts be seen.
    while len(tied := _tied(new)):
        if not _refine(order, new, tied, _uncommon(terms, rows[order[tied]], new[tied])):
            break
    if len(tied):
        away = [_away(term.best, term.scores[rows[order[tied]]].astype(np.float64)) for term in terms]
        _refine(order, new, tied, np.sum(away, axis=0))
    return order, new


def _tied(new: NDArray[np.bool_]) -> Rows:
    return np.flatnonzero(~new | np.append(~new[1:], False)[: len(new)])


def _refine(order: Rows, new: NDArray[np.bool_], tied: Rows, keys: Floats) -> bool:
    """Sort each run of ties by ``keys``, in place, and say whether that split any."""
    again = np.lexsort([order[tied], keys, np.cumsum(new[tied])])
    order[tied] = order[tied[again]]
    split = ~new[tied[1:]] & (np.diff(keys[again]) != 0)
    new[tied[1:]] |= split
    return bool(split.any())


def _uncommon(terms: Sequence[Term], rows: Rows, starts: NDArray[np.bool_]) -> Floats:
    """Return a sort key for the rows' costs, less each part that is the same all through a run."""
    parts = [term.parts(term.scores[rows]) for term in terms]
    signs = np.concatenate([np.ones((1, len(rows))), *(each.signs for each in parts)])
    whole = log(np.sum([each.whole for each in parts], axis=0))
    logs = np.concatenate([whole[None], *(each.logs for each in parts)])
    changes = ~starts & ((signs != np.roll(signs, 1, axis=1)) | (logs != np.roll(logs, 1, axis=1)))
    varies = np.logical_or.reduceat(changes, np.flatnonzero(starts), axis=1)
    return sum_key(signs * varies[:, np.cumsum(starts) - 1], logs)


def _away(best: float, scores: Floats) -> Floats:
    """Measure how far raw scores are from the ideal, which orders even those whose w-scores are all 0."""
    return np.abs(scores - best) if math.isfinite(best) else -math.copysign(1, best) * scores
