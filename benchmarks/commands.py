"""Every command from a cold start, on a small study and on a large one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, lower
from benchmarks.site import write_study

STUDY = (
    "check",
    "plan s",
    "simulate s",
    "analyze s --simulated",
    "export s --simulated --out bundle",
    "import bundle/votes.csv --out imported.csv",
    "score --truth reports/s-simulated/tables/ground_truth.csv --rankings rankings.csv",
    "launch s",
    "status",
    "pause s",
    "resume s",
    "close s",
    "backup saved.db",
)


def timed(folder: Path, command: str) -> tuple[float, float]:
    """Return a command's seconds and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "evalkit", *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"evalkit {command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run(*, quick: bool) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield lower("--help", timed(folder, "--help")[0], 1, unit="s")
        sizes = []
        for workers in (2, 20) if quick else (100, 1000):
            study = write_study(
                folder / str(workers), items=300, targets=12, methods=2, side=256, workers=workers
            )
            sizes.append({command.split()[0]: timed(study.parent, command) for command in STUDY})
        small, large = sizes
        yield lower("status", small["status"][0], 1, unit="s")
        for name in small:
            yield lower(
                f"{name}: 120,000 votes, beside 1.2 million",
                small[name][0],
                large[name][0],
                target=0,
                unit="s",
            )
        if not quick:
            yield lower("demo", timed(folder, "demo --no-serve")[0], 60, unit="s")
