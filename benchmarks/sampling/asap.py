"""The rule of ASAP (Mikhailiuk et al. 2020) in its approximate batch form, written for this comparison.

Expectation propagation fits Thurstone's model. A pair's gain is the expected divergence of its two items'
updated beliefs from their present ones, and a batch is the spanning tree of greatest gain.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import log_ndtr, ndtr

_PRIOR_VARIANCE = 0.5
_SWEEPS = 8
_SIGN = np.array([[1], [-1]])


class Asap:
    """Stands in for `evalkit_hits.adaptive.choose_pairs` during one query."""

    def __init__(self, size):
        self._messages = np.zeros((2, 2, size, size))  # precision and pull, to the winner and to the loser
        self._batch = []

    def __call__(self, wins, pending, shown, seen, *, count, top, rng):
        seen, chosen = seen.copy(), []
        while len(chosen) < count:
            self._batch = self._batch or self._tree(wins, seen, rng)
            one, other = self._batch.pop()
            if not seen[one, other]:
                seen[one, other] = seen[other, one] = True
                chosen.append((other, one) if shown[one, other] > shown[other, one] else (one, other))
        return np.array(chosen)

    def _tree(self, wins, seen, rng):
        mean, variance = self._beliefs(wins)
        pairs = np.array(np.nonzero(np.triu(~seen, 1)))
        gain = rng.random(pairs.shape[1]) * 1e-9
        for outcome in (pairs, pairs[::-1]):
            before, spread = mean[outcome], variance[outcome]
            after, narrower, chance = _updated(before, spread)
            divergence = np.log(spread / narrower) + (narrower + (after - before) ** 2) / spread - 1
            gain += chance * divergence.sum(axis=0) / 2
        cost = np.zeros(wins.shape)
        cost[tuple(pairs)] = 1 / gain
        return rng.permutation(np.column_stack(minimum_spanning_tree(cost).nonzero())).tolist()

    def _beliefs(self, wins):
        ends = np.array(np.nonzero(wins))
        messages, counts = self._messages[:, :, ends[0], ends[1]], wins[tuple(ends)]

        def natural():
            precision, pull = (np.bincount(ends.ravel(), (m * counts).ravel(), len(wins)) for m in messages)
            return np.array([precision + 1 / _PRIOR_VARIANCE, pull])

        for _ in range(_SWEEPS):
            cavity = natural()[:, ends] - messages
            mean, variance, _ = _updated(cavity[1] / cavity[0], 1 / cavity[0])
            messages += 0.7 * (np.array([1 / variance, mean / variance]) - cavity - messages)
        self._messages[:, :, ends[0], ends[1]] = messages
        precision, pull = natural()
        return pull / precision, 1 / precision


def _updated(mean, variance):
    """Return the beliefs about (winner, loser) after a vote, and that vote's chance."""
    scale = np.sqrt(1 + variance.sum(axis=0))
    lead = (mean[0] - mean[1]) / scale
    hazard = np.exp(-(lead**2) / 2 - log_ndtr(lead)) / np.sqrt(2 * np.pi)
    narrower = variance * (1 - variance / scale**2 * hazard * (hazard + lead))
    return mean + _SIGN * variance / scale * hazard, narrower, ndtr(lead)
