"""Rank a ground truth's queries by features or models, as a study would have."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.embedding import check_models, embed
from evalkit.files.ids import IdIndex, refuse_misspelt
from evalkit.files.images import find_images
from evalkit.files.table import TableSource
from evalkit.studies.building import KEPT_RANKS, kept_rows
from evalkit.studies.settings import Study
from evalkit.studies.sources.cosine import rank_queries
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.progress import Progress


def with_targets(truth: pd.DataFrame, queries: pd.DataFrame | None) -> pd.DataFrame:
    """Return each ``query`` of a truth with its ``target``, which is its name unless the table has one."""
    asked = truth[["query"]].drop_duplicates().assign(target="", text="")
    if queries is not None:
        asked = asked[["query"]].merge(queries[["query", "target", "text"]], how="left").fillna("")
    if len(words := asked["query"][(asked["target"] == "") & (asked["text"] != "")]):
        raise EvalkitError(
            f"The queries {some(words)} have words and no target image to take the cosine to. "
            "Add a column 'target' to the queries table, or score --rankings."
        )
    return asked.assign(target=asked["target"].mask(asked["target"] == "", asked["query"]))


@contextmanager
def embedded(
    models: Mapping[str, str | Path], images: TableSource | None, notes: list[str], progress: Progress
) -> Iterator[dict[str, Path]]:
    """Yield a scratch file of features for each model."""
    check_models(models)
    with tempfile.TemporaryDirectory() as scratch:
        files = {method: Path(scratch, f"{at}.npz") for at, method in enumerate(models)}
        for method, model in models.items():
            assert images is not None
            broken = embed(images, files[method], model=model, progress=progress).broken
            notes.extend(f"Left out {problem}" for problem in broken.values())
        yield files


def cosine_rankings(
    truth: pd.DataFrame,
    queries: pd.DataFrame,
    features: Mapping[str, TableSource],
    images: TableSource | None,
    *,
    labels: str | Path | None,
    classes: Sequence[str] | None,
    ks: Sequence[int],
    notes: list[str],
) -> pd.DataFrame:
    """Return as much of each method's rankings as NDCG needs: the best items, and those that were judged."""
    if classes and len(classes) != 2:
        raise EvalkitError(f"classes: name two labels in a list, and not {classes!r}.")
    task = "swap" if labels else "similarity"
    study = Study.model_validate({"task": task, "images": "the images", "labels": labels, "classes": classes})
    judged, rows = truth.groupby("query")["item"].agg(list), []
    depth = max((KEPT_RANKS, *ks)) + 1  # the target takes a place, which the scoring frees
    ids = cache(IdIndex)  # most queries have the same candidates
    index = None if images is None else find_images(images)
    for ranked in rank_queries(study, features, queries, index, notes):
        items = tuple(ranked.items.tolist())
        found = set(map(ids(items).find, judged[ranked.name]))
        if None in found:
            refuse_misspelt(items, judged[ranked.name], source="the features", other="the truth")
        shown = np.flatnonzero(list(map(found.__contains__, items)))
        for method, scores in ranked.scores.items():
            rows += [(ranked.name, method, *row) for row in kept_rows(scores, ranked.items, shown, depth)]
    return pd.DataFrame(rows, columns=["query", "method", "item", "score"])
