"""Shares of consistent votes, with intervals that treat both the workers and the images as samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from evalkit_analysis.inference.across import effective_count
from evalkit_analysis.inference.ballot import Ballot
from evalkit_analysis.inference.rings import Floats

_TINY = 1e-12


@dataclass(frozen=True)
class Shares:
    """Weighted means of the votes' consistency, one a ring. A ring with no votes has a share of 0.5.

    Attributes
    ----------
    scatter
        The sum of squared deviations from the share.
    part, pull
        (cells, rings): one vote's weight in the share, and how far that vote moves the share.
    """

    votes: Floats
    consistent: Floats
    share: Floats
    scatter: Floats
    part: Floats
    pull: Floats


@dataclass(frozen=True)
class Effect:
    """An estimate a ring with its 95% interval, and how far each worker and each candidate moves it."""

    value: Floats
    low: Floats
    high: Floats
    by_worker: Floats
    by_item: Floats


def shares(ballot: Ballot, agrees: Floats, weights: Floats) -> Shares:
    """Average ``agrees``, one number a cell from 0 to 1, under each column of ``weights``."""
    # The design fixes how many votes involve random candidates, so the gap between those votes and the
    # others is no source of error: each kind of vote is measured from its own mean.
    extras = ballot.extras
    kinds = (np.arange(3)[:, None] == extras) * ballot.count
    kind_votes, kind_consistent = kinds @ weights, (kinds * agrees) @ weights
    votes, consistent = kind_votes.sum(axis=0), kind_consistent.sum(axis=0)
    share = np.where(votes > 0, consistent / np.maximum(votes, _TINY), 0.5)
    scatter = np.maximum((ballot.count * agrees**2) @ weights - votes * share**2, 0)
    part = weights / np.maximum(votes, _TINY)
    pull = part * (agrees[:, None] - (kind_consistent / np.maximum(kind_votes, _TINY))[extras])
    return Shares(votes, consistent, share, scatter, part, pull)


def share_effect(ballot: Ballot, found: Shares) -> Effect:
    """Put an interval around each share."""
    return _effect(ballot, found.share, found.part, found.pull)


def difference_effect(ballot: Ballot, ours: Shares, theirs: Shares) -> Effect:
    """Put an interval around each difference of two shares of the same votes. An empty ring gives 0."""
    voted = (ours.votes > 0) & (theirs.votes > 0)
    difference = (ours.share - theirs.share) * voted
    part, pull = np.maximum(ours.part, theirs.part) * voted, (ours.pull - theirs.pull) * voted
    half = _effect(ballot, (difference + 1) / 2, part, pull / 2)
    return Effect(difference, 2 * half.low - 1, 2 * half.high - 1, 2 * half.by_worker, 2 * half.by_item)


def _effect(ballot: Ballot, share: Floats, part: Floats, pull: Floats) -> Effect:
    """Wilson's interval, at the sample size that a variance clustered by candidate and by worker implies.

    Two votes may covary when they have a candidate or a worker in common. Summing by each kind of cluster
    counts some terms more than once, and those are taken off again. Each cluster's sum is inflated for its
    leverage: workers as in HC2, candidates midway between HC2 and HC3, which calibrates best. The degrees of
    freedom count the clusters that carry the weight or the variance, whichever are fewer: a top 5 rests on
    five images, however many votes they got.
    """
    by_item, by_worker = ballot.by_item @ pull, ballot.by_worker @ pull
    item_part, worker_part = ballot.by_item @ part, ballot.by_worker @ part
    squares = pull**2
    pairs = ((ballot.by_pair @ pull) ** 2).sum(axis=0)
    inflated = _inflated(by_item, item_part, power=1.5)
    items = np.maximum((inflated**2).sum(axis=0) - pairs, pairs)
    workers = (_inflated(by_worker, worker_part, power=1) ** 2).sum(axis=0)
    repeated = workers - ballot.by_worker.sum(axis=0) @ squares
    variance = np.maximum(items + np.maximum(repeated, 0), ballot.count @ squares)

    candidates = np.maximum(effective_count(item_part), 2)
    item_freedom = np.minimum(candidates - 1, np.maximum(effective_count(inflated) - 1, 2))
    worker_freedom = np.maximum(effective_count(worker_part) - 1, 1)
    doubt = items**2 / item_freedom + np.where(repeated > 0, workers**2 / worker_freedom, 0)
    varies = variance > _TINY**2
    freedom = np.where(varies, np.maximum(variance**2 / np.maximum(doubt, _TINY**5), 1), candidates - 1)
    # Unanimous votes show no variance, so each candidate stands for one observation.
    size = np.where(varies, share * (1 - share) / np.maximum(variance, _TINY**2), candidates)
    prior = stdtrit(freedom, 0.975) ** 2 / np.maximum(size, _TINY)
    middle = (share + prior / 2) / (1 + prior)
    reach = np.sqrt(prior * np.maximum(share * (1 - share), 0) + prior**2 / 4) / (1 + prior)
    # Nothing carries over to other images from no votes, or from votes that all involve the same one.
    heaviest = item_part.max(axis=0, initial=0)
    known = (heaviest > 0) & (heaviest < 1 - 1e-9)
    low = np.where(known, np.clip(middle - reach, 0, share), 0)
    high = np.where(known, np.clip(middle + reach, share, 1), 1)
    return Effect(share, low, high, by_worker, by_item)


def _inflated(sums: Floats, leverage: Floats, *, power: float) -> Floats:
    return sums / np.maximum(1 - leverage, 1e-3) ** (power / 2)
