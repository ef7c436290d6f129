"""Shares of votes with Wilson's interval and test, at the sample size that their clustering leaves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from evalkit_analysis.base.arrays import Floats, Indices, Mask
from evalkit_analysis.statistics.clusters import (
    Factor,
    Members,
    Uncertainty,
    Variance,
    cluster_sums,
    count_distinct,
    uncertainties,
)
from evalkit_analysis.statistics.intervals import wilson

_TINY = 1e-12


@dataclass(frozen=True)
class Proportions:
    """Shares with their 95% intervals, and their two-sided p-values against one half."""

    share: Floats
    low: Floats
    high: Floats
    p: Floats


def proportions(
    which: Indices, won: Floats, factors: Sequence[Factor], *, size: int, weight: Floats | None = None
) -> tuple[Proportions, Proportions]:
    """Estimate ``size`` shares, on these queries and on queries like them.

    This is Wilson's score interval with an effective sample size and Student's t, after Korn and Graubard
    (1998). The test inverts the interval, so the two cannot disagree.

    Parameters
    ----------
    which, won, weight
        For each vote: the share that it bears on, which needs at least one; 1, 0, or 0.5 for a tie; and how
        much it counts, by default alike.
    """
    weight = np.ones(len(won)) if weight is None else weight
    total = np.bincount(which, weight, size)
    share = np.clip(np.bincount(which, weight * won, size) / total, 0, 1)
    # Variances are in units of one vote's, share × (1 − share), so each is one over a sample size.
    unit = np.maximum(share * (1 - share), _TINY)

    def one_way(members: Members) -> Variance:
        vote, estimate = members.vote, which[members.vote]
        residual = weight[vote] * (won[vote] - share[estimate])
        sums, degrees_of_freedom = cluster_sums(members.cluster, estimate, residual, weight[vote], size)
        return Variance(np.bincount(sums.indices, sums.data**2, size) / total**2 / unit, degrees_of_freedom)

    count = total**2 / np.bincount(which, weight**2, size)
    # Ties have no variance. Two imagined votes that are none keep a run of ties from proving equality.
    tied = np.bincount(which, weight * (won == 0.5), size) / total * count / (count + 2)
    independent = (1 - tied / 4 / unit) / np.maximum(count - 1, _TINY)
    these, like_them = uncertainties(one_way, independent, factors)
    return _score_test(share, these), _score_test(share, like_them)


def _score_test(share: Floats, uncertainty: Uncertainty) -> Proportions:
    return Proportions(share, *wilson(share, uncertainty.half_width() ** 2), uncertainty.p(2 * share - 1))


@dataclass(frozen=True)
class Differences:
    """Each share among the votes outside some part, and the two-sided p-value of its difference inside.

    There is no test, and p is 1, unless the two sides are ``comparable``: each has votes, from two queries or
    groups at least if those are sampled.
    """

    elsewhere: Floats
    p: Floats
    comparable: Mask


def differences(which: Indices, won: Floats, inside: Mask, factors: Sequence[Factor], *, size: int) -> Floats:
    """Test whether each of ``size`` shares differs between the votes ``inside`` some part and the others.

    This is a t-test with the cluster variance of the difference, so it allows for workers who voted on both
    sides. The degrees of freedom are those of the side with fewer clusters.
    """
    cell = 2 * which + inside
    count = np.bincount(cell, minlength=2 * size)
    enough = (
        count_distinct(cell, factors[0].codes, 2 * size) > 1
        if factors and factors[0].of_queries
        else count > 0
    )
    share = np.where(count > 0, np.bincount(cell, won, 2 * size) / np.maximum(count, 1), 0.5)
    count = np.maximum(count, 1)
    contrast = csr_array((np.tile([-1, 1], size) / count, (np.arange(2 * size), np.arange(size).repeat(2))))

    def one_way(members: Members) -> Variance:
        own = cell[members.vote]
        residual = won[members.vote] - share[own]
        sums, degrees_of_freedom = cluster_sums(members.cluster, own, residual, np.ones(len(own)), 2 * size)
        return Variance(
            (sums @ contrast).power(2).sum(axis=0), degrees_of_freedom.reshape(size, 2).min(axis=1)
        )

    # Under the null both sides have the same share. One imagined vote each way keeps its variance above 0.
    votes = np.bincount(which, minlength=size) + 2
    mean, mean_square = ((np.bincount(which, power, size) + 1) / votes for power in (won, won**2))
    independent = (mean_square - mean**2) * (1 / count).reshape(size, 2).sum(axis=1)
    p = uncertainties(one_way, independent, factors)[1].p(share[1::2] - share[::2])
    comparable = enough[::2] & enough[1::2]
    return Differences(share[::2], np.where(comparable, p, 1), comparable)
