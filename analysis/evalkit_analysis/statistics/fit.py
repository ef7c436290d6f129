"""Scores from votes: the ranking SVM and Bradley–Terry, both by Newton's method."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.statistics.models import Model, bradley_terry_model, svm_model
from evalkit_analysis.statistics.pair_counts import PairCounts, pairs_of_matrix

PRIOR = 0.1
"""The precision of the weak Gaussian prior that keeps Bradley–Terry finite: a standard deviation of 3.2."""
DENSE = 500
"""Above this many items, no items × items array is made."""
_MOST_STEPS = 500
_DIGITS = 9  # items that the votes cannot tell apart must tie exactly, not to within rounding


def ranking_svm(wins: ArrayLike, *, c: float = 1.0, features: ArrayLike | None = None) -> Floats:
    """Fit the ranking SVM of the swap retrieval paper (section 5.3): one weight an item, squared hinge.

    Parameters
    ----------
    wins
        (items, items); ``[i, j]`` counts the votes for i over j, a tie as half each way.
    c
        The weight of the loss against half the squared norm, as in scikit-learn's ``LinearSVC``.
    features
        (items, features). If given, a score is the item's own weight plus a linear function of its row.

    Returns
    -------
    (items,) scores with mean zero; high is preferred. Items that no chain of votes connects are refused.
    """
    pairs = _connected(wins)
    rows = None if features is None else np.asarray(features, float)
    if not 0 < c < np.inf:
        raise EvalkitError(f"c must be a positive number, not {c}.")
    if rows is not None and (rows.ndim != 2 or len(rows) != pairs.size or not np.isfinite(rows).all()):
        raise EvalkitError(f"features must hold one row of finite numbers for each of {pairs.size} items.")
    return fit(pairs, svm_model(pairs.size, c).with_features(rows), np.zeros(pairs.size, np.intp))


def bradley_terry(wins: ArrayLike, *, prior: float = PRIOR) -> Floats:
    """Fit Bradley–Terry log-strengths.

    Parameters
    ----------
    wins
        As for `ranking_svm`.
    prior
        The precision of a Gaussian prior on each log-strength. The default keeps unanimous votes finite;
        0 gives the maximum-likelihood fit, and is refused where that does not exist.

    Returns
    -------
    (items,) log-strengths with mean zero; high is preferred.
    """
    pairs = _connected(wins)
    if not 0 <= prior < np.inf:
        raise EvalkitError(f"prior must be zero or a positive number, not {prior}.")
    if not prior and not pairs.has_maximum():
        raise EvalkitError("Some items never lost to the rest, so no finite fit exists. Set prior above 0.")
    groups = np.zeros(pairs.size, np.intp)
    return fit(pairs, bradley_terry_model(groups, prior), groups, start=pairs.log_odds())


def _connected(wins: ArrayLike) -> PairCounts:
    matrix = np.asarray(wins, float)
    square = matrix.ndim == 2 and 0 < len(matrix) == matrix.shape[1]
    if not (square and matrix.min() >= 0 and matrix.max() < np.inf):
        raise EvalkitError("wins must be a square array of vote counts, finite and not negative.")
    pairs = pairs_of_matrix(matrix)
    if last := pairs.groups().max():
        raise EvalkitError(
            f"The items fall into {last + 1} groups that were never compared with each other, so they have "
            "no joint order. Fit each group alone, or analyse the votes table, which does so."
        )
    return pairs


def fit(pairs: PairCounts, model: Model, groups: NDArray[np.intp], *, start: Floats | None = None) -> Floats:
    """Minimise a model's objective, and centre the scores within each group."""

    def derivatives(scores: Floats) -> tuple[Floats, Floats]:
        slope, curvature = model.loss(scores[pairs.first] - scores[pairs.second], pairs.won, pairs.lost)
        return pairs.totals(slope, -slope) + model.times_precision(scores), curvature

    scores: Floats = np.zeros(pairs.size) if start is None else start
    gradient, curvature = derivatives(scores)
    for _ in range(_MOST_STEPS):
        step = _solve(pairs, model, curvature, gradient)
        if step @ step < 1e-8:  # convergence is quadratic, so this last step leaves about that little
            scores = scores - step
            centred: Floats = scores - (np.bincount(groups, scores) / np.bincount(groups))[groups]
            return centred.round(_DIGITS) + 0.0  # adding zero turns −0.0 into 0.0
        descent = gradient @ step
        gradient, curvature = derivatives(scores - step)
        while gradient @ step < -descent / 4:  # well past the minimum along this line
            step, descent = step / 2, descent / 2
            gradient, curvature = derivatives(scores - step)
        scores = scores - step
    raise EvalkitError("The ranking did not converge. Lower svm_c, or scale the item features down.")


def hessian(pairs: PairCounts, model: Model, curvature: Floats) -> Floats:
    """Return an (items, items) array whose upper triangle is that of the objective's Hessian."""
    upper = np.zeros((pairs.size, pairs.size))
    upper[pairs.first, pairs.second] = -curvature
    upper.flat[:: pairs.size + 1] = pairs.totals(curvature, curvature) + model.ridge
    return upper if model.basis is None else upper - model.basis @ model.basis.T


def _solve(pairs: PairCounts, model: Model, curvature: Floats, gradient: Floats) -> Floats:
    step: Floats
    if pairs.size <= DENSE:
        _, step, failed = dposv(hessian(pairs, model, curvature).T, gradient, lower=True, overwrite_a=True)
        if failed:
            raise EvalkitError("The ranking has no stable fit. Lower svm_c, or scale the item features down.")
        return step

    upper = sparse.coo_array((curvature, (pairs.first, pairs.second)), shape=(pairs.size, pairs.size))
    lower, diagonal = upper.T, pairs.totals(curvature, curvature)

    def times(vector: Floats) -> Floats:
        product: Floats = diagonal * vector - upper @ vector - lower @ vector + model.times_precision(vector)
        return product

    # Far from the minimum a rough step does as well (inexact Newton: Dembo, Eisenstat and Steihaug, 1982).
    tolerance = np.clip(np.abs(gradient).max(), 1e-5, 0.03)
    jacobi = sparse.diags_array(1 / (diagonal + model.ridge))
    step, _ = cg(LinearOperator(jacobi.shape, times, dtype=float), gradient, rtol=tolerance, M=jacobi)
    return step
