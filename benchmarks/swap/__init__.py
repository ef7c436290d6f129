"""Swap retrieval: quality on real photos, time and memory at the paper's size, and honest p-values."""

from collections.abc import Iterator

from benchmarks.measure import Comparison
from benchmarks.swap import nulls, photos, scale


def run(*, quick: bool) -> Iterator[Comparison]:
    yield from photos.run(quick=quick)
    yield from scale.run(quick=quick)
    yield from nulls.run(quick=quick)
