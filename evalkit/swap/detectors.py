"""Class-weighted linear SVMs for many attributes over the same images (section 4.5)."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from evalkit.swap.corpus import Rows
from evalkit_analysis.base.arrays import Floats

C = 100.0
_STEPS = 60
_FIRST_RARE = 250
_TOLERANCE = 1e-3

_Doubles = NDArray[np.float64]
_Scores = NDArray[np.floating]


class Detectors:
    """Solves the problem of scikit-learn's ``LinearSVC(C=100, class_weight="balanced")``, sharing work.

    With the squared hinge, the solution is a ridge regression on the images inside the margin. All
    attributes share the images' Gram matrix, so each Newton step is one Cholesky solve on a guess at those
    images, and about ten steps find them exactly. Where the guesses never settle, LinearSVC takes over.
    """

    def __init__(self, features: Floats, *, c: float = C) -> None:
        self._features = features
        self._mean = features.mean(axis=0)
        self._c = c
        self._trained: dict[bytes, Floats] = {}

    @cached_property
    def _gram(self) -> Floats:
        gram = self._features @ self._features.T
        gram += 1  # the intercept is the weight of a constant feature
        return gram

    def train(self, positive: NDArray[np.bool_]) -> Floats:
        """Return (dimensions + 1,) weights, the last being the intercept. Both classes must be present."""
        key = np.packbits(positive).tobytes()
        if key not in self._trained:
            try:
                self._trained[key] = self._newton(positive)
            except linalg.LinAlgError:
                self._trained[key] = self._liblinear(positive)
        return self._trained[key]

    def _newton(self, positive: NDArray[np.bool_]) -> Floats:
        count, positives = len(positive), int(positive.sum())
        sign = np.where(positive, 1.0, -1.0)
        softness = np.where(positive, positives, count - positives) / (self._c * count)  # 1 / (2 C weight)
        inside = self._first_guess(positive if 2 * positives <= count else ~positive)
        for _ in range(_STEPS):
            rows = np.flatnonzero(inside)
            ridge = self._dual_ridge if len(rows) <= self._features.shape[1] else self._primal_ridge
            dual, scores = ridge(rows, sign[rows], softness[rows])
            shortfall = 1 - sign * scores
            entering = np.flatnonzero(~inside & (shortfall > _TOLERANCE))
            leaving = rows[dual * sign[rows] < -_TOLERANCE]
            if not len(entering) and not len(leaving):
                return np.append(dual @ self._features[rows], dual.sum()).astype(np.float32)
            inside[leaving] = False
            inside[entering[np.argsort(-shortfall[entering])[: max(32, len(rows) // 2)]]] = True
        raise linalg.LinAlgError("The guesses go round in a circle.")

    def _first_guess(self, rare: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Start from the rarer class's least typical images, and the other images that are most like it."""
        order = np.argsort(self._features @ (self._features[rare].mean(axis=0) - self._mean))
        mine = order[rare[order]][:_FIRST_RARE]
        inside = np.zeros(len(rare), bool)
        inside[mine] = inside[order[~rare[order]][-2 * len(mine) - 32 :]] = True
        return inside

    def _dual_ridge(self, rows: Rows, sign: _Doubles, softness: _Doubles) -> tuple[_Doubles, _Scores]:
        """Return the rows' coefficients and all images' scores, by a system with one unknown a row."""
        gram = self._gram[rows]
        system = gram.take(rows, axis=1).astype(np.float64)
        system[np.diag_indices_from(system)] += softness
        dual = _solve(system, sign)
        return dual, dual.astype(np.float32) @ gram

    def _primal_ridge(self, rows: Rows, sign: _Doubles, softness: _Doubles) -> tuple[_Doubles, _Scores]:
        """Return the same by a system with one unknown a dimension."""
        root = np.sqrt(softness)
        scaled = np.column_stack([self._features[rows], np.ones(len(rows))])
        scaled /= root[:, None]
        system = scaled.T @ scaled
        system[np.diag_indices_from(system)] += 1
        weights = _solve(system, scaled.T @ (sign / root))
        scores = self._features @ weights[:-1].astype(np.float32) + weights[-1]
        return (sign / root - scaled @ weights) / root, scores

    def _liblinear(self, positive: NDArray[np.bool_]) -> Floats:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=self._c, class_weight="balanced", dual=False).fit(self._features, positive)
        return np.append(svm.coef_, svm.intercept_).astype(np.float32)


def _solve(system: _Doubles, target: _Doubles) -> _Doubles:
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, target, check_finite=False))
