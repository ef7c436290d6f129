"""A study's queries from the images that methods made: a folder a method, with matching file names."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from evalkit.files.ids import IdIndex, plain, without_suffix
from evalkit.files.images import ImageIndex, Location, find_images, in_parallel, open_whole
from evalkit.studies.settings import Study, named
from evalkit.studies.sources.treatment import Differences
from evalkit_analysis.base.decoding import Treatment
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.progress import Progress
from evalkit_hits.ranked import RankedQuery

REFERENCE = "reference"
"""An output's id is its method and file name, as in ``ours/cat.png``. A reference's starts with this."""

_Files = dict[str, str]
"""One folder's ids, by file name less its suffix."""


class _Asked(NamedTuple):
    name: str
    stem: str
    target: str
    text: str


class _Pixels(NamedTuple):
    size: tuple[int, int] | None
    digest: str


def find_outputs(study: Study) -> ImageIndex:
    """List every output and reference, and any `images` that the study has for practice and gold pairs."""
    found = {f"{name}/": find_images(folder) for name, folder in _folders(study).items()}
    if study.references:
        found[f"{REFERENCE}/"] = find_images(study.references)
    if study.images:
        found = {"": find_images(study.images)} | found
    locations: dict[str, Location] = {
        prefix + name: location for prefix, index in found.items() for name, location in index.items()
    }
    return ImageIndex(locations, [note for index in found.values() for note in index.notes])


def _folders(study: Study) -> dict[str, Path]:
    """Return each method's folder. A single folder holds them all, and may hold the references too."""
    given = study.outputs or ()
    if isinstance(given, tuple) and len(given) == 1:
        taken = {path.resolve() for path in (study.references, study.images) if path}
        inside = [path for path in sorted(given[0].glob("[!.]*")) if path.is_dir()]
        if len(inside) < 2:
            raise EvalkitError(
                f"{given[0]}: this needs a folder for each of two or more methods, as in "
                f"{given[0].name}/ours/cat.png. Move the outputs there, or list the methods' folders."
            )
        given = tuple(path for path in inside if path.resolve() not in taken)
    folders = named(given, "outputs", lambda path: path.resolve().name)
    if study.references and REFERENCE in folders:
        raise EvalkitError(f"outputs: {REFERENCE!r} is kept for the references. Rename that method.")
    if slashed := [name for name in folders if "/" in name]:
        raise EvalkitError(f"outputs: a method's name cannot hold a slash. Rename {some(slashed)}.")
    return folders


def rank_queries(
    study: Study, queries: pd.DataFrame | None, images: ImageIndex, progress: Progress, notes: list[str]
) -> Iterator[RankedQuery]:
    """Yield each query, in which each method lists its one output. Outputs of equal pixels are one item."""
    folders = _folders(study)
    files = {method: _files(images, method, folder) for method, folder in folders.items()}
    references = _files(images, REFERENCE, study.references) if study.references else {}
    stems = sorted(set().union(*files.values()))
    asked = list(_asked(queries, stems, references))
    _refuse_gaps(study, asked, files)
    if spare := sorted(set(stems).difference(query.stem for query in asked)):
        notes.append(f"These outputs are left out, as {study.queries} does not list them: {some(spare)}.")
    if spare := sorted(set(references.values()).difference(query.target for query in asked)):
        notes.append(f"These references match no query, and are left out: {some(spare)}.")

    outputs = (own[query.stem] for query in asked for own in files.values())
    seen = in_parallel(lambda item: _look_at(images[item]), outputs)
    differences = Differences()
    for done, query in enumerate(asked, 1):
        pixels, treatments = {}, {}
        for method in files:
            pixels[method], treatments[method] = next(seen)
        item_of: dict[_Pixels, str] = {}
        for method, own in files.items():
            item_of.setdefault(pixels[method], own[query.stem])
        items = np.array(list(item_of.values()), object)
        scores = {method: np.where(items == item_of[pixels[method]], 1.0, np.nan) for method in files}
        if len(items) > 1 and all(each.size for each in item_of):
            differences.add(query.name, treatments, {method: each.size for method, each in pixels.items()})
        progress("Comparing outputs", done, len(asked))
        yield RankedQuery(query.name, query.target, query.text, items, scores)
    notes += differences.notes()


def _files(images: ImageIndex, prefix: str, folder: Path) -> _Files:
    found = defaultdict(list)
    for item in images:
        if item.startswith(f"{prefix}/"):
            found[plain(without_suffix(item.removeprefix(f"{prefix}/")))].append(item)
    if twins := [" and ".join(items) for items in found.values() if len(items) > 1]:
        raise EvalkitError(
            f"{folder}: {some(twins)} differ only in their suffix. Keep one file of each name."
        )
    return {stem: items[0] for stem, items in found.items()}


def _asked(queries: pd.DataFrame | None, stems: list[str], references: _Files) -> Iterator[_Asked]:
    """Yield the table's queries, or else one for each file name. A ``target`` names another reference."""
    rows = [(stem, "", "") for stem in stems]
    if queries is not None:
        rows = list(queries[["query", "target", "text"]].itertuples(index=False, name=None))
    among_outputs, among_references = IdIndex(stems), IdIndex(references)
    for name, target, text in rows:
        stem = among_outputs.find(name) or name
        reference = references.get((among_references.find(target) if target else stem) or "", "")
        yield _Asked(name, stem, reference or target, text)


def _refuse_gaps(study: Study, asked: list[_Asked], files: Mapping[str, _Files]) -> None:
    """Name what each folder lacks, beside its files that match nothing, which are often the same ones."""
    wanted, faults = dict.fromkeys(query.stem for query in asked), []
    for method, own in files.items():
        if missing := [stem for stem in wanted if stem not in own]:
            others = set().union(*(theirs for name, theirs in files.items() if name != method))
            unmatched = [item for stem, item in own.items() if stem not in others]
            alone = f", and no other method has {some(unmatched)}" if unmatched else ""
            faults.append(f"{method} has no output for {some(missing)}{alone}")
    if study.references and (missing := [query.name for query in asked if not query.target]):
        faults.append(f"{study.references} has no reference for {some(missing)}")
    if faults:
        fix = "Add or rename those files, or list only the queries to ask in a `queries` table."
        raise EvalkitError("\n    ".join(["outputs: the folders' file names do not match.", *faults, fix]))


def _look_at(location: Location) -> tuple[_Pixels, Treatment]:
    try:
        decoded = open_whole(location)
    except EvalkitError as error:  # it equals no other, and is reported with all images that cannot be shown
        return _Pixels(None, str(error)), {}
    digest = hashlib.sha256(decoded.picture.tobytes()).hexdigest()
    return _Pixels(decoded.picture.size, digest), decoded.treatment
