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


def own_evidence(net: Floats, retrieved: NDArray[np.bool_], place: Places, pickers: int) -> Floats:
    """Return a z-score for the method's order: standard normal for a random ranking, whatever its rivals.

    It relates rank to net wins within two groups: the method's own picks together with the random
    candidates, and the rest. Its variance is the exact one under shuffles within each group.
    ``net[..., i, j]`` is the votes for i over j less those for j over i.
    """
    own = (place.above < own_depth(int(retrieved.sum()), pickers)) | ~retrieved
    total, variance = np.zeros((2, *net.shape[:-2]))
    for group in (own, ~own):
        if group.sum() > 1:
            totals = (net @ group.astype(net.dtype))[..., group]
            nearness = place.ranks[group].mean() - place.ranks[group]
            total = total + totals @ nearness
            variance = variance + (nearness @ nearness) * (totals**2).sum(axis=-1) / (len(nearness) - 1)
    score: Floats = total / np.sqrt(np.maximum(variance, 1e-12))
    return score


def least_p(evidence: ArrayLike, lead: ArrayLike) -> NDArray[np.float64]:
    """Return the p-value that `own_evidence` supports for effects whose direction is the sign of ``lead``."""
    return np.minimum(2 * np.asarray(ndtr(-np.sign(lead) * np.asarray(evidence)), np.float64), 1)
