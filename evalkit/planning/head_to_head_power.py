"""The power of the test between two methods that meet head to head.

A few hundred studies are simulated and go through the real test: too few to count verdicts. But a study's
z-score closely follows its share of the votes, whose mean and variance are known exactly. So those studies
only fit a line from share to z-score (a regression estimate: Cochran, 1977), and z is then taken as normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from evalkit.planning import effort
from evalkit.planning.pooled_power import verdicts
from evalkit.planning.simulated_queries import PooledStudy
from evalkit_analysis.base.arrays import Floats, Indices, Mask
from evalkit_analysis.base.categories import UNKNOWN
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.contests import Contests, contests_of
from evalkit_analysis.simulated_crowd import MEDIAN_WORKER
from evalkit_analysis.statistics.clusters import sampled_factors
from evalkit_analysis.statistics.looks import head_to_head_alpha_spent
from evalkit_analysis.statistics.proportions import proportions
from evalkit_hits.couplings import by_difference

_BY_QUERY, _BY_WORKER = 0.15, 0.04  # assumed without a pilot, and not measured: parts of a vote's variance
_MOST_VOTES = 10_000  # more votes on one pair of methods are taken to add nothing
_LOGITS_A_PROBIT = 1.702  # the logistic curve of 1.702 x lies within 0.01 of the normal one of x
_MOST_EXPLAINED = 0.95  # of a vote, by its query and its worker
_NORMAL_QUANTILES = ndtri((np.arange(4000) + 0.5) / 4000)
_QUERIES_A_POOL = 200


@dataclass(frozen=True)
class Preference:
    """A method's share of the votes, and the variance of that share between queries and between workers.

    Where queries are in groups, read groups for queries.
    """

    share: float
    by_query: float
    by_worker: float

    def power(
        self,
        queries: int,
        workers: int,
        votes: int,
        *,
        comparisons: int,
        rng: np.random.Generator,
        how_many: effort.Effort = effort.HEAD_TO_HEAD_STUDIES,
    ) -> float:
        """Return the chance of a verdict at the planned size, among equally clear ``comparisons``."""
        votes = min(max(votes, 1), _MOST_VOTES)
        query = np.arange(votes) % queries
        worker = np.arange(votes) * min(workers, votes) // votes
        share, z = self._tested(query, worker, how_many.repeats(votes), rng)

        (share_variance, covariance), (_, z_variance) = np.cov(share, z)
        slope = covariance / max(share_variance, 1e-12)
        mean = z.mean() + slope * (self.share - share.mean())
        variance = z_variance + slope**2 * (self._share_variance(query, worker) - share_variance)
        z = mean + np.sqrt(max(variance, 0)) * rng.permutation(_NORMAL_QUANTILES)
        p = np.minimum(2 * ndtr(-z) / head_to_head_alpha_spent(1.0), 1)
        return float(verdicts(p, comparisons).mean())

    def _share_variance(self, query: Indices, worker: Indices) -> float:
        """Return the exact variance of a study's share, given each vote's query and worker."""
        votes = len(query)
        variance = max(self.share * (1 - self.share) - self.by_query - self.by_worker, 0) / votes
        for between, codes in ((self.by_query, query), (self.by_worker, worker)):
            variance += between * np.sum((np.bincount(codes) / votes) ** 2)
        return variance

    def _tested(
        self, query: Indices, worker: Indices, studies: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return simulated studies' shares and z-scores. Those are positive in the effect's direction."""
        study, won = np.arange(studies).repeat(len(query)), self._votes(query, worker, studies, rng)
        factors = sampled_factors(query=np.tile(query, studies), worker=np.tile(worker, studies))
        found = proportions(study, won.ravel().astype(float), factors, size=studies)[1]
        direction = np.sign(found.share - 0.5) * (1 if self.share >= 0.5 else -1)
        return found.share, direction * -ndtri(np.maximum(found.p, 1e-30) / 2)

    def _votes(self, query: Indices, worker: Indices, studies: int, rng: np.random.Generator) -> Mask:
        """Draw votes as (studies, votes), with about the stated share and variances.

        The effects are sized in probits, where that has a closed form. How workers differ is all in theirs.
        """
        mean = ndtri(self.share)
        density = np.exp(-np.square(mean) / 2) / np.sqrt(2 * np.pi)
        variances = np.array([self.by_query, self.by_worker]) / density**2  # the delta method
        variances /= max(variances.sum() / _MOST_EXPLAINED, 1)
        to_log_odds = _LOGITS_A_PROBIT / np.sqrt(1 - variances.sum())
        by_query = to_log_odds * rng.normal(mean, variances[0] ** 0.5, (studies, query.max() + 1))
        by_worker = to_log_odds * rng.normal(0, variances[1] ** 0.5, (studies, worker.max() + 1))
        return MEDIAN_WORKER.choose_left(0, by_query.take(query, 1) + by_worker.take(worker, 1), rng)


def assumed_preference(share: float) -> Preference:
    return Preference(share, _BY_QUERY * share * (1 - share), _BY_WORKER * share * (1 - share))


def estimated_preferences(pilot: Evidence, methods: Sequence[str]) -> dict[str, Preference]:
    """Estimate a method's preference over another on each of a pilot's criteria."""
    contests = contests_of(replace(pilot, votes=pilot.human_votes))
    return {criterion: _estimated(own, methods) for criterion, own in contests.by_criterion.items()}


def _estimated(contests: Contests, methods: Sequence[str]) -> Preference:
    query, worker, won = contests.between(*methods)
    if not len(won):
        raise EvalkitError(f"None of the pilot's votes set {' against '.join(methods)}. Check its names.")
    share = (float(won.sum()) + 1) / (len(won) + 2)  # Laplace's rule, so that a unanimous pilot is not 100%
    residuals = won - won.mean()
    return Preference(share, _variance_between(query, residuals), _variance_between(worker, residuals))


def _variance_between(cluster: Indices, residuals: Floats) -> float:
    """Estimate the variance between clusters, as the covariance of two votes in the same one."""
    cluster, residuals = cluster[cluster != UNKNOWN], residuals[cluster != UNKNOWN]
    counts, sums = np.bincount(cluster), np.bincount(cluster, residuals)
    clusters, pairs = int(np.count_nonzero(counts)), int(counts @ (counts - 1))
    if clusters < 2 or not pairs:
        return 0.0
    covariance = float(sums @ sums - residuals @ residuals) / pairs
    return max(covariance, 0.0) * clusters / (clusters - 1)


def implied_preference(study: PooledStudy, depth: int, rng: np.random.Generator) -> Preference | None:
    """Return how a pooled study's crowd would vote between two methods' top ``depth``, if those differ."""
    shares = []
    for pool in study.pools:
        ours, theirs = np.argsort(-pool.predictors[:, :2].T, kind="stable")[:, :depth]
        coupling = by_difference(ours[None, None], theirs[None, None])
        ours_asked = (coupling.chance * coupling.asked)[0, 0, : len(ours)]
        chances = np.outer(ours_asked, coupling.surplus)  # that a rank of ours meets a rank of theirs
        our_rank, their_rank = chances.nonzero()
        if len(weights := chances[our_rank, their_rank]):
            strengths = study.opinion.strengths(pool, _QUERIES_A_POOL, rng)
            margins = study.crowd.margin(strengths[:, ours[our_rank]] - strengths[:, theirs[their_rank]])
            shares.append((1 + margins @ weights / weights.sum()) / 2)
    if not shares:
        return None
    share = float(np.mean(shares))
    return Preference(share, float(np.var(shares)), assumed_preference(share).by_worker)
