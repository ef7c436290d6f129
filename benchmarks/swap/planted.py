"""Made-up images whose features and captions both follow a few hidden concepts."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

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
