"""Places within a pool, and which votes bear on a method's top n."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.settings import AnalysisSettings

Rule = Literal["either", "both"]


@dataclass(frozen=True)
class Places:
    """Where a method puts each candidate: ``above`` others are closer, and ``tied`` share its place.

    ``tied`` counts the candidate itself. Both arrays have one shape, with any number of axes.
    """

    above: Floats
    tied: Floats

    @property
    def ranks(self) -> Floats:
        """Ranks from 1, with ties sharing their mean rank."""
        return self.above + (self.tied + 1) / 2

    def inside(self, tops: Floats) -> Floats:
        """Return how much of each candidate is in each top n, from 0 to 1, along a new first axis."""
        return np.clip(np.subtract.outer(tops, self.above) / self.tied, 0, 1)

    def tie_terms(self, rule: Rule) -> tuple[Floats, Floats]:
        """Return the chance that a pair tied at each place is in a ring, were the tie broken by lot.

        It is given as the coefficients of `inside` and of its square.
        """
        other = 1 / np.maximum(self.tied - 1, 1)
        return (-other, self.tied * other) if rule == "both" else (2 + other, -self.tied * other)


def ring_tops(settings: AnalysisSettings) -> Floats:
    """Return the rings' sizes, each once, rising."""
    return np.unique(settings.rings).astype(np.float64)


def tops_within(tops: Floats, pool_size: int) -> Floats:
    """Return the rings that a pool has. The first to reach its size is the whole pool, and the last."""
    return np.unique(np.minimum(tops, pool_size))


def places(scores: Floats) -> Places:
    """Place a pool's candidates by score. High is close, and the unlisted (NaN) tie below the rest."""
    unlisted = np.isnan(scores)
    _, level, tied = np.unique(-scores[~unlisted], return_inverse=True, return_counts=True)
    levels = np.full(len(scores), len(tied))
    levels[~unlisted] = level
    sizes = np.append(tied, unlisted.sum()).astype(np.float64)
    return Places((np.cumsum(sizes) - sizes)[levels], sizes[levels])


def ring_weights(
    place: Places, first: NDArray[np.intp], second: NDArray[np.intp], tops: Floats, rule: Rule
) -> Floats:
    """Return how much of a vote on each pair counts in each ring, as (rings, pairs, any further axes)."""
    inside = place.inside(tops)
    apart = (np.maximum if rule == "either" else np.minimum)(inside[:, first], inside[:, second])
    level = place.above[first] == place.above[second]
    if not level.any():
        return np.asarray(apart)
    linear, square = place.tie_terms(rule)
    tied = inside * (linear + square * inside)
    tied[tied < 1e-7] = 0  # rounding must not turn an empty ring into one with votes
    return np.where(level, tied[:, first], apart)
