"""From 1,500 real photos to every method's NDCG, and the text ground truth against human ratings."""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import Comparison, higher, lower, median_seconds
from benchmarks.swap.scale import against_linear_svc
from evalkit.embedding import DEFAULT_MODEL, embed
from evalkit.files.captions import read_captions
from evalkit.image_model import BATCH, load_network
from evalkit.swap.corpus import Corpus, load_corpus
from evalkit.swap.defaults import BASELINE, DEFAULT_METHOD
from evalkit.swap.evaluation import evaluate_swap
from evalkit.swap.ratings import correlate_ratings
from evalkit.swap.split import split_corpus
from tests.support.paths import DATA, ROOT

PHOTOS = DATA / "flickr-dog-man"
CAPTIONS = PHOTOS / "Flickr8k.token.txt"
KEPT = ROOT / ".peers" / "swap"
OTHER_PAIRS = {
    "one dog/several dogs": (r"\bdog\b", r"\bdogs\b"),
    "black dog/brown dog": (r"\bblack\b.*\bdog\b", r"\b(brown|tan)\b.*\bdog\b"),
}


def _embedded(name: str, *, classemes: bool, quick: bool, scratch: Path) -> Path:
    """Embed every photo, keeping the result for later runs; or, if quick, every tenth."""
    images, folder = PHOTOS / "images", KEPT
    if quick:
        some = sorted(images.iterdir())[::10]
        images, folder = scratch / "images.csv", KEPT / "quick"
        pd.DataFrame({"item": [path.name for path in some], "path": some}).to_csv(images, index=False)
    embed(images, folder / name, classemes=classemes)
    return folder / name


def _embedding_speed(count: int, scratch: Path) -> Comparison:
    import torch
    import transformers

    photos = sorted((PHOTOS / "images").iterdir())[:count]
    pd.DataFrame({"path": photos}).to_csv(scratch / "some.csv", index=False)
    network = load_network(DEFAULT_MODEL)
    prepare = transformers.AutoImageProcessor.from_pretrained(DEFAULT_MODEL)
    model = transformers.AutoModel.from_pretrained(DEFAULT_MODEL)
    made = {}

    def ours() -> None:
        (scratch / "some.npz").unlink(missing_ok=True)
        made["ours"] = embed(scratch / "some.csv", scratch / "some.npz", load=lambda *_, **__: network)

    @torch.inference_mode()
    def plain() -> None:
        batches = ([Image.open(path) for path in photos[at : at + BATCH]] for at in range(0, count, BATCH))
        tokens = torch.cat(
            [model(**prepare(batch, return_tensors="pt")).last_hidden_state for batch in batches]
        )
        made["plain"] = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)

    speeds = [count / median_seconds(work, runs=3) for work in (ours, plain)]
    least = torch.cosine_similarity(torch.from_numpy(made["ours"].features.values), made["plain"]).min()
    note = f"peer: a batched Transformers loop in float32; least cosine between their rows {least:.4f}"
    return higher("embedding", *speeds, target=0, unit="photos/s", note=note)


def _quality(corpus: Corpus, splits: int) -> pd.DataFrame:
    runs = [evaluate_swap(corpus, seed=seed) for seed in range(splits)]
    tables = [run.tables["summary"].assign(seconds=list(run.seconds.values())) for run in runs]
    means = pd.concat(tables).groupby("method", sort=False)
    return (
        means[["ndcg", "seconds", "random"]]
        .mean()
        .assign(least=means["ratio"].min(), most=means["ratio"].max())
    )


def _relabelled(pair: str, scratch: Path) -> Path:
    """Label photos by a word that at least two captions use, where under two use the other class's."""
    rows = [
        (item, name)
        for item, captions in read_captions(CAPTIONS).items()
        for name, words in zip(pair.split("/"), OTHER_PAIRS[pair], strict=True)
        if sum(bool(re.search(words, caption.lower())) for caption in captions) >= 2
    ]
    pd.DataFrame(rows, columns=["item", "label"]).to_csv(scratch / "labels.csv", index=False)
    return scratch / "labels.csv"


def run(*, quick: bool) -> Iterator[Comparison]:
    splits = 1 if quick else 5
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        start = time.perf_counter()
        features = _embedded("dinov2-small.npz", classemes=False, quick=quick, scratch=scratch)
        classemes = _embedded("resnet-50-classemes.npz", classemes=True, quick=quick, scratch=scratch)
        note = "both networks; later runs reuse .peers/swap"
        yield lower("photos to features", time.perf_counter() - start, 0, target=0, unit="s", note=note)
        yield _embedding_speed(BATCH if quick else 2 * BATCH, scratch)

        corpus = load_corpus(
            features=features, captions=CAPTIONS, labels=PHOTOS / "labels.csv", classemes=classemes
        )
        table = _quality(corpus, splits)
        cosine, ours = table.loc[[BASELINE, DEFAULT_METHOD], "ndcg"]
        yield higher("dog/man: random order", table["random"].iloc[0], cosine, target=0, unit="NDCG@10")
        for name, row in table.iterrows():
            target = 1.25 if name == DEFAULT_METHOD else 0
            note = (
                f"{row['seconds']:.1f} s a split; {row['least']:.2f} to {row['most']:.2f} × cosine by split"
            )
            yield higher(f"dog/man: {name}", row["ndcg"], cosine, target=target, unit="NDCG@10", note=note)
        best = table["ndcg"].drop(DEFAULT_METHOD)
        name = f"dog/man: {DEFAULT_METHOD} against the best other"
        yield higher(name, ours, best.max(), unit="NDCG@10", note=f"peer: {best.idxmax()}")

        for pair in () if quick else OTHER_PAIRS:
            other = load_corpus(features=features, captions=CAPTIONS, labels=_relabelled(pair, scratch))
            found = _quality(other, splits)["ndcg"]
            rest = found.drop(DEFAULT_METHOD)
            sizes = " + ".join(map(str, np.bincount(other.images.labels)))
            note = f"peer: cosine; {sizes} photos; best other: {rest.idxmax()}, {rest.max():.3f}"
            yield higher(
                f"{pair}: {DEFAULT_METHOD}",
                found[DEFAULT_METHOD],
                found[BASELINE],
                unit="NDCG@10",
                note=note,
            )

    train, test = split_corpus(corpus, seed=0)
    yield from against_linear_svc(
        "real photos", corpus.take(train), corpus.take(test), count=5 if quick else 60
    )
    rated = correlate_ratings(
        captions=DATA / "coco-captions" / "captions_val2017.json",
        ratings=DATA / "coco-similarity-ratings" / "sis_val2017_subset.csv",
    )
    note = f"Pearson {rated.pearson:.3f}; {rated.pairs:,} pairs"
    yield higher(
        "text similarity against human ratings", rated.spearman, 1, target=0, unit="Spearman", note=note
    )
