"""How many votes adaptive pairs save, through the store's own assignment code."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, higher, lower, median_seconds
from benchmarks.sampling.cases import BUDGETS, REPLAYED, STEP, STOP_AT, replayed, simulated
from evalkit_analysis.statistics.pair_counts import win_matrix
from evalkit_hits.adaptive import choose_pairs
from tests.support.paths import DATA

QUERIES = 60
SPREADS = (1, 2)


def run(*, quick: bool) -> Iterator[Comparison]:
    yield from speeds()
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8), get_context("spawn")) as processes:
        seeds = range(1 if quick else QUERIES)
        yield from simulated_rows({s: list(processes.map(partial(simulated, s), seeds)) for s in SPREADS})
        for per_hit in (REPLAYED, 100) if DATA.is_dir() else ():
            targets = range(0, 3 if quick else 85, 2)
            yield from replayed_rows(per_hit, list(processes.map(partial(replayed, per_hit), targets)))


def simulated_rows(found) -> Iterator[Comparison]:
    for votes in (3000, BUDGETS["balanced"]):
        rows = [_saving(f"Spread {spread}", found[spread], "balanced", votes) for spread in SPREADS]
        yield from rows
        mean = float(np.mean([row.ratio for row in rows]))
        name = f"Mean saving against {votes:,} balanced votes"
        yield Comparison(name, votes / mean, votes, mean, 2.5, "votes", "the mean of the two ratios")
    for spread in SPREADS:
        yield _saving(f"Spread {spread}", found[spread], "ASAP", BUDGETS["ASAP"])
    for spread in SPREADS:
        expected, real, votes = np.mean([query["stop"] for query in found[spread]], axis=0)
        name = f"Spread {spread}, stopping at {STOP_AT}: real against expected NDCG"
        yield higher(name, real, expected, target=0.98, note=f"after {votes:,.0f} votes on average")
    queries = [query for spread in SPREADS for query in found[spread]]
    for design, votes in (key for key in queries[0] if isinstance(key, tuple)):
        shares = np.mean([query[design, votes] for query in queries], axis=0)
        for what, share in zip(("rank", "NDCG"), shares, strict=True):
            name = f"Coverage of {what} intervals, {votes:,} {design} votes"
            ratio = min(share / 0.93, 0.98 / max(share, 1e-9))
            yield Comparison(name, float(share), 0.95, float(ratio), 1, note="must be 0.93 to 0.98")


def replayed_rows(per_hit: int, found) -> Iterator[Comparison]:
    name = "Shoes, each judgment used once" if per_hit == REPLAYED else "Shoes, repeats get the same answer"
    for peer in ("balanced", "ASAP"):
        yield _saving(name, found, peer, REPLAYED)


def _saving(name: str, found, peer: str, votes: int) -> Comparison:
    """Find the adaptive votes at which the mean NDCG first reaches the peer's at ``votes``."""
    ours, theirs = (np.mean([query[design] for query in found], axis=0) for design in ("adaptive", peer))
    level, name = theirs[votes // STEP - 1], f"{name}, against {votes:,} {peer} votes"
    if ours.max() >= level:
        return lower(
            name, _votes_for(ours, level), votes, target=0, unit="votes", note=f"NDCG@10 {level:.3f}"
        )
    # Ours never gets there, so compare at the best that it does reach.
    needed, note = _votes_for(theirs, ours.max()), f"{level:.3f} not reached; compared at {ours.max():.3f}"
    return lower(name, _votes_for(ours, ours.max()), needed, target=0, unit="votes", note=note)


def _votes_for(curve, level: float) -> float:
    at = int(np.argmax(curve >= level))
    return STEP * (at + (np.interp(level, curve[at - 1 : at + 1], (0, 1)) if at else 1))


def speeds() -> Iterator[Comparison]:
    for size, limit in ((50, 5), (500, 500)):
        rng = np.random.default_rng(0)
        strength, left = rng.normal(size=size), rng.integers(size, size=40 * size)
        right = (left + rng.integers(1, size, len(left))) % size
        wins = win_matrix(
            left, right, 1.0 * (strength[left] - strength[right] > rng.logistic(size=len(left))), size
        )
        choose = partial(choose_pairs, wins, 0 * wins, wins, wins < 0, count=25, top=10, rng=rng)
        with threadpool_limits(1):
            taken = median_seconds(choose, runs=15) * 1e3
        yield lower(
            f"Choosing 25 pairs from a pool of {size}", taken, limit, unit="ms", note="against a limit"
        )
