"""Choose the pairs whose answers will most sharpen the crowd's ranking.

Beliefs are a Laplace approximation to the Bradley–Terry posterior. Only votes come in, so the methods
under test cannot steer the choice.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.ndcg import gains, ndcg
from evalkit_analysis.statistics.fit import fit
from evalkit_analysis.statistics.models import bradley_terry_model
from evalkit_analysis.statistics.pair_counts import pairs_of_matrix

_DRAWS = 200
_FIRST_PRIOR = 0.5
_RIVALRY = 0.5  # how much each unanswered showing of a pair counts against showing it again


def choose_pairs(
    wins: ArrayLike,
    pending: ArrayLike,
    shown: ArrayLike,
    seen: ArrayLike,
    *,
    count: int,
    top: int | None,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """Pick, one after another, the pairs that most reduce the variance of the likely top items' differences.

    All arrays are (items, items) over places in the pool, whose order has no influence.

    Parameters
    ----------
    wins
        ``[i, j]`` counts the votes for i over j, a tie as half each way.
    pending
        Showings with i on the left and j on the right that await an answer. They count as information to
        come, so that workers who answer at the same time get different pairs.
    shown
        All showings with i on the left and j on the right. Each pair's two counts are kept within one.
    seen
        The pairs that this worker has had. They are never picked, so fewer than ``count`` may be left.
    top
        How many of the best items the study is about; None for the whole order.

    Returns
    -------
    (count, 2) places as (left, right), in random order.
    """
    order = rng.permutation(len(np.asarray(wins)))
    won, waiting, sides, had = (np.asarray(each)[order][:, order] for each in (wins, pending, shown, seen))
    mean, covariance = _posterior(won.astype(float), waiting)
    first, second = np.nonzero(np.triu(had == 0, 1))
    rivalry = 1 + _RIVALRY * (waiting + waiting.T)[first, second]
    stakes = _stakes(mean, covariance, top, rng)
    picks = _most_telling((first, second), mean, covariance, stakes, rivalry, count)
    one, other = first[picks], second[picks]
    flip = sides[one, other] + rng.uniform(-0.5, 0.5, len(picks)) > sides[other, one]
    pairs = np.column_stack([np.where(flip, other, one), np.where(flip, one, other)])
    chosen: NDArray[np.intp] = order[rng.permutation(pairs)]
    return chosen


def expected_ndcg(wins: ArrayLike, *, top: int | None, cutoff: int, rng: np.random.Generator) -> float:
    """Return the NDCG@``top`` that the current ranking is expected to score against the crowd's true one.

    ``wins`` and ``top`` are as for `choose_pairs`; relevance is graded down to rank ``cutoff``.
    """
    won = np.asarray(wins, float)
    mean, covariance = _posterior(won, np.zeros_like(won))
    truths = gains(_draws(mean, covariance, rng), cutoff=cutoff)
    return float(ndcg(truths, np.broadcast_to(mean, truths.shape), [top or len(won)]).mean())


def _posterior(wins: Floats, pending: Floats) -> tuple[Floats, Floats]:
    """Return the strengths' mean and covariance, under a prior whose width is learnt from the votes."""
    pairs, together = pairs_of_matrix(wins), np.zeros(len(wins), np.intp)

    def under(prior: float, votes: Floats, start: Floats) -> tuple[Floats, Floats]:
        mean = fit(pairs, bradley_terry_model(together, prior), together, start=start)
        precision = _laplacian((votes + votes.T) * _information(mean[:, None] - mean))
        return mean, np.asarray(np.linalg.inv(precision + prior * np.eye(len(mean))), float)

    mean, covariance = under(_FIRST_PRIOR, wins, pairs.log_odds())
    # MacKay's update, with two made-up items of unit strength to steady the first votes.
    learnt = (len(wins) - _FIRST_PRIOR * covariance.trace() + 2) / (mean @ mean + 2)
    return under(learnt, wins + pending, mean)


def _stakes(mean: Floats, covariance: Floats, top: int | None, rng: np.random.Generator) -> Floats:
    """Weigh each pair by the chance that both are in the top, and by how open their order still is."""
    chance = np.ones(len(mean))
    if top is not None:
        best = np.argsort(-_draws(mean, covariance, rng))[:, : top + (top == 1)]
        chance = np.bincount(best.ravel(), minlength=len(mean)) / _DRAWS
    settled = (mean[:, None] - mean) ** 2 / (_of_differences(covariance) + np.eye(len(mean)))
    stakes: Floats = np.outer(chance, chance) * np.exp(-np.minimum(settled / 4, 10))
    np.fill_diagonal(stakes, 0)
    return stakes


def _most_telling(
    pairs: tuple[NDArray[np.intp], NDArray[np.intp]],
    mean: Floats,
    covariance: Floats,
    stakes: Floats,
    rivalry: Floats,
    count: int,
) -> NDArray[np.intp]:
    """Greedily minimise the sum of stakes[i, j] × var(i − j); each pick updates the covariance."""
    first, second = pairs
    stakes = _laplacian(stakes)
    worth = _of_differences(covariance @ stakes @ covariance)[first, second]
    variance = _of_differences(covariance)[first, second]
    # An uncertain lead may be closer than it looks, and so more informative.
    variance += 1 / _information((mean[first] - mean[second]) / np.sqrt(1 + np.pi / 8 * variance))
    picks = np.empty(min(count, len(first)), np.intp)
    moves = np.zeros((len(picks), len(mean)))  # the covariance so far is less moves.T @ moves
    for turn in range(len(picks)):
        pick = picks[turn] = np.argmax(worth / (variance * rivalry))
        one, other = first[pick], second[pick]
        move = covariance[one] - covariance[other] - (moves[:, one] - moves[:, other]) @ moves
        move /= np.sqrt(variance[pick])
        push = stakes @ move
        echo = 2 * (covariance @ push - (moves @ push) @ moves) - (move @ push) * move
        along = move[first] - move[second]
        worth -= along * (echo[first] - echo[second])
        variance -= along * along
        moves[turn], worth[pick] = move, -np.inf
    return picks


def _information(lead: Floats) -> Floats:
    information: Floats = np.maximum(1 - np.tanh(lead / 2) ** 2, 1e-9) / 4
    return information


def _draws(mean: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    draws: Floats = mean + rng.standard_normal((_DRAWS, len(mean))) @ np.linalg.cholesky(covariance).T
    return draws


def _of_differences(covariance: Floats) -> Floats:
    variances: Floats = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    return variances


def _laplacian(weights: Floats) -> Floats:
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian
