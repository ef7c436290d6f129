"""Do people favour the left side?"""

import numpy as np

from evalkit_analysis.base.arrays import Floats, Indices
from evalkit_analysis.statistics.clusters import Factor, Members, Variance, cluster_sums, cluster_variance
from evalkit_analysis.statistics.intervals import student_t


def side_bias_test(chose_left: Floats, worker: Indices) -> dict[str, float]:
    """Return the left side's share of the votes, with its interval and two-sided p-value.

    Statistic: the share less one half, over its standard error clustered by worker (Liang and Zeger, 1986),
    on one degree of freedom fewer than there are workers. The error is never taken as less than that of
    independent coins. ``worker`` has codes from 0; with only one, each vote stands for itself.

    Null: averaged over workers, either side is chosen half the time.
    """
    votes, share = len(chose_left), float(chose_left.mean())
    workers = Factor("worker", worker if worker.any() else np.arange(votes), of_queries=False)

    def one_way(members: Members) -> Variance:
        residual = (chose_left[members.vote] - share) / votes
        # With the same leverage for every worker, HC2 is the usual factor G / (G − 1).
        alike = 1 / np.bincount(members.cluster)[members.cluster]
        sums, degrees_of_freedom = cluster_sums(
            members.cluster, np.zeros_like(members.vote), residual, alike, 1
        )
        return Variance(sums.power(2).sum(axis=0), degrees_of_freedom.round())

    coins = 0.25 / votes
    found = cluster_variance(one_way, np.array([coins]), [workers])
    variance, degrees_of_freedom = max(found.value.item(), coins), max(found.degrees_of_freedom.item(), 1)
    low, high, p = student_t(share, variance, degrees_of_freedom, null=0.5, bounds=(0.0, 1.0))
    return {"votes": votes, "left_share": share, "low": low, "high": high, "p": p}
