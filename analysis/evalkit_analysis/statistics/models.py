"""The ranking SVM and Bradley–Terry as one kind of problem: a loss on each pair's lead, plus a prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats

Loss = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]
"""From each pair's lead, votes won and votes lost, to the slope and curvature of its loss."""


@dataclass(frozen=True)
class Model:
    """A loss, and a Gaussian prior on the scores whose precision is ``diag(ridge) − basis @ basis.T``."""

    loss: Loss
    ridge: Floats
    basis: Floats | None = None

    def times_precision(self, scores: Floats) -> Floats:
        """Multiply scores, (items,) or (items, fits), by the prior's precision."""
        product = (scores.T * self.ridge).T
        return product if self.basis is None else product - self.basis @ (self.basis.T @ scores)

    def with_features(self, features: Floats | None) -> "Model":
        """Make each score the item's own weight plus a linear function of its row, under the same ridge."""
        if features is None:
            return self
        # Minimising over the feature weights leaves the precision (I + X Xᵀ)⁻¹ on the scores.
        axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        return Model(self.loss, self.ridge, axes * np.sqrt(self.ridge[0] * lengths**2 / (1 + lengths**2)))


def squared_hinge(lead: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
    """Differentiate half of max(0, 1 − the winner's lead)², summed over a pair's votes."""
    short, long = won * (lead < 1), lost * (lead > -1)
    curvature = short + long
    long -= short
    long += np.multiply(curvature, lead, out=short)
    return long, curvature


def logistic(lead: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
    """Differentiate the negative log-likelihood of a pair's votes."""
    chance = np.tanh(lead * 0.5)
    chance += 1
    chance *= 0.5
    expected = won + lost
    expected *= chance
    return expected - won, expected * (1 - chance)


def svm_model(size: int, c: float) -> Model:
    """Return the ranking SVM: ``c`` times the squared hinge, plus half the squared norm."""
    return Model(squared_hinge, np.full(size, 0.5 / c))


def bradley_terry_model(groups: NDArray[np.intp], prior: float) -> Model:
    """Return Bradley–Terry. With no prior, one item a group is held at zero, which moves no difference."""
    ridge = np.full(len(groups), float(prior))
    if not prior:
        ridge[np.unique(groups, return_index=True)[1]] = 1
    return Model(logistic, ridge)
