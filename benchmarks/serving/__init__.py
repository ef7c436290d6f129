"""The server beside its peers, under a rush, with a large database and over a slow link."""

from collections.abc import Iterator

from benchmarks.measure import Comparison
from benchmarks.serving import scale, throughput


def run(*, quick: bool) -> Iterator[Comparison]:
    for part in throughput.run, scale.rush, scale.stored, scale.slow_link:
        yield from part(quick=quick)
