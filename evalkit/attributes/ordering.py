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
from evalkit.attributes.weibull import Floats, log

Rows = NDArray[np.intp]

_SAMPLE = 4096
_BLOCK = 2**16
_SLACK = 1e-11  # far above the rounding error of a log cost, relative to its size
_HALF = math.log(0.5)


class Term(Protocol):
    """One attribute's cost, which never falls as the raw score moves away from ``best``."""

    @property
    def scores(self) -> Scores:
        """Every item's raw score."""

    @property
    def best(self) -> float:
        """The ideal raw score, which may be infinite."""

    def log_cost(self, scores: Scores) -> Floats:
        """Return the cost's logarithm."""

    def log_credit(self, scores: Scores) -> Floats:
        """Return log(1 − cost), which stays precise where the cost rounds to 1."""


def top(terms: Sequence[Term], count: int, allowed: NDArray[np.bool_] | None = None) -> tuple[Rows, Floats]:
    """Return the ``count`` cheapest rows, cheapest first, and the logarithms of their costs.

    Rows with a gap are left out, and so are those not ``allowed``. Exact ties keep their row order.
    """
    rows = _shortlist(terms, count, allowed)
    totals = _totals(terms, rows)
    limit = _padded(_kth(totals, count))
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
    places[rows[order]] = -np.cumsum(new)
    return places


def log_sum(logs: Floats) -> Floats:
    """Return log(Σ exp) over the first axis."""
    peak = np.maximum(logs.max(axis=0), np.finfo(float).min)
    return np.asarray(peak + log(np.exp(np.maximum(logs - peak, -700)).sum(axis=0) * (logs.max(0) > -np.inf)))


def log_difference(first: Floats, second: Floats | float) -> Floats:
    """Return log |exp(first) − exp(second)|."""
    larger = np.maximum(first, second)
    gap = np.minimum(first, second) - np.maximum(larger, np.finfo(float).min)
    return larger + log(-np.expm1(np.maximum(gap, -50)))


def _log_costs(terms: Sequence[Term], rows: Rows) -> Floats:
    return np.stack([term.log_cost(term.scores[rows]) for term in terms])


def _totals(terms: Sequence[Term], rows: Rows) -> Floats:
    blocks = np.array_split(rows, len(rows) // (2 * _SAMPLE) + 1)
    return np.concatenate([log_sum(_log_costs(terms, block)) for block in blocks])


def _kth(totals: Floats, count: int) -> float:
    kth = np.partition(totals, count - 1)[count - 1] if count <= len(totals) else math.inf
    return math.inf if math.isnan(kth) else float(kth)


def _padded(log_cost: float) -> float:
    return log_cost + _SLACK * (1 + abs(log_cost)) if math.isfinite(log_cost) else log_cost


def _shortlist(terms: Sequence[Term], count: int, allowed: NDArray[np.bool_] | None) -> Rows:
    """Narrow the rows down by comparing raw scores alone, without losing any of the cheapest ``count``.

    A sample's best rows bound what a winner can cost. Each round samples the survivors of the last.
    """
    size = len(terms[0].scores)
    rows = None if allowed is None else np.flatnonzero(allowed)
    while (left := size if rows is None else len(rows)) > 4 * max(_SAMPLE, 4 * count):
        stride = left // max(_SAMPLE, 4 * count)
        sample = np.arange(0, size, stride) if rows is None else rows[::stride]
        costs = _log_costs(terms, sample)
        limit = _padded(_padded(_kth(log_sum(costs), count)))
        if limit == math.inf:
            break
        # Within a total of `limit`, fewer than `shares` attributes can each cost more than a share of it.
        shares = int(math.exp(min(limit, math.log(len(terms) - 0.5)))) + 1
        dear = costs > limit - math.log(shares)
        spans = [_span(term, term.scores[sample[over]]) for term, over in zip(terms, dear, strict=True)]
        rows = _within(terms, spans, rows, misses=shares - 1)
        if len(rows) > left * 0.75:
            break
    return np.arange(size) if rows is None else rows


def _span(term: Term, dear: Scores) -> tuple[float, float]:
    """Return the open interval around the ideal score that is free of scores known to cost too much."""
    return float(dear[dear < term.best].max(initial=-np.inf)), float(
        dear[dear > term.best].min(initial=np.inf)
    )


def _within(
    terms: Sequence[Term], spans: Sequence[tuple[float, float]], rows: Rows | None, *, misses: int
) -> Rows:
    """Keep the rows (by default, of all) whose scores lie outside at most ``misses`` of the spans."""
    kept, size = [], len(terms[0].scores if rows is None else rows)
    for start in range(0, size, 4 * _BLOCK):
        part = slice(start, start + 4 * _BLOCK)
        outside = np.zeros(min(4 * _BLOCK, size - start), np.min_scalar_type(len(terms)))
        for term, (low, high) in zip(terms, spans, strict=True):
            scores = term.scores[part if rows is None else rows[part]]
            if low > -math.inf:
                outside += (scores <= low).view(np.uint8)
            if high < math.inf:
                outside += (scores >= high).view(np.uint8)
        kept.append(start + np.flatnonzero(outside <= misses))
    return np.concatenate(kept) if rows is None else rows[np.concatenate(kept)]


def _sort(terms: Sequence[Term], rows: Rows, totals: Floats) -> tuple[Rows, NDArray[np.bool_]]:
    """Return the order of ``rows``, and which places in it are not tied with the place before."""
    order = np.argsort(totals)
    ranked = np.maximum(totals[order], -1e300)
    new = np.ones(len(rows), bool)
    new[1:] = np.diff(ranked) > _SLACK * (1 + np.abs(ranked[1:]))
    close = np.flatnonzero(~new | np.append(~new[1:], False)[: len(new)])
    if len(close):
        unsure = rows[order[close]]
        keys = np.array([np.cumsum(new)[close], *_fine_keys(terms, unsure)])
        again = np.lexsort([unsure, *keys[::-1]])
        order[close] = order[close[again]]
        new[close[1:]] = (keys[:, again[1:]] != keys[:, again[:-1]]).any(axis=0)
    return order, new


def _fine_keys(terms: Sequence[Term], rows: Rows) -> list[Floats]:
    """Return sort keys for totals that round alike, the weightiest first.

    A total is a whole number, plus its small costs, minus the small credits of its costs near 1. After that
    exact sum come its parts by size, which decide where the largest is shared, and then the raw scores.
    """
    scores = [term.scores[rows] for term in terms]
    costs = _log_costs(terms, rows)
    credits = np.stack([term.log_credit(raw) for term, raw in zip(terms, scores, strict=True)])
    high = credits < _HALF
    parts = np.where(high, credits, costs)
    plus, minus = log_sum(np.where(high, -np.inf, parts)), log_sum(np.where(high, parts, -np.inf))
    net = np.exp(plus) - np.exp(minus)
    carry = np.round(net)
    positive = np.where(carry == 0, plus > minus, net > carry)
    rest = np.where(carry == 0, log_difference(plus, minus), log(np.abs(net - carry)))
    by_size = np.argsort(-parts, axis=0, kind="stable")
    signed = np.take_along_axis(_signed(~high, parts), by_size, axis=0)
    away = [_away(term.best, raw.astype(np.float64)) for term, raw in zip(terms, scores, strict=True)]
    return [high.sum(axis=0) + carry, _signed(positive, rest), *signed, np.sum(away, axis=0)]


def _signed(positive: NDArray[np.bool_], log_size: Floats) -> Floats:
    """Map ±exp(log_size) to a number that sorts the same way and does not underflow."""
    size = np.where(log_size < 0, 1 / (1 - np.minimum(log_size, 0)), 1 + log_size)
    return np.where(positive, size, -size)


def _away(best: float, scores: Floats) -> Floats:
    return np.abs(scores - best) if math.isfinite(best) else -math.copysign(1, best) * scores
