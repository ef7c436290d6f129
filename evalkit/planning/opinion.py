"""What the crowd of a pooled study is expected to think: assumed, or estimated from a pilot's votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from evalkit.planning.pools import RankedPool
from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.simulated_crowd import draw_workers

_LEADS, _STEP = np.linspace(-15, 15, 601, retstep=True)
_ROUNDS = 8


class Crowd:
    """Simulated workers, averaged. A margin is the votes for less those against, as a share."""

    def __init__(self, careless: float) -> None:
        self.careless = careless
        workers = draw_workers(4000, np.random.default_rng(0), careless=careless)
        margins = np.tanh((np.outer(_LEADS, workers.sharpness) + workers.left_bias) / 2)
        margins = (margins - margins[::-1]) / 2  # either candidate may be on the left
        self._margins = margins.mean(axis=1).astype(np.float32)
        self.sharpness_variation = float(workers.sharpness.std() / workers.sharpness.mean())
        # Each worker's mean margin over pairs whose leads scatter about a small to a large one.
        scatter = np.exp(-((_LEADS - np.linspace(0.1, 8, 30)[:, None]) ** 2) / 4)
        typical = scatter @ margins / scatter.sum(axis=1, keepdims=True)
        self._typical = typical.mean(axis=1)
        self._unevenness = typical.std(axis=1) / self._typical

    def unevenness(self, margin: float) -> float:
        """Return the coefficient of variation, between workers, of a mean margin of this size."""
        return float(np.interp(abs(margin), self._typical, self._unevenness))

    def margin(self, lead: Floats) -> Floats:
        """Return the expected margin of a candidate that is stronger by ``lead``."""
        place = lead / float(_STEP) + len(_LEADS) / 2
        return np.asarray(self._margins.take(place.astype(np.intp), mode="clip"))


@dataclass(frozen=True)
class Opinion:
    """Candidates' strengths in log-odds, as a regression on `RankedPool.predictors`.

    ``rest`` is the spread of what those leave unexplained, and ``variation`` that of the first slope over
    queries.
    """

    slopes: Floats
    rest: float
    variation: float = 0.0

    def strengths(self, pool: RankedPool, queries: int, rng: np.random.Generator) -> Floats:
        """Draw (queries, candidates). The second half has the first's luck reversed, which steadies means."""
        luck = self.rest * rng.normal(size=(queries, pool.size))
        luck += self.variation * rng.normal(size=(queries, 1)) * pool.predictors[:, 0]
        luck[queries - queries // 2 :] = -luck[: queries // 2]
        return np.asarray(pool.predictors @ self.slopes + luck, np.float32)

    def summary(self, pools: Sequence[RankedPool]) -> tuple[Floats, float]:
        """Return each method's correlation with the strengths, and the strengths' spread."""
        covariance = _covariance(pools) @ self.slopes
        spread = float(np.sqrt(self.slopes @ covariance + self.rest**2 + self.variation**2))
        return covariance[:-1] / spread, spread


def _covariance(pools: Sequence[RankedPool]) -> Floats:
    return np.asarray(np.mean([pool.predictors.T @ pool.predictors / pool.size for pool in pools], axis=0))


def assumed(pools: Sequence[RankedPool], agreement: float, baseline: float | None, spread: float) -> Opinion:
    """Give the method and its baseline these correlations with the crowd's order.

    How alike the two methods are limits how far apart those can lie. Left open, the baseline's is 0.2 less
    than the method's, or as near to that as can be.
    """
    alike, wanted = _covariance(pools)[:-1, :-1], [agreement]
    if len(alike) > 1:
        rho = float(np.clip(alike[0, 1], -1, 1))
        room = 0.95 * ((1 - rho**2) * (1 - agreement**2)) ** 0.5  # a little is always left to neither method
        low, high = rho * agreement - room, rho * agreement + room
        if baseline is not None and not low - 0.005 <= baseline <= high + 0.005:
            raise EvalkitError(
                f"The two methods' orders correlate {rho:.2f}, so with an agreement of {agreement} the "
                f"baseline's must lie between {low:.2f} and {high:.2f}, not at {baseline}."
            )
        wanted.append(float(np.clip(agreement - 0.2 if baseline is None else baseline, low, high)))
    slopes = np.linalg.pinv(alike, rcond=1e-6) @ wanted
    rest = max(1 - float(slopes @ alike @ slopes), 0.0) ** 0.5
    return Opinion(spread * np.append(slopes, 0), spread * rest)


def estimated(pilot: Sequence[RankedPool], crowd: Crowd) -> Opinion:
    """Fit a mixed model to a pilot's votes, by penalised quasi-likelihood (Breslow and Clayton, 1993).

    Correlating the methods with strengths fitted first would mistake a small pilot's noise for disagreement.
    """
    beliefs = [_Belief(np.zeros(pool.size), 0) for pool in pilot]
    rest = 1.0
    for _ in range(_ROUNDS):
        fits = [_Linearised(pool, now, rest, crowd) for pool, now in zip(pilot, beliefs, strict=True)]
        slopes = np.linalg.pinv(sum(fit.normal for fit in fits), rcond=1e-6) @ sum(fit.right for fit in fits)
        beliefs = [fit.belief(slopes) for fit in fits]
        squares = sum(np.sum(fit.residuals(slopes) ** 2) for fit in fits)
        rest = float(np.clip(np.sqrt(squares / sum(fit.freedom for fit in fits)), 0.05, 5))

    # Queries differ in the method's slope if Cochran's Q says so, by DerSimonian and Laird's (1986) amount.
    precision = np.maximum([fit.normal[0, 0] for fit in fits], 1e-9)
    cochran = np.sum(np.square([(fit.right - fit.normal @ slopes)[0] for fit in fits]) / precision)
    # Having different workers explains some of it.
    workers = [pool.votes.workers for pool in pilot if len(pool.votes.workers)]
    apart = np.mean([1 / len(each) for each in workers]) - 1 / len(set().union(*workers)) if workers else 0
    cochran -= precision.sum() * apart * (slopes[0] * crowd.sharpness_variation) ** 2
    if len(fits) < 3 or cochran < chdtri(len(fits) - 1, 0.1):
        return Opinion(slopes, rest)
    return Opinion(slopes, rest, float(np.sqrt((cochran - len(fits) + 1) / precision.sum())))


class _Belief(NamedTuple):
    """A query's likeliest strengths, and the mean variance of a difference between two."""

    strengths: Floats
    doubt: float


class _Linearised:
    """A query's votes as least squares around given strengths, with each candidate's own part summed out."""

    def __init__(self, pool: RankedPool, belief: _Belief, rest: float, crowd: Crowd) -> None:
        # An uncertain lead predicts closer votes (MacKay, 1992). Without this, strengths come out too small.
        blur, strengths = np.sqrt(1 + belief.doubt / 2), belief.strengths
        wins, lead = pool.votes.wins, (strengths[:, None] - strengths) / blur
        shown, margin = wins + wins.T, crowd.margin(lead)
        gradient = (crowd.margin(lead + 0.1) - crowd.margin(lead - 0.1)) / 0.2 / blur
        gain = gradient / np.maximum(1 - margin**2, 1e-3)
        weight = shown * gain * gradient
        information = np.diag(weight.sum(axis=1)) - weight
        self._score = information @ strengths + (gain * (wins - wins.T - shown * margin)).sum(axis=1)
        self._posterior = np.linalg.inv(information + np.eye(pool.size) / rest**2)
        self._predictors, self._pull = pool.predictors, information @ pool.predictors
        marginal = pool.predictors.T - self._pull.T @ self._posterior
        self.normal, self.right = marginal @ self._pull, marginal @ self._score
        self.freedom = pool.size - self._posterior.trace() / rest**2

    def residuals(self, slopes: Floats) -> Floats:
        return np.asarray(self._posterior @ (self._score - self._pull @ slopes))

    def belief(self, slopes: Floats) -> _Belief:
        doubt = 2 * (self._posterior.diagonal().mean() - self._posterior.mean())
        return _Belief(self._predictors @ slopes + self.residuals(slopes), doubt)
