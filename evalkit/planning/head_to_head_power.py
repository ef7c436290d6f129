"""The power of H1, where two methods meet head to head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from evalkit.planning.pooled_power import verdicts
from evalkit.planning.simulated_queries import PooledStudy
from evalkit_analysis.base.arrays import Indices
from evalkit_analysis.base.categories import UNKNOWN
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.contests import Contests, contests_of
from evalkit_analysis.statistics.clusters import sampled_factors
from evalkit_analysis.statistics.looks import head_to_head_alpha_spent
from evalkit_analysis.statistics.proportions import proportions
from evalkit_hits.couplings import by_difference

_BY_QUERY, _BY_WORKER = 0.15, 0.04  # the parts of a vote's variance that are assumed
_MOST_VOTES = 10_000  # more votes on one pair of methods are taken to add nothing


@dataclass(frozen=True)
class Preference:
    """A method's share of the votes, and the variance of that share between queries and between workers.

    Where queries are in groups, read groups for queries.
    """

    share: float
    by_query: float
    by_worker: float

    def power(
        self, size: tuple[int, int, int], alike: int, rng: np.random.Generator, *, replications: int = 1
    ) -> float:
        """Return the chance of a verdict from (queries, workers, votes), among ``alike`` such comparisons.

        Some studies go through the analysis's own test. The distribution of a study's share is known, so
        they need only show how the test's z-score follows it: a regression estimate (Cochran, 1977).
        """
        votes = int(np.clip(size[2], 1, _MOST_VOTES))
        query, worker = np.arange(votes) % size[0], np.arange(votes) * min(size[1], votes) // votes
        studies = replications * int(np.clip(70_000 // votes, 8, 500))
        which, won = np.arange(studies).repeat(votes), self._votes(query, worker, studies, rng)
        factors = sampled_factors(query=np.tile(query, studies), worker=np.tile(worker, studies))
        found = proportions(which, won, factors, size=studies)[1]
        z = np.sign((found.share - 0.5) * (self.share - 0.5 or 1)) * -ndtri(np.maximum(found.p, 1e-30) / 2)

        (share_variance, covariance), (_, z_variance) = np.cov(found.share, z)
        slope = covariance / max(share_variance, 1e-12)
        variance = max(self.share * (1 - self.share) - self.by_query - self.by_worker, 0) / votes
        for part, codes in ((self.by_query, query), (self.by_worker, worker)):
            variance += part * np.sum((np.bincount(codes) / votes) ** 2)
        mean = z.mean() + slope * (self.share - found.share.mean())
        spread = np.sqrt(max(z_variance + slope**2 * (variance - share_variance), 0))
        z = mean + spread * rng.permutation(ndtri((np.arange(4000) + 0.5) / 4000))
        return float(verdicts(np.minimum(2 * ndtr(-z) / head_to_head_alpha_spent(1.0), 1), alike).mean())

    def _votes(self, query: Indices, worker: Indices, studies: int, rng: np.random.Generator) -> np.ndarray:
        """Draw votes from a probit model whose query and worker effects give about the stated variances."""
        threshold = ndtri(self.share)
        density = np.exp(-np.square(threshold) / 2) / np.sqrt(2 * np.pi)
        parts = np.array([self.by_query, self.by_worker]) / density**2
        parts /= max(parts.sum() / 0.95, 1)
        leaning = threshold + np.sqrt(1 - parts.sum()) * rng.normal(size=(studies, len(query)))
        for part, codes in zip(parts, (query, worker), strict=True):
            leaning += rng.normal(0, part**0.5, (studies, codes.max() + 1))[:, codes]
        return np.asarray(leaning > 0, float).ravel()


def assumed_preference(share: float) -> Preference:
    return Preference(share, _BY_QUERY * share * (1 - share), _BY_WORKER * share * (1 - share))


def estimated_preferences(pilot: Evidence, methods: Sequence[str]) -> dict[str, Preference]:
    """Estimate a method's preference over another on each of a pilot's criteria."""
    contests = contests_of(replace(pilot, votes=pilot.human_votes))
    return {criterion: _estimated(own, methods) for criterion, own in contests.by_criterion.items()}


def _estimated(contests: Contests, methods: Sequence[str]) -> Preference:
    """Split the variance, by the covariance of votes with a query or a worker in common."""
    query, worker, won = contests.between(*methods)
    if not len(won):
        raise EvalkitError(f"None of the pilot's votes set {' against '.join(methods)}. Check its names.")

    def covariance(codes: Indices) -> float:
        codes, centred = codes[codes != UNKNOWN], (won - won.mean())[codes != UNKNOWN]
        counts, sums = np.bincount(codes), np.bincount(codes, centred)
        groups, pairs = int(np.count_nonzero(counts)), int(counts @ (counts - 1))
        if groups < 2 or not pairs:
            return 0.0
        return max(float(sums @ sums - centred @ centred) / pairs, 0.0) * groups / (groups - 1)

    # One imagined vote each way: a unanimous pilot does not mean that nobody will ever disagree.
    return Preference((float(won.sum()) + 1) / (len(won) + 2), covariance(query), covariance(worker))


def implied_preference(study: PooledStudy, depth: int, rng: np.random.Generator) -> Preference | None:
    """Return how a pooled study's crowd would vote in a compare study, if the two lists differ at all."""
    shares = []
    for pool in study.pools:
        ours, theirs = np.argsort(-pool.predictors[:, :2].T, kind="stable")[:, :depth]
        coupling = by_difference(ours[None, None], theirs[None, None])
        chances = np.outer((coupling.chance * coupling.asked)[0, 0, : len(ours)], coupling.surplus)
        one, other = chances.nonzero()
        if len(weights := chances[one, other]):
            strengths = study.opinion.strengths(pool, 200, rng)
            margins = study.crowd.margin(strengths[:, ours[one]] - strengths[:, theirs[other]])
            shares.append((1 + margins @ weights / weights.sum()) / 2)
    if not shares:
        return None
    share = float(np.mean(shares))
    return Preference(share, float(np.var(shares)), assumed_preference(share).by_worker)
