"""What a pool that several methods filled in turn does to each method's rings.

A method puts its own picks above its rivals' picks, so its rings partly measure who picked better. Beside a
good rival a random ranking looks contradicted, and beside a perverse one it looks consistent. A ring's
verdict in such a pool therefore also needs evidence, in the same direction, that no rival could have caused.
Likewise a third method that resembles one of two others fills the pool with that one's weaker finds, which
tilts H4. And a good rival takes the best of a small collection, so that any method beats what is left.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.pooled.inference.rings import Places, places

TILT_NOTE = "Who picked which candidates of the shared pool could explain this effect; p allows for that."
SMALL_COLLECTION = 5
"""In a collection under this many times the retrieved, retrieval's tilt shows in single queries too."""


class ZScore(NamedTuple):
    """A z-score that other methods' picks cannot bias, and along a further axis each candidate's part."""

    score: Floats
    by_item: Floats


def sure_depth(retrieved: int, pickers: int) -> int:
    """Return how far down its own ranking each method surely got while the pool was filled."""
    return max(retrieved // pickers, 1)


def stratified_order_z(net: Floats, retrieved: NDArray[np.bool_], place: Places, pickers: int) -> ZScore:
    """Return a z-score for the method's order: standard normal for a random ranking, whatever its rivals.

    It relates rank to net wins within two groups: the method's own picks together with the random
    candidates, and the rest. Its variance is the exact one under shuffles within each group (Wald and
    Wolfowitz, 1944).
    ``net[..., i, j]`` is the votes for i over j less those for j over i.
    """
    picks = (place.above < sure_depth(int(retrieved.sum()), pickers)) | ~retrieved
    nearness, totals, variance = np.zeros(len(picks)), np.zeros(net.shape[:-1]), np.zeros(net.shape[:-2])
    for group in (picks, ~picks):
        if group.sum() > 1:
            totals[..., group] = within = (net @ group.astype(net.dtype))[..., group]
            nearness[group] = ahead = place.ranks[group].mean() - place.ranks[group]
            variance = variance + (ahead @ ahead) * (within**2).sum(axis=-1) / (len(ahead) - 1)
    return _standardised(totals, nearness, variance)


def sure_picks_contrast_z(
    net: Floats, retrieved: NDArray[np.bool_], method: Places, baseline: Places, pickers: int
) -> ZScore:
    """Return a z-score for one method's lead over another, with mean zero if they are equally good.

    It keeps to the candidates that either of the two surely picked, so no third method has a say. Its
    variance is that under swaps of each candidate's two ranks.
    """
    picks = (np.minimum(method.above, baseline.above) < sure_depth(int(retrieved.sum()), pickers)) & retrieved
    nearer = np.zeros(len(picks))
    nearer[picks] = places(-baseline.above[picks]).ranks - places(-method.above[picks]).ranks
    totals = net @ picks.astype(net.dtype)
    return _standardised(totals, nearer, totals**2 @ nearer**2)


def collection_z(
    wins: Floats, retrieved: NDArray[np.bool_], place: Places, pickers: int, candidates: int
) -> ZScore:
    """Return a z-score for the method's own picks against all the other ``candidates`` of the collection.

    Each random candidate stands for its share of those that nobody picked, and a retrieved one for itself.
    """
    left, extras = candidates - int(retrieved.sum()), int((~retrieved).sum())
    stands_for = np.where(retrieved, 1, max(left / extras, 1))
    picks = place.inside(np.array(sure_depth(int(retrieved.sum()), pickers))) * retrieved
    others = stands_for - picks
    contrast = picks / max(picks.sum(), 1e-12) - others / others.sum()
    margins = (wins - wins.T).sum(axis=1) / np.maximum((wins + wins.T).sum(axis=1), 1)
    margins -= np.average(margins, weights=stands_for)
    return _standardised(
        margins, contrast, np.average(margins**2, weights=stands_for) * (contrast @ contrast)
    )


def _standardised(totals: Floats, nearness: Floats, variance: Floats) -> ZScore:
    parts = totals * nearness / np.sqrt(np.maximum(variance, 1e-12))[..., None]
    score = parts.sum(axis=-1)
    return ZScore(score, parts - score[..., None] * nearness**2 / max(float(nearness @ nearness), 1e-12))


def directional_p(z: ArrayLike, lead: ArrayLike) -> NDArray[np.float64]:
    """Return the p-value that a guard's z-score supports for an effect in the direction of ``lead``."""
    return np.minimum(2 * np.asarray(ndtr(-np.sign(lead) * np.asarray(z)), np.float64), 1)
