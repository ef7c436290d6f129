"""Embed a collection in batches, keeping finished work so that a second run does only the rest."""

import hashlib
import json
import secrets
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from evalkit.files.features import Features
from evalkit.files.ids import IMAGE_SUFFIXES
from evalkit.files.images import Location, find_images, in_parallel, open_image, read_bytes
from evalkit.files.table import TableSource, name_of
from evalkit.image_model import Network, load_network
from evalkit_analysis.base.atomic import replacing
from evalkit_analysis.base.csv_text import write_csv
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.output_files import check_destination, writing
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.stills.decoding import is_ordinary

DEFAULT_MODEL = "facebook/dinov2-small"
DEFAULT_CLASSIFIER = "microsoft/resnet-50"
FORMAT = 2
BATCH = 16
MAX_ASPECT = 20
_SAVE_SECONDS = 5
_DECODED_SIDE = 1024
_SUFFIXES = (".npz", ".csv", ".parquet", "")

_Rows = dict[str, NDArray[np.float32]]
"""Feature rows by the digest of the image's bytes."""


@dataclass(frozen=True)
class Embedded:
    """The features written, how many were new, why each broken image was left out, and notes on the rest."""

    features: Features
    computed: int
    broken: Mapping[str, str]
    notes: tuple[str, ...] = ()


def embed(
    images: TableSource,
    out: str | Path,
    *,
    model: str | Path | None = None,
    classemes: bool = False,
    float32: bool = False,
    legacy: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
    load: Callable[..., Network] = load_network,
) -> Embedded:
    """Write one row of features an image.

    Work is saved every few seconds, so an interrupted run carries on where it stopped. An .npz file also
    remembers each image's digest and the model: a later run computes only new or changed images.

    Parameters
    ----------
    images
        A folder, or a table of ``item`` and ``path`` or ``url``.
    out
        An .npz file of ``items`` and ``values``, or a .csv or .parquet table. Only earlier features
        are replaced, unless ``overwrite`` is set.
    model, classemes, float32, legacy
        Passed to ``load``; see `evalkit.image_model.load_network`. The model is `DEFAULT_MODEL` unless named,
        or `DEFAULT_CLASSIFIER` with ``classemes``.
    """
    out = Path(out)
    if out.is_dir() or out.suffix.lower() not in _SUFFIXES:
        raise EvalkitError(f"{out}: name a file that ends in .npz, .csv or .parquet.")
    named = name_of(images)
    if named.is_file() and named.suffix.lower() in IMAGE_SUFFIXES:
        raise EvalkitError(f"{named} is one photo. Name its folder, or a table of photos.")
    if out.resolve() == named.resolve():
        raise EvalkitError(f"{out} is the table of images. Name another file for the features.")
    overwrite = overwrite or bool(_stored(out, "recipe"))  # an .npz file shows by itself that it is ours
    check_destination(out, kind="features", overwrite=overwrite)
    index = find_images(images)
    model = model or (DEFAULT_CLASSIFIER if classemes else DEFAULT_MODEL)
    recipe = _recipe(model, classemes, float32, legacy)
    parts = out.with_name(f".{out.name}.parts")
    rows: _Rows = {}
    for earlier in (out, *sorted(parts.glob("[!.]*.npz"))):
        rows |= _read_rows(earlier, recipe)
    network = cache(partial(load, str(model), classemes=classemes, float32=float32, legacy=legacy))
    digests: dict[str, str] = {}
    broken: dict[str, str] = {}
    unsaved: _Rows = {}
    known, saved_at = len(rows), time.monotonic()
    progress("Embedding", 0, len(index))
    try:
        for batch in _opened(index, rows):
            broken |= {one.item: one.problem for one in batch if one.problem}
            digests |= {one.item: one.digest for one in batch if not one.problem}
            if fresh := {one.digest: one.picture for one in batch if one.picture}:
                unsaved |= zip(fresh, network()(list(fresh.values())), strict=True)
                rows |= unsaved
            if unsaved and time.monotonic() - saved_at > _SAVE_SECONDS:
                _save_part(parts, unsaved, recipe)
                unsaved, saved_at = {}, time.monotonic()
            progress("Embedding", len(digests) + len(broken), len(index))
    finally:
        if unsaved:
            _save_part(parts, unsaved, recipe)
    if not digests:
        raise EvalkitError(f"None of the images can be read. {next(iter(broken.values()))}")
    features = Features(np.array(list(digests)), np.stack([rows[digest] for digest in digests.values()]))
    if out.suffix.lower() == ".npz":
        _write_arrays(out, features, list(digests.values()), recipe)
    else:
        _write_table(out, features, overwrite=overwrite)
    shutil.rmtree(parts, ignore_errors=True)
    return Embedded(features, len(rows) - known, broken, index.notes)


def embed_like(photo: Path, features: Path) -> NDArray[np.float32] | None:
    """Embed one photo as a features file's rows were, or return None if `embed` did not make that file."""
    stored = _stored(features, "recipe")
    if not stored:
        return None
    data = read_bytes(photo)
    if (known := _read_rows(features, str(stored[0])).get(_digest(data))) is not None:
        return known
    recipe, picture = json.loads(str(stored[0])), _decode(photo, data)
    network = load_network(
        recipe["model"],
        classemes=recipe["classemes"],
        float32=recipe["float32"],
        legacy=recipe["format"] == 1,
    )
    return np.asarray(network([picture])[0])


def _digest(data: bytes) -> str:
    """Name an image's row. The first version decoded unusual images wrongly, so their names differ."""
    digest = hashlib.sha256(data)
    if not is_ordinary(data):
        digest.update(b"decoder 2")
    return digest.hexdigest()[:32]


def _recipe(model: str | Path, classemes: bool, float32: bool, legacy: bool) -> str:
    """Describe all that rows depend on besides the image. Weights in a folder may change under one name."""
    folder = Path(model)
    files = sorted(path for path in folder.glob("*") if path.suffix in (".safetensors", ".json"))
    same_in_both_formats = classemes or model == DEFAULT_MODEL
    return json.dumps(
        {
            "format": 1 if legacy or same_in_both_formats else FORMAT,
            "model": str(folder.resolve() if files else model),
            "files": [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files],
            "classemes": classemes,
            "float32": float32,
        }
    )


@dataclass(frozen=True)
class _Opened:
    item: str
    digest: str = ""
    picture: Image.Image | None = None
    problem: str = ""


def _decode(location: Location, data: bytes) -> Image.Image:
    picture = open_image(location, data=data, size=_DECODED_SIDE).picture
    if max(picture.size) > MAX_ASPECT * min(picture.size):  # scaling its short side up would take gigabytes
        raise EvalkitError(f"{location}: one side is over {MAX_ASPECT} times the other. Crop the image.")
    return picture


def _opened(index: Mapping[str, Location], rows: _Rows) -> Iterator[list[_Opened]]:
    """Yield batches, reading the next while one is used. Images that are in ``rows`` are not decoded."""

    def read(item: str) -> _Opened:
        try:
            data = read_bytes(index[item])
            digest = _digest(data)
            return _Opened(item, digest, None if digest in rows else _decode(index[item], data))
        except (EvalkitError, OSError) as error:
            return _Opened(item, problem=str(error))

    opened = in_parallel(read, index, ahead=BATCH)
    while batch := list(islice(opened, BATCH)):
        yield batch


def _stored(path: Path, *names: str) -> list[NDArray[np.generic]]:
    """Return arrays that `embed` stored, or nothing if the file is absent, damaged or someone else's."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, zipfile.BadZipFile):
        return []


def _read_rows(path: Path, recipe: str) -> _Rows:
    stored = _stored(path, "recipe", "digests", "values")
    return dict(zip(stored[1].tolist(), stored[2], strict=True)) if stored and stored[0] == recipe else {}


def _save_part(parts: Path, rows: _Rows, recipe: str) -> None:
    features = Features(np.array(list(rows)), np.stack(list(rows.values())))
    _write_arrays(parts / f"{secrets.token_hex(8)}.npz", features, list(rows), recipe)


def _write_arrays(path: Path, features: Features, digests: Sequence[str], recipe: str) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, items=features.items, values=features.values, digests=digests, recipe=recipe)


def _write_table(path: Path, features: Features, *, overwrite: bool) -> None:
    table = pd.DataFrame(features.values).add_prefix("f")
    table.insert(0, "item", features.items)
    with writing(path, kind="features", overwrite=overwrite) as scratch:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            write_csv(table, scratch)
