"""What a pool that several methods filled in turn does to each method's rings.

A method puts its own picks above its rivals' picks, so its rings partly measure who picked better. Beside a
good rival a random ranking looks contradicted, and beside a perverse one it looks consistent. A ring's
verdict in such a pool therefore also needs evidence, in the same direction, that no rival could have caused.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from evalkit_analysis.inference.rings import Floats, Places

EXPLAINED = "Who picked which candidates of the shared pool could explain this share; p allows for that."


def own_depth(retrieved: int, pickers: int) -> int:
    """Return how far down its own ranking each method surely got while the pool was filled."""
    return max(retrieved // pickers, 1)


def own_evidence(wins: Floats, retrieved: NDArray[np.bool_], place: Places, pickers: int) -> float:
    """Return a z-score for the method's order: standard normal for a random ranking, whatever its rivals.

    It relates rank to net wins within two groups: the method's own picks together with the random
    candidates, and the rest. Its variance is the exact one under shuffles within each group.
    """
    own = (place.above < own_depth(int(retrieved.sum()), pickers)) | ~retrieved
    total = variance = 0.0
    for group in (own, ~own):
        if group.sum() > 1:
            net = (wins - wins.T)[np.ix_(group, group)].sum(axis=1)
            nearness = place.ranks[group].mean() - place.ranks[group]
            total += float(nearness @ net)
            variance += float((nearness @ nearness) * (net @ net) / (len(net) - 1))
    return total / variance**0.5 if variance else 0.0


def least_p(evidence: float, lead: ArrayLike) -> NDArray[np.float64]:
    """Return the p-value that `own_evidence` supports for effects whose direction is the sign of ``lead``."""
    return np.minimum(2 * np.asarray(ndtr(-evidence * np.sign(lead)), np.float64), 1)
