"""Shares of consistent votes, with intervals that treat both the workers and the images as samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.pooled.inference.across import column_squares, effective_count
from evalkit_analysis.pooled.inference.query_votes import QueryVotes
from evalkit_analysis.statistics.intervals import wilson

WIDE_NOTE = (
    "Too few images or workers carry this effect: its interval holds no effect, and p allows for that."
)
NO_STAR = 0.051  # the least p-value, at three decimals, that a 95% interval around no effect allows
NO_SPREAD = 1e-9
"""A sum of squares below this is rounding error."""
_TINY = 1e-12


@dataclass(frozen=True)
class Shares:
    """Weighted means of the votes' consistency, one a ring. A ring with no votes has a share of 0.5.

    Attributes
    ----------
    sum_of_squares
        The sum of squared deviations from the share.
    weight, influence
        (cells, rings): one vote's weight in the share, and how far that vote moves the share.
    """

    votes: Floats
    consistent: Floats
    share: Floats
    sum_of_squares: Floats
    weight: Floats
    influence: Floats


@dataclass(frozen=True)
class Effect:
    """An estimate a ring with its 95% interval.

    Attributes
    ----------
    p_floor
        Just above 0.05 where the interval holds no effect, and elsewhere 0. No test reports less, so no
        star or verdict stands beside such an interval.
    by_worker, by_item
        (workers or candidates, rings): how far each moves the estimate.
    worker_weight
        (workers, rings): each worker's share of the votes behind the estimate.
    """

    value: Floats
    low: Floats
    high: Floats
    p_floor: Floats
    by_worker: Floats
    by_item: Floats
    worker_weight: Floats


def shares(query: QueryVotes, agrees: Floats, in_ring: Floats) -> Shares:
    """Average ``agrees``, one number a cell from 0 to 1, under each column of ``in_ring``."""
    # The design fixes how many votes involve random candidates, so the gap between those votes and the
    # others is no source of error: each kind of vote is measured from its own mean.
    kind = query.random_sides
    kinds = (np.arange(3)[:, None] == kind) * query.count
    kind_votes, kind_consistent = kinds @ in_ring, (kinds * agrees) @ in_ring
    votes, consistent = kind_votes.sum(axis=0), kind_consistent.sum(axis=0)
    share = np.where(votes > 0, consistent / np.maximum(votes, _TINY), 0.5)
    sum_of_squares = np.maximum((query.count * agrees**2) @ in_ring - votes * share**2, 0)
    weight = np.divide(in_ring, np.maximum(votes, _TINY), order="C")  # as sparse products take it
    influence = weight * (agrees[:, None] - (kind_consistent / np.maximum(kind_votes, _TINY))[kind])
    return Shares(votes, consistent, share, sum_of_squares, weight, influence)


def share_effect(query: QueryVotes, found: Shares) -> Effect:
    """Put an interval around each share."""
    return _effect(query, found.share, found.weight, found.influence)


def difference_effect(query: QueryVotes, method: Shares, baseline: Shares) -> Effect:
    """Put an interval around each difference of two shares of the same votes. An empty ring gives 0."""
    voted = (method.votes > 0) & (baseline.votes > 0)
    difference = (method.share - baseline.share) * voted
    weight, influence = (
        np.maximum(method.weight, baseline.weight) * voted,
        (method.influence - baseline.influence) * voted,
    )
    half = _effect(query, (difference + 1) / 2, weight, influence / 2)
    return Effect(
        value=difference,
        low=2 * half.low - 1,
        high=2 * half.high - 1,
        p_floor=half.p_floor,
        by_worker=2 * half.by_worker,
        by_item=2 * half.by_item,
        worker_weight=query.by_worker @ (method.weight + baseline.weight) / 2 * voted,
    )


def _effect(query: QueryVotes, share: Floats, weight: Floats, influence: Floats) -> Effect:
    """Wilson's (1927) interval, at the sample size implied by a variance clustered by candidate and worker.

    Two votes may covary when they have a candidate in common (Aronow, Samii and Assenova, 2015), or a
    worker. Summing by each kind of cluster counts some terms more than once, and those are taken off again.

    Each cluster's sum is inflated for its leverage (MacKinnon and White, 1985): workers as in HC2, candidates
    midway between HC2 and HC3, which calibrates best. The degrees of freedom count the clusters that carry
    the weight or the variance, whichever are fewer: a top 5 rests on five images, however many
    votes they got.
    """
    by_item, by_worker = query.by_item @ influence, query.by_worker @ influence
    item_weight, worker_weight = query.by_item @ weight, query.by_worker @ weight
    squares = influence**2
    pairs = column_squares(query.by_pair @ influence)
    inflated = _inflated(by_item, item_weight, power=1.5)
    items = np.maximum(column_squares(inflated) - pairs, pairs)
    workers = column_squares(_inflated(by_worker, worker_weight, power=1))
    repeated = workers - query.named_count @ squares
    variance = np.maximum(items + np.maximum(repeated, 0), query.count @ squares)

    candidates = np.maximum(effective_count(item_weight), 2)
    item_df = np.minimum(candidates - 1, np.maximum(effective_count(inflated) - 1, 2))
    worker_df = np.maximum(effective_count(worker_weight) - 1, 1)
    satterthwaite = items**2 / item_df + np.where(repeated > 0, workers**2 / worker_df, 0)
    varies = variance > _TINY**2
    degrees_of_freedom = np.where(
        varies, np.maximum(variance**2 / np.maximum(satterthwaite, _TINY**5), 1), candidates - 1
    )
    # Unanimous votes show no variance, so each candidate stands for one observation.
    size = np.where(varies, share * (1 - share) / np.maximum(variance, _TINY**2), candidates)
    low, high = wilson(share, stdtrit(degrees_of_freedom, 0.975) ** 2 / np.maximum(size, _TINY))
    # Nothing carries over to other images from no votes, or from votes that all involve the same one.
    heaviest = item_weight.max(axis=0, initial=0)
    known = (heaviest > 0) & (heaviest < 1 - 1e-9)
    low, high = np.where(known, low, 0), np.where(known, high, 1)
    p_floor = np.where((low <= 0.5) & (high >= 0.5), NO_STAR, 0.0)
    return Effect(share, low, high, p_floor, by_worker, by_item, worker_weight)


def _inflated(sums: Floats, leverage: Floats, *, power: float) -> Floats:
    return sums / np.maximum(1 - leverage, 1e-3) ** (power / 2)
