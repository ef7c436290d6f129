"""How a query's votes fall on its pairs, and how precise a ground truth they give."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.special import expit

from evalkit_analysis.inference.rings import Floats
from evalkit_analysis.ndcg import gains, ndcg
from evalkit_analysis.seeds import generator
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.tally import win_matrix
from evalkit_analysis.truth.fit import fit
from evalkit_analysis.truth.models import pairs_of_matrix, svm_model
from evalkit_hits.adaptive import choose_pairs

Allocation = Callable[[Floats, int], Floats]
"""From strengths (queries, candidates) and a number of votes to each pair's showings, a matrix a query."""

_BATCH_GROWTH = 0.1
_SMALL_POOL = 100


def balanced(seed: int) -> Allocation:
    """Show every pair equally often, to within one."""

    def showings(strengths: Floats, votes: int) -> Floats:
        size = strengths.shape[1]
        first, second = np.triu_indices(size, 1)
        turn = generator(seed, "turns", strengths[0, 0]).permutation(len(first))
        counts = np.zeros((1, size, size), np.float32)
        counts[0, first, second] = counts[0, second, first] = votes // len(first) + (
            turn < votes % len(first)
        )
        return counts

    return showings


def adaptive(steps: Sequence[int], top: int | None, spread: float, seed: int) -> Allocation:
    """Run the real sampler a few times, and reuse how it spread its votes over the true ranks.

    Past the last of ``steps``, the votes keep the proportions that they had there.
    """

    @cache
    def runs(size: int) -> Floats:
        count = 4 if size <= _SMALL_POOL else 1
        return np.stack(
            [_sampled(size, steps, top, spread, generator(seed, "sampler", run)) for run in range(count)]
        )

    def showings(strengths: Floats, votes: int) -> Floats:
        by_rank = runs(strengths.shape[1])[:, min(int(np.searchsorted(steps, votes)), len(steps) - 1)]
        by_rank = by_rank * (2 * votes / by_rank.sum(axis=(1, 2), keepdims=True))
        ranks = np.argsort(np.argsort(strengths))
        run = np.arange(len(ranks)) % len(by_rank)
        return np.asarray(by_rank[run[:, None, None], ranks[:, :, None], ranks[:, None]])

    return showings


def _sampled(
    size: int, steps: Sequence[int], top: int | None, spread: float, rng: np.random.Generator
) -> Floats:
    """Return the showings after each step's votes. Later picks are repeated, to keep the calls few."""
    strengths = np.sort(rng.normal(0, spread, size))
    wins, nothing = np.zeros((2, size, size))
    found = []
    for step in steps:
        while (done := wins.sum()) < step:
            batch = min(max(size / 2, done * _BATCH_GROWTH), step - done)
            repeats = max(int(batch // size), 1)
            pairs = choose_pairs(
                wins, nothing, nothing, nothing, count=max(int(batch / repeats), 1), top=top, rng=rng
            )
            left, right = pairs.repeat(repeats, axis=0).T
            chose_left = rng.random(len(left)) < expit(strengths[left] - strengths[right])
            wins += win_matrix(left, right, chose_left.astype(float), size)
        found.append(wins + wins.T)
    return np.array(found, np.float32)


def truth_precision(
    strengths: Floats, showings: Floats, settings: AnalysisSettings, *, k: int, seed: int
) -> Floats:
    """Return, for each query, the NDCG at ``k`` of the ranking fitted to its votes against its strengths."""
    size, rng = strengths.shape[1], generator(seed, "precision", strengths[0, 0])
    shown = np.triu(np.rint(showings).astype(np.int64), 1)
    won = rng.binomial(shown, expit(strengths[:, :, None] - strengths[:, None]))
    together = np.zeros(size, np.intp)
    model = svm_model(size, settings.svm_c)
    fitted = [fit(pairs_of_matrix(wins), model, together) for wins in (won + (shown - won).mT).astype(float)]
    return ndcg(gains(strengths.astype(float), cutoff=settings.cutoff), np.array(fitted), [k])[:, 0]
