"""Time the whole report, figures included, at the paper's size, at ten times it, and in other shapes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, lower, time_command
from evalkit.files.bundle import write_bundle
from evalkit_analysis.settings import AnalysisSettings
from tests.support.evidence import planted, study_evidence


def _report(queries: int, workers: int) -> tuple[float, float]:
    """Return the seconds and peak megabytes of `evalkit analyze` on a simulated study."""
    names = [f"query {number}" for number in range(queries)]
    # One worker is excluded. The votes are not marked as simulated, which would save some picture sheets.
    evidence = study_evidence(
        queries=names, items=50, workers=workers + 1, pairs=100, facts={"simulated": False}
    )
    with tempfile.TemporaryDirectory() as folder:
        bundle = write_bundle(evidence, AnalysisSettings(), Path(folder, "bundle"))
        return time_command("analyze", "--bundle", bundle, "--out", Path(folder, "out"))


def _loose(*, queries: int, methods: int, **sizes: int) -> tuple[float, float]:
    """Return the same for a votes file, with a rankings file if there are methods."""
    votes, rankings, _ = planted(
        queries=[f"query {number}" for number in range(queries)],
        methods=[f"method {number}" for number in range(methods or 1)],
        **sizes,
    )
    with tempfile.TemporaryDirectory() as folder:
        votes.to_csv(Path(folder, "votes.csv"), index=False)
        rankings.to_csv(Path(folder, "rankings.csv"), index=False)
        ranked = ["--rankings", "rankings.csv"] if methods else []
        return time_command("analyze", "--votes", "votes.csv", *ranked, "--out", "out", folder=Path(folder))


def _shapes(*, quick: bool) -> Iterator[Comparison]:
    """Compare many methods, and many queries, with four times the usual; and one huge query with 30 s."""
    queries, workers, methods = (2, 5, 3) if quick else (12, 100, 20)
    paper = {"queries": queries, "items": 50, "workers": workers, "pairs": 100}
    usual, peak = _loose(methods=2, **paper)
    yield lower("votes file, 2 methods", usual, 10, unit="s", note=f"{peak:.0f} MB")
    shapes = {
        f"{methods} methods": (4 * usual, paper | {"methods": methods}),
        "2,000 queries of 200 votes": (
            4 * usual,
            {"queries": 2000, "items": 50, "workers": 10, "pairs": 20, "methods": 2},
        ),
        "one query of 50,000 items": (
            30,
            {"queries": 1, "items": 50_000, "workers": 100, "pairs": 5000, "methods": 0},
        ),
    }
    for name, (limit, sizes) in list(shapes.items())[: 1 if quick else None]:
        seconds, peak = _loose(**sizes)
        note = f"{seconds / usual:.1f}× the usual; {peak:.0f} MB"
        yield lower(f"votes file, {name}", seconds, limit, unit="s", note=note)


def run(*, quick: bool) -> Iterator[Comparison]:
    """Compare the report with its limits: ten seconds, and ten times the cost for ten times the votes."""
    queries, workers = (2, 5) if quick else (12, 100)
    wall, peak = _report(queries, workers)
    name = f"report, {queries * workers * 100:,} votes"
    yield lower(name, wall, 10, unit="s", note=f"{peak:.0f} MB")
    larger = {"workers": (queries, 10 * workers), "queries": (10 * queries, workers)}
    for more, sizes in list(larger.items())[: 1 if quick else 2]:
        big_wall, big_peak = _report(*sizes)
        yield lower(f"time, 10× the {more}", big_wall, 10 * wall, unit="s")
        yield lower(f"memory, 10× the {more}", big_peak, 10 * peak, unit="MB")
    yield from _shapes(quick=quick)
