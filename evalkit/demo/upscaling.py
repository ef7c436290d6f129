"""A small restoration paper: five upscalers and an ablation, two metrics, and simulated eyes for them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageChops

from evalkit.files.images import in_parallel
from evalkit.simulation.crowd import Perceive
from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.csv_text import write_csv

_FACTOR = 4
_FILTERS = ("nearest", "bilinear", "bicubic", "lanczos")


def write_upscaled(folder: Path, categories: Mapping[Path, str]) -> None:
    """Shrink some pictures and enlarge them again.

    This writes ``references/``, ``outputs/`` and ``ablation/``, and the tables of queries and of metrics.
    """
    written = in_parallel(lambda path: _write_one(folder, Path(path)), map(str, categories))
    metrics = [row for rows in written for row in rows]
    queries = pd.DataFrame(
        {"query": [path.stem for path in categories], "category": list(categories.values())}
    )
    write_csv(queries, folder / "queries.csv")
    write_csv(
        pd.DataFrame(metrics, columns=["query", "method", "psnr", "edge_error"]).round(3),
        folder / "metrics.csv",
    )


def _write_one(folder: Path, path: Path) -> list[tuple[str, str, float, float]]:
    """Write one picture's outputs, and return their rows of metrics."""
    with Image.open(path) as original:
        small = original.reduce(_FACTOR)
    outputs = {
        f"outputs/{name}": small.resize(original.size, Image.Resampling[name.upper()]) for name in _FILTERS
    }
    outputs["outputs/projected"] = _back_projected(outputs["outputs/bicubic"], small, steps=8)
    outputs["ablation/one-step"] = _back_projected(outputs["outputs/bicubic"], small, steps=1)
    for place, picture in (outputs | {"references": original}).items():
        (folder / place).mkdir(parents=True, exist_ok=True)
        picture.save(folder / place / f"{path.stem}.png", compress_level=1)
    pairs = {Path(place).name: (_grey(picture), _grey(original)) for place, picture in outputs.items()}
    return [(path.stem, method, _psnr(*pair), _edge_error(*pair)) for method, pair in pairs.items()]


def _back_projected(large: Image.Image, small: Image.Image, *, steps: int) -> Image.Image:
    """Add back what shrinking the result would get wrong (Irani and Peleg, 1991)."""
    for _ in range(steps):
        error = ImageChops.subtract(small, large.reduce(_FACTOR), offset=128)
        large = ImageChops.add(large, error.resize(large.size, Image.Resampling.BICUBIC), offset=-128)
    return large


def _grey(picture: Image.Image) -> Floats:
    return np.asarray(picture.convert("L"), np.float32)


def _edges(pixels: Floats) -> Floats:
    return np.asarray(np.hypot(*np.gradient(pixels)))


def _psnr(output: Floats, reference: Floats) -> float:
    return float(10 * np.log10(255**2 / np.mean((output - reference) ** 2)))


def _edge_error(output: Floats, reference: Floats) -> float:
    return float(np.abs(_edges(output) - _edges(reference)).mean())


OPINIONS: dict[str, Callable[[Floats, Floats], float]] = {
    "sharpness": lambda output, _: 3 * np.log(np.mean(_edges(output) ** 2)),
    "naturalness": lambda output, reference: -30 * np.log(_edge_error(output, reference)),
    "fidelity": lambda output, reference: 1.2 * _psnr(output, reference),
}
"""How good a simulated person finds an output on each criterion, in log-odds, given the reference."""


def perceive(folder: Path) -> dict[str, Perceive]:
    """Return a simulated eye for each criterion."""

    @cache
    def pixels(item: str) -> Floats:
        with Image.open(next(folder.glob(f"*/{item}"), folder / item)) as picture:
            return _grey(picture)

    def look(criterion: str, target: str, text: str, items: Sequence[str]) -> np.ndarray:
        reference = pixels(f"references/{Path(target).name}")
        return np.array([OPINIONS[criterion](pixels(item), reference) for item in items])

    return {criterion: partial(look, criterion) for criterion in OPINIONS}
