"""The ranking SVM and Bradley–Terry as one kind of problem: a loss on each pair's lead, plus a prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

if TYPE_CHECKING:  # the voting server fits scores too, and has no other need of pandas
    from evalkit_analysis.tally import Tally

Reals = NDArray[np.floating[Any]]
Loss = Callable[[Reals, Reals, Reals], tuple[Reals, Reals]]
"""From each pair's lead, votes won and votes lost, to the slope and curvature of its loss."""


@dataclass(frozen=True)
class Pairs:
    """The compared pairs among ``size`` items, with the votes that ``first`` < ``second`` won and lost."""

    size: int
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    won: Reals
    lost: Reals

    def totals(self, to_first: Reals, to_second: Reals) -> Reals:
        """Add up, for each item, one value from every pair that it is in."""
        total = np.bincount(self.first, to_first, self.size) + np.bincount(self.second, to_second, self.size)
        return total.astype(float, copy=False)

    def groups(self) -> NDArray[np.intp]:
        """Number the sets of items that votes connect, from 0, largest first."""
        if self._surely_connected(np.ones(len(self.first))):
            return np.zeros(self.size, np.intp)
        label = connected_components(self._beats, connection="weak")[1]
        groups: NDArray[np.intp] = np.argsort(np.argsort(-np.bincount(label), kind="stable"))[label]
        return groups

    def has_maximum(self) -> bool:
        """Say whether plain Bradley–Terry is finite: no part of a group is unbeaten by the rest of it."""
        if self._surely_connected(np.sign(self.won * self.lost)):
            return True
        return bool(connected_components(self._beats, connection="strong")[0] == self.groups().max() + 1)

    def log_odds(self) -> Reals:
        """Return each item's smoothed log-odds of winning: a first guess at its Bradley–Terry strength."""
        return np.log((self.totals(self.won, self.lost) + 1) / (self.totals(self.lost, self.won) + 1))

    def _surely_connected(self, linked: Reals) -> bool:
        """A quick sufficient test: the best-linked item's neighbours leave no room for a second group."""
        links = self.totals(linked, linked)
        return bool(links.max() + links.min() >= self.size - 1)

    @cached_property
    def _beats(self) -> Any:
        won, lost = self.won > 0, self.lost > 0
        winners = np.concatenate([self.first[won], self.second[lost]])
        losers = np.concatenate([self.second[won], self.first[lost]])
        return sparse.csr_array((np.ones(len(winners)), (winners, losers)), (self.size, self.size))


def pairs_of_matrix(wins: Reals) -> Pairs:
    """List the compared pairs of a win matrix."""
    place = np.arange(len(wins))
    upper = (wins + wins.T > 0) & (place[:, None] < place)
    cells = np.flatnonzero(upper)
    first = cells // len(wins)
    second = cells - first * len(wins)
    return Pairs(len(wins), first, second, wins[upper], wins.T[upper])


def pairs_of_tally(tally: "Tally") -> tuple[Pairs, NDArray[np.intp], Reals]:
    """List the compared pairs with no n × n array, and give each vote's pair and its first item's share."""
    size = len(tally.items)
    cell = np.minimum(tally.left, tally.right) * size + np.maximum(tally.left, tally.right)
    cells, pair = np.unique(cell, return_inverse=True)
    share = np.where(tally.left < tally.right, tally.outcome, 1 - tally.outcome)
    first, second = np.divmod(cells, size)
    won, lost = (np.bincount(pair, part).astype(float) for part in (share, 1 - share))
    return Pairs(size, first, second, won, lost), pair, share


@dataclass(frozen=True)
class Model:
    """A loss, and a Gaussian prior on the scores whose precision is ``diag(ridge) − basis @ basis.T``."""

    loss: Loss
    ridge: Reals
    basis: Reals | None = None

    def pull(self, scores: Reals) -> Reals:
        """Multiply scores, (items,) or (items, fits), by the prior's precision."""
        pull = (scores.T * self.ridge).T
        return pull if self.basis is None else pull - self.basis @ (self.basis.T @ scores)

    def with_features(self, features: Reals | None) -> "Model":
        """Make each score the item's own weight plus a linear function of its row, under the same ridge."""
        if features is None:
            return self
        # Minimising over the feature weights leaves the precision (I + X Xᵀ)⁻¹ on the scores.
        axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        return Model(self.loss, self.ridge, axes * np.sqrt(self.ridge[0] * lengths**2 / (1 + lengths**2)))


def squared_hinge(lead: Reals, won: Reals, lost: Reals) -> tuple[Reals, Reals]:
    """Differentiate half of max(0, 1 − the winner's lead)², summed over a pair's votes."""
    short, long = won * (lead < 1), lost * (lead > -1)
    curvature = short + long
    long -= short
    long += np.multiply(curvature, lead, out=short)
    return long, curvature


def logistic(lead: Reals, won: Reals, lost: Reals) -> tuple[Reals, Reals]:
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
