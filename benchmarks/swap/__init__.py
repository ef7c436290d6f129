"""Swap retrieval: quality on real photos, time and memory at the paper's size, and honest p-values."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.measure import Comparison
from benchmarks.swap import nulls, photos, scale


def run(*, quick: bool) -> Iterator[Comparison]:
    # A child's peak memory starts at its parent's, so `scale` must run before `photos` loads torch.
    for part in (scale, photos, nulls):
        for row in part.run(quick=quick):
            yield replace(row, target=0) if quick else row  # the targets are for the full sizes
