"""The power of a test across queries, when queries and workers are both samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from evalkit_analysis.inference.rings import Floats

STUDIES = 4000


@dataclass(frozen=True)
class Crossed:
    """A mean lead over the null, and the variance of one worker's lead on one query, by its source."""

    lead: float
    by_query: float
    by_worker: float
    noise: float

    def p_values(self, queries: int, workers: int, rng: np.random.Generator, *, crowds: int = 1) -> Floats:
        """Draw the p-values of `STUDIES` studies, from their mean squares. The wrong direction gives 1.

        Each query has ``workers``, and it takes ``crowds`` such groups to cover the queries.
        """
        if queries < 2:
            return np.ones(STUDIES)

        def mean_square(expected: float, freedom: int) -> Floats:
            return expected * rng.chisquare(freedom, STUDIES) / freedom

        between = (self.by_query + self.noise / workers) / queries
        people, residual = workers * crowds, self.noise / (queries * workers)
        # When the workers are the same throughout, the spread of the queries cannot show their variance.
        shared = self.by_worker / people
        mean = abs(self.lead) + rng.normal(0, (between + shared) ** 0.5, STUDIES)
        variance, freedom = mean_square(between, queries - 1), queries - 1
        if people > 1:
            variance += np.maximum(mean_square(shared + residual, people - 1) - residual, 0)
            freedom = min(freedom, people - 1)
        return np.asarray(2 * stdtr(freedom, -mean / np.sqrt(np.maximum(variance, 1e-18)))).clip(max=1)


def assumed_preference(share: float) -> Crossed:
    """H1: of the variance of a vote, let 15% come from the query and 4% from the worker's taste."""
    total = share * (1 - share)
    return Crossed(share - 0.5, 0.15 * total, 0.04 * total, 0.81 * total)


def estimated_preference(query: NDArray[np.intp], worker: NDArray[np.intp], won: Floats) -> Crossed:
    """H1: split a pilot's variance, by the covariance of votes with a query or a worker in common."""
    centred = won - won.mean()

    def covariance(codes: NDArray[np.intp]) -> float:
        named = codes >= 0
        counts, sums = np.bincount(codes[named]), np.bincount(codes[named], centred[named])
        groups, pairs = int(np.count_nonzero(counts)), int(counts @ (counts - 1))
        if groups < 2 or not pairs:
            return 0.0
        return max(float(sums @ sums - centred[named] @ centred[named]) / pairs, 0.0) * groups / (groups - 1)

    by_query, by_worker = covariance(query), covariance(worker)
    # A unanimous pilot does not mean that nobody will ever disagree.
    noise = max(float(centred.var()) - by_query - by_worker, 2 / (len(won) + 4))
    return Crossed(float(won.mean()) - 0.5, by_query, by_worker, noise)
