"""Choose the pairs whose answers will most sharpen the crowd's ranking.

Beliefs are a Laplace approximation to the Bradley–Terry posterior. Only votes come in, so the methods
under test cannot steer the choice.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit_analysis.ndcg import Floats, gains, ndcg
from evalkit_analysis.truth.fit import fit
from evalkit_analysis.truth.models import bradley_terry_model, pairs_of_matrix

_DRAWS = 200
_FIRST_PRIOR = 0.5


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
    stake = np.ones(len(mean)) if top is None else _chance_in_top(mean, covariance, top, rng)
    first, second = np.nonzero(np.triu(had == 0, 1))
    picks = _most_telling(first, second, mean, covariance, stake, count)
    one, other = first[picks], second[picks]
    flip = sides[one, other] + rng.uniform(-0.5, 0.5, len(picks)) > sides[other, one]
    pairs = np.column_stack([np.where(flip, other, one), np.where(flip, one, other)])
    return order[rng.permutation(pairs)]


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

    def under(prior: float, votes: Floats) -> tuple[Floats, Floats]:
        mean = fit(pairs, bradley_terry_model(together, prior), together)
        weights = (votes + votes.T) * _information(mean[:, None] - mean)
        return mean, np.linalg.inv(np.diag(weights.sum(axis=1) + prior) - weights)

    mean, covariance = under(_FIRST_PRIOR, wins)
    # MacKay's update, with two made-up items of unit strength to steady the first votes.
    learnt = (len(wins) - _FIRST_PRIOR * covariance.trace() + 2) / (mean @ mean + 2)
    return under(learnt, wins + pending)


def _chance_in_top(mean: Floats, covariance: Floats, top: int, rng: np.random.Generator) -> Floats:
    best = np.argsort(-_draws(mean, covariance, rng))[:, : max(top, 2)]
    return np.bincount(best.ravel(), minlength=len(mean)) / _DRAWS


def _most_telling(
    first: NDArray[np.intp],
    second: NDArray[np.intp],
    mean: Floats,
    covariance: Floats,
    stake: Floats,
    count: int,
) -> NDArray[np.intp]:
    """Greedily minimise the sum of stake[i] × stake[j] × var(i − j); each pick updates the covariance."""

    def of_difference(matrix: Floats) -> Floats:
        return matrix.diagonal()[first] + matrix.diagonal()[second] - 2 * matrix[first, second]

    stakes = np.diag(stake * stake.sum()) - np.outer(stake, stake)
    worth, variance = of_difference(covariance @ stakes @ covariance), of_difference(covariance)
    # An uncertain lead may be closer than it looks, and so more informative.
    variance += 1 / _information((mean[first] - mean[second]) / np.sqrt(1 + np.pi / 8 * variance))
    picks = np.empty(min(count, len(first)), np.intp)
    moves = np.zeros((len(picks), len(mean)))  # the covariance so far is less moves.T @ moves
    for turn in range(len(picks)):
        pick = picks[turn] = np.argmax(worth / variance)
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
    return np.maximum(1 - np.tanh(lead / 2) ** 2, 1e-9) / 4


def _draws(mean: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    return mean + rng.standard_normal((_DRAWS, len(mean))) @ np.linalg.cholesky(covariance).T
