"""A query's pool as the planner sees it: where the methods put each candidate, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from evalkit_analysis.inference.rings import Floats, Places, places


@dataclass(frozen=True)
class Lineup:
    """Which candidates were retrieved, and their places under the method and then its baseline, if any."""

    retrieved: NDArray[np.bool_]
    places: tuple[Places, ...]

    @property
    def size(self) -> int:
        return len(self.retrieved)

    @property
    def nearness(self) -> Floats:
        """(candidates, methods): ranks as standardised normal scores, high is close."""
        scores: Floats = -ndtri(np.column_stack([place.ranks for place in self.places]) / (self.size + 1))
        scores = scores - scores.mean(axis=0)
        return np.asarray(scores / np.maximum(scores.std(axis=0), 1e-9))

    def doubled(self) -> "Lineup":
        """Return a like pool with twice the candidates."""
        twins = np.tile([0.0, 0.25], self.size)
        return line_up(self.retrieved.repeat(2), [twins - place.ranks.repeat(2) for place in self.places])


def line_up(retrieved: NDArray[np.bool_], scores: Sequence[Floats]) -> Lineup:
    """Build a lineup from one array of scores a method."""
    return Lineup(retrieved, tuple(map(places, scores)))


def likeness(lineups: Sequence[Lineup]) -> Floats:
    """Return the methods' correlation matrix, averaged over the pools."""
    return np.asarray(np.mean([each.nearness.T @ each.nearness / each.size for each in lineups], axis=0))
