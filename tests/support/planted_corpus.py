"""Made-up images whose features and captions both follow a few hidden concepts."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from evalkit.swap.corpus import Corpus
from evalkit.swap.detectors import C
from evalkit.swap.outcomes import joined, outcome_of
from evalkit.swap.protocol import rounds
from evalkit_analysis.pooled.truth.significance import compare_ndcg

WORDS = ["".join(letters) for letters in product("bdfgklmnpr", "aiou", "bdgkmp", "aou", "kmpx")]


def write_planted(
    folder: Path,
    *,
    images: int,
    dimensions: int,
    classes: Sequence[str] = ("cat", "dog"),
    concepts: int = 1000,
    noise: float = 1.0,
    seed: int = 0,
) -> dict[str, Path]:
    """Write features, captions and labels, and return their paths under those names.

    An image has one of 40 topics, which each class favours differently, and six concepts that are common in
    that topic. Five captions name some of them. Features are rectified, like DeCAF: the concepts, the class,
    and variation with a falling spectrum that no caption mentions.
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(images) % len(classes)
    tastes = rng.dirichlet(np.ones(40), len(classes))
    common = 1 / (np.arange(concepts) + 5)
    topics = [0.3 * common / common.sum() + 0.7 * rng.dirichlet(8 * common / common.sum()) for _ in range(40)]
    shown = np.array([rng.choice(concepts, 6, False, topics[rng.choice(40, p=tastes[at])]) for at in labels])

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    looks = normal(concepts, dimensions)
    values = 2 * normal(len(classes), dimensions)[labels]
    for column in shown.T:
        values += looks[column] * rng.uniform(0.2, 1.2, (images, 1)).astype(np.float32)
    spectrum = np.arange(1, 513, dtype=np.float32) ** -0.5
    values += noise * 1.5 * (normal(images, 512) * spectrum) @ normal(512, dimensions)
    values += noise * 2 * normal(images, dimensions)

    items = [f"{at:05d}.jpg" for at in range(images)]
    captions = [
        (item, f"A {classes[label]} with " + " ".join(WORDS[word] for word in words))
        for item, label, mine in zip(items, labels, shown, strict=True)
        for words in ([*mine[rng.random(6) < 0.6], rng.integers(len(WORDS))] for _ in range(5))
    ]
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.csv" for name in ("captions", "labels")}
    np.savez(folder / "features.npz", items=items, values=np.maximum(values, 0))
    pd.DataFrame(captions, columns=["item", "caption"]).to_csv(paths["captions"], index=False)
    pd.DataFrame({"item": items, "label": np.array(classes)[labels]}).to_csv(paths["labels"], index=False)
    return {"features": folder / "features.npz", **paths}


def objective(weights: np.ndarray, features: np.ndarray, positive: np.ndarray) -> float:
    """Return what both solvers minimise."""
    cost = C * len(positive) / (2 * np.bincount(positive)[positive.astype(int)])
    shortfall = np.maximum(0, 1 - np.where(positive, 1, -1) * (features @ weights[:-1] + weights[-1]))
    return float(weights @ weights / 2 + cost @ shortfall**2)


def p_values(corpus: Corpus, *, trials: int, seed: int = 0) -> np.ndarray:
    """Return (trials, 2) p-values, evalkit's and the plain paired t-test's.

    Both methods rank by the cosine of the same features, each under its own draw of noise.
    """
    rng, images = np.random.default_rng(seed), corpus.images
    everything = np.arange(len(images))
    held = list(rounds(corpus, everything))

    def noisy_method():
        seen = images.features + 0.7 * images.features.std() * rng.standard_normal(images.features.shape)
        seen /= np.linalg.norm(seen, axis=1, keepdims=True)
        return joined([outcome_of(one, seen[one.query_rows] @ seen[one.candidate_rows].T) for one in held])

    found = []
    for _ in range(trials):
        one, other = noisy_method().run, noisy_method().run
        found.append((compare_ndcg(one, other, 10).p, stats.ttest_rel(one.ndcg[:, 9], other.ndcg[:, 9])[1]))
    return np.array(found)
