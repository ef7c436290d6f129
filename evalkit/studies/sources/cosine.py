"""A study's queries ranked by the cosine of image features."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.files.features import Features, read_features, unit_rows
from evalkit.files.ids import refuse_misspelt
from evalkit.files.images import ImageIndex
from evalkit.files.table import TableSource, name_of
from evalkit.studies.settings import Study
from evalkit.studies.sources.candidates import asked_queries, other_class
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.seeds import generator
from evalkit_hits.ranked import RankedQuery


def rank_queries(
    study: Study,
    sources: Mapping[str, TableSource],
    queries: pd.DataFrame | None,
    images: ImageIndex | None,
    notes: list[str],
) -> Iterator[RankedQuery]:
    """Yield the queries of the table or, without one, those of random targets. Each source is a method.

    Without ``images``, the first source's items stand for them.
    """
    files = {method: name_of(source) for method, source in sources.items()}
    features = {method: read_features(source) for method, source in sources.items()}
    if images is None:
        images = ImageIndex({item: item for item in next(iter(features.values())).items.tolist()})
    items, vectors = _shared_rows(study, files, features, images, notes)
    del features  # only the unit vectors are needed from here on
    row = {images.full_name(item): at for at, item in enumerate(items.tolist())}
    eligible = other_class(study, items.tolist(), images)
    shuffled = generator(study.seed, "targets").permutation(np.sort(items)).tolist()
    usable = (item for item in shuffled if eligible is None or eligible(item).any())
    names = sorted(islice(usable, study.targets)) if queries is None else []
    for name, target, text in asked_queries(queries, names, in_words=False):
        if images.full_name(target) not in row:
            raise EvalkitError(
                f"{some(files.values())}: the target {target!r} has no features. "
                "Add its row, or drop the query."
            )
        at = row[images.full_name(target)]
        cosines = {method: rows @ rows[at] for method, rows in vectors.items()}
        ranked = RankedQuery(name, target, text, items, cosines)
        yield ranked.among(eligible(target)) if eligible else ranked


def _shared_rows(
    study: Study,
    files: Mapping[str, Path],
    features: Mapping[str, Features],
    images: ImageIndex,
    notes: list[str],
) -> tuple[NDArray[np.str_], dict[str, NDArray[np.float32]]]:
    """Return the items that every file has, as the first spells them, and each method's unit vectors.

    A method that could retrieve images which another never saw would have an unfair start.
    """
    row_of: dict[str, dict[str, int]] = {}
    for method, path in files.items():
        items = features[method].items.tolist()
        refuse_misspelt(items, images, source=str(path), other=str(study.images))
        row_of[method] = {images.full_name(item): at for at, item in enumerate(items)}
    first = next(iter(files))
    shared = [name for name in row_of[first] if all(name in rows for rows in row_of.values())]
    if not shared:
        raise EvalkitError(f"{some(files.values())} have no image in common. Give their rows the same ids.")
    anywhere = set().union(*row_of.values())
    for method, path in files.items():
        if lacking := sorted(anywhere.difference(row_of[method])):
            notes.append(f"These images are left out, as {path} has no features for them: {some(lacking)}.")
    kept = {method: [rows[name] for name in shared] for method, rows in row_of.items()}
    vectors = {method: unit_rows(features[method].values[rows]) for method, rows in kept.items()}
    return features[first].items[kept[first]], vectors
