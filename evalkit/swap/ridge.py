"""evalkit's own method: predict each image's caption words, and rank by the expected text similarity."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from evalkit.files.features import unit_rows
from evalkit.swap.corpus import Corpus, Images, Rows
from evalkit.swap.protocol import Scorer
from evalkit.swap.training import MAX_TUNING, Training, Tuned
from evalkit_analysis.base.arrays import Floats

ACROSS_CLASSES = 0.6
"""How much an image of the other class counts, against one of the same class."""
QUERY_MEAN = 0.75
"""How much of its class's usual words a query keeps: with all, the same generic candidates top every list."""
LOOKS = 0.2
"""The weight of plain visual similarity, in standard deviations of the predicted text similarity."""
MAX_WORDS = 2000
_BLOCK = 1024


@dataclass(frozen=True)
class _Data:
    """Features and tf-idf of the training images, each less its class's mean."""

    groups: Rows
    centres: Floats
    features: Floats
    usual_words: Floats
    words: Floats


def _centred(corpus: Corpus) -> _Data:
    groups = corpus.images.labels * corpus.swap
    images_with = np.bincount(corpus.text.indices, minlength=corpus.text.shape[1])
    words = corpus.text[:, np.argsort(-images_with, kind="stable")[:MAX_WORDS]].toarray()
    centres, usual = (
        np.stack([rows[groups == group].mean(axis=0) for group in range(1 + corpus.swap)])
        for rows in (corpus.images.features, words)
    )
    return _Data(groups, centres, corpus.images.features - centres[groups], usual, words - usual[groups])


def _relevance(data: _Data) -> Floats:
    """Weigh each standardised dimension by how far images with like captions agree on it."""
    spread = data.features.std(axis=0)
    spread += 0.05 * spread.mean() + 1e-12  # a dimension that hardly ever varies must not be blown up
    standard = unit_rows(data.features / spread)
    with_itself = np.square(data.words).sum(axis=1) @ np.square(standard)
    agreement = np.maximum(np.square(data.words.T @ standard).sum(axis=0) - with_itself, 0)
    return np.asarray(np.sqrt(np.maximum(agreement / (agreement.mean() + 1e-12), 0.05)) / spread, np.float32)


def _kernel(cosines: Floats, rows: Rows, columns: Rows, sharpness: float) -> Floats:
    """Turn cosines into a Gaussian kernel, in place, damped between images of different classes."""
    cosines -= 1
    cosines *= sharpness
    np.exp(cosines, out=cosines)
    np.multiply(cosines, ACROSS_CLASSES, out=cosines, where=rows[:, None] != columns)
    return cosines


def _choose(data: _Data) -> tuple[bool, float, float, float]:
    """Pick the settings with the least leave-one-out error, which has a closed form.

    Returns them with the weight that brings visual similarity to the scale of the predictions.
    """
    trials = []
    identity = np.eye(len(data.words), dtype=np.float32)
    overlap = data.words @ data.words.T
    for weighted in (False, True):
        points = unit_rows(data.features * (_relevance(data) if weighted else 1))
        cosines = points @ points.T
        for sharpness, penalty in product((1.0, 2.0), (0.1, 0.4, 1.0)):
            kernel = _kernel(cosines.copy(), data.groups, data.groups, sharpness)
            inverse = linalg.inv(kernel + penalty * identity, check_finite=False)
            misses = inverse / np.diag(inverse)[:, None]  # times the words: each leave-one-out residual
            trials.append((float(np.sum(misses @ overlap * misses)), weighted, sharpness, penalty))
            if trials[-1] == min(trials):
                predicted = data.words - misses @ data.words
                apart = identity == 0
                scale = (predicted @ predicted.T)[apart].std() / (cosines[apart].std() + 1e-12)
    return *min(trials)[1:], float(scale)


def caption_ridge(training: Training) -> Scorer:
    """Rank by the dot product of tf-idf vectors that kernel ridge regression predicts from the features.

    The text ground truth is a dot product of two unseen tf-idf vectors, so the product of their predictions
    estimates it. Only what sets an image apart within its class is regressed, which lets dogs on a beach
    teach the model about cats on a beach. Queries and candidates need no captions.
    """
    weighted, sharpness, penalty, scale = _choose(
        _centred(training.corpus.sample(MAX_TUNING, seed=training.seed))
    )
    data = _centred(training.corpus)
    weights = _relevance(data) if weighted else np.float32(1)
    points = unit_rows(data.features * weights)
    kernel = _kernel(points @ points.T, data.groups, data.groups, sharpness)
    kernel[np.diag_indices_from(kernel)] += penalty
    dual = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), data.words)
    groups, centres, usual_words = data.groups, data.centres, data.usual_words

    def describe(images: Images, mean_share: float) -> Floats:
        """Return each image's predicted words beside its scaled features."""
        parts = []
        for start in range(0, len(images), _BLOCK):
            labels = images.labels[start : start + _BLOCK] * (len(centres) > 1)
            mine = unit_rows((images.features[start : start + _BLOCK] - centres[labels]) * weights)
            words = _kernel(mine @ points.T, labels, groups, sharpness) @ dual
            words = np.maximum(words + mean_share * usual_words[labels], 0)  # tf-idf is never negative
            parts.append(np.hstack([words, (LOOKS * scale) ** 0.5 * mine]))
        return np.vstack(parts)

    def score(queries: Images, candidates: Images) -> NDArray[np.floating]:
        return describe(queries, QUERY_MEAN) @ describe(candidates, 1).T

    return Tuned(score, {"weighted": weighted, "sharpness": sharpness, "penalty": penalty})
