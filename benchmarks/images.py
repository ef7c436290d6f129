"""Preparing a study's images, beside plain Pillow on every core."""

import io
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_image

from benchmarks.measure import Comparison, lower, median_seconds, time_command
from evalkit.files.images import find_images
from evalkit.studies.copier import Copier
from evalkit.studies.resizing import resize
from evalkit_analysis.base.progress import silent

SIDE = 640
POOL = 50


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> None:
    """Write a study of ``count`` links to one photograph, enlarged and given a sensor's grain."""
    pixels = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize(size), np.int16)
    pixels += np.random.default_rng(0).integers(-6, 7, (size[1], size[0], 1), dtype=np.int16)
    (folder / "images").mkdir(parents=True)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / "photo.jpg", quality=92)
    for at in range(count):
        (folder / "images" / f"{at}.jpg").hardlink_to(folder / "photo.jpg")
    rows = [f"{at - at % POOL},{at},{at % POOL}\n" for at in range(count) if at % POOL]
    (folder / "rankings.csv").write_text("query,item,rank\n" + "".join(rows))
    (folder / "experiments.yaml").write_text(
        "studies:\n  s: {task: similarity, images: images, rankings: rankings.csv, workers: 1,\n"
        f"      pool: {{nearest: {POOL - 1}, random: 0}}}}\n"
    )


def plain_pillow(path: Path) -> None:
    image = ImageOps.exif_transpose(Image.open(path))
    image.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    image.save(io.BytesIO(), "JPEG", quality=88, subsampling=0)


def beside_pillow(folder: Path) -> Comparison:
    index = find_images(folder / "images")
    items = list(index)[:POOL]
    ours = median_seconds(lambda: resize(Copier(index, size=SIDE), items, progress=silent), runs=1)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        paths = [folder / "images" / item for item in items]
        peer = median_seconds(lambda: list(threads.map(plain_pillow, paths)), runs=1)
    return lower(f"{POOL} photos of 12 megapixels, beside Pillow", ours, peer, target=2, unit="s")


def run(*, quick: bool) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        photos = Path(scratch, "photos")
        write_photos(photos, POOL, (800, 600) if quick else (4032, 3024))
        yield beside_pillow(photos)
        peaks = []
        for count in (50, 100) if quick else (300, 3000):
            folder = Path(scratch, str(count))
            write_photos(folder, count, (SIDE, 480))
            peaks.append({name: time_command(name, "s", folder=folder)[1] for name in ("check", "launch")})
        few, many = peaks
        for name in few:
            label = f"{name}: peak memory with ten times the images"
            yield lower(label, many[name], few[name], target=0.8, unit="MB")
