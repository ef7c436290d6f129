"""Time the whole report, figures included, at the paper's size and at ten times its votes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, lower
from evalkit.files.bundle import write_bundle
from evalkit_analysis.settings import AnalysisSettings
from tests.report.kit import study_evidence

# Run from a small process of its own: on Linux a child's peak memory starts from its parent's.
_METER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def _report(queries: int, workers: int) -> tuple[float, float, float]:
    """Return the wall seconds, CPU seconds and peak megabytes of `evalkit analyze` on a simulated study."""
    names = [f"query {number}" for number in range(queries)]
    # One worker is excluded. The votes are not marked as simulated, which would save some picture sheets.
    evidence = study_evidence(
        queries=names, items=50, workers=workers + 1, pairs=100, facts={"simulated": False}
    )
    with tempfile.TemporaryDirectory() as folder:
        bundle = write_bundle(evidence, AnalysisSettings(), Path(folder, "bundle"))
        command = [
            sys.executable,
            "-m",
            "evalkit",
            "analyze",
            "--bundle",
            bundle,
            "--out",
            Path(folder, "out"),
        ]
        wall, cpu, peak = map(
            float, subprocess.check_output([sys.executable, "-c", _METER, *command]).split()
        )
    return wall, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3)


def run(*, quick: bool) -> Iterator[Comparison]:
    """Compare the report with its limits: ten seconds, and ten times the cost for ten times the votes."""
    queries, workers = (2, 5) if quick else (12, 100)
    wall, cpu, peak = _report(queries, workers)
    name = f"report, {queries * workers * 100:,} votes"
    yield lower(name, wall, 10, unit="s", note=f"{cpu:.1f} s of CPU, {peak:.0f} MB")
    larger = {"workers": (queries, 10 * workers), "queries": (10 * queries, workers)}
    for more, sizes in list(larger.items())[: 1 if quick else 2]:
        big_wall, big_cpu, big_peak = _report(*sizes)
        yield lower(f"time, 10× the {more}", big_wall, 10 * wall, unit="s", note=f"{big_cpu:.1f} s of CPU")
        yield lower(f"memory, 10× the {more}", big_peak, 10 * peak, unit="MB")
