"""Choose a query's candidates: the nearest by each method in turn, plus random others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pool:
    """Positions in the collection, nearest first. The first ``retrieved`` of them came from the methods."""

    members: NDArray[np.intp]
    retrieved: int


def nearest(scores: NDArray[np.floating], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the positions of the ``count`` highest scores, best first, without NaN, ties drawn by lot."""
    listed = np.flatnonzero(~np.isnan(scores))
    if len(listed) > count:
        values = scores[listed]
        listed = listed[values >= np.partition(values, -count)[-count]]
    listed = rng.permutation(listed)
    return listed[np.argsort(-scores[listed], kind="stable")[:count]]


def nearest_with_ties(
    scores: NDArray[np.floating], count: int, rng: np.random.Generator, *, most: int
) -> NDArray[np.intp]:
    """As `nearest`, followed by any that tie with the last, up to ``most`` in all."""
    best = nearest(scores, most, rng)
    last_score = scores[best[:count]].min(initial=np.inf)
    return np.asarray(best[scores[best] >= last_score])


def draw_pool(
    scores: Sequence[NDArray[np.floating]], *, retrieved: int, random: int, rng: np.random.Generator
) -> Pool:
    """Fill a pool by taking each method's next-best item in turn, then add random others.

    ``scores`` has one array a method, over the same candidates: high is close, NaN is unlisted. Who goes
    first is drawn by lot. A collection that is too small gives a smaller pool.
    """
    turns = [iter(nearest(scores[at], retrieved, rng).tolist()) for at in rng.permutation(len(scores))]
    taken: dict[int, None] = {}
    while turns and len(taken) < retrieved:
        turn = turns.pop(0)
        item = next((item for item in turn if item not in taken), None)
        if item is not None:
            taken[item] = None
            turns.append(turn)
    others = np.delete(np.arange(len(scores[0])), list(taken))
    extras = rng.choice(others, min(random, len(others)), replace=False)
    extras = extras[np.argsort(-scores[0][extras], kind="stable")]
    return Pool(np.concatenate([np.fromiter(taken, np.intp), extras]), len(taken))
