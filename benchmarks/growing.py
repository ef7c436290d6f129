"""How many votes a follow-up saves over running the study again, for 5 new items in a pool of 50."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, higher, lower
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.ndcg import gains, ndcg
from evalkit_analysis.simulated_crowd import draw_workers
from evalkit_analysis.statistics.fit import ranking_svm
from evalkit_analysis.statistics.pair_counts import win_matrix
from evalkit_hits.pools import draw_pool, nearest
from tests.support.growing import balanced_round, follow_up_round, wins_of
from tests.support.paths import DATA

OLD, SIZE, PAIRS = 50, 55, 100
QUERIES = 50
_STEPS = np.arange(1, 9) / 4  # the follow-up's size, as a multiple of its default


def run(*, quick: bool) -> Iterator[Comparison]:
    with threadpool_limits(1):
        for spread in (1, 2):
            found = [_simulated(spread, seed) for seed in range(2 if quick else QUERIES)]
            yield from _rows(f"Spread {spread}", found, 100)
        if DATA.is_dir():
            triplets = np.loadtxt(DATA / "shoes/deconflicted_triplets.csv", int, delimiter=",")
            for workers in (8, 20):
                found = [_shoes(triplets, target, workers) for target in range(2 if quick else 85)]
                yield from _rows("Shoes", found, workers)


def _simulated(spread: float, seed: int):
    """Two methods fill the pool from 1,000 items, and a third as good brings its best five unjudged ones."""
    rng = generator(seed, "growing", spread)
    strength = rng.normal(0, spread, 1000)
    scores = strength + rng.normal(0, spread, (3, 1000))
    pool = draw_pool(scores[:2], retrieved=40, random=10, rng=rng).members
    true = strength[list(dict.fromkeys([*pool, *nearest(scores[2], SIZE, rng)]))[:SIZE]]

    def new_crowd():
        crowd = draw_workers(200, rng)
        return lambda worker, left, right: crowd.choose_left(worker, true[left] - true[right], rng)

    return _qualities(true, new_crowd, 100, rng)


def _shoes(triplets, target: int, workers: int):
    """Answer from one target's recorded judgments. A pair that was never judged is a tie."""
    rng, rows = generator(0, "growing", target), triplets[triplets[:, 0] == target]
    pool = rng.choice(np.unique(rows[:, 1:]), SIZE, replace=False)
    wins = win_matrix(rows[:, 1], rows[:, 2], np.ones(len(rows)), 85)[np.ix_(pool, pool)]
    share = (np.sign(wins - wins.T) + 1) / 2
    return _qualities(ranking_svm(wins), lambda: lambda _, left, right: share[left, right], workers, rng)


def _qualities(true, new_crowd, workers: int, rng):
    """Return (1 + steps, 2): the NDCG@10 and the new items' rank error of a rerun, then of a follow-up."""
    first = balanced_round(OLD, new_crowd(), rng, workers=workers, pairs=PAIRS)
    rerun = balanced_round(SIZE, new_crowd(), rng, workers=workers, pairs=PAIRS)
    more = follow_up_round(first, OLD, SIZE, new_crowd(), rng, workers=2 * workers, pairs=PAIRS)
    joined = [np.vstack([first, more[more[:, 3] < step * workers]]) for step in _STEPS]
    scores = np.array([ranking_svm(wins_of(votes, SIZE)) for votes in (rerun, *joined)])
    error = np.abs(rankdata(scores, axis=1) - rankdata(true))[:, OLD:].mean(axis=1)
    return np.column_stack([ndcg(np.tile(gains(true), (len(scores), 1)), scores, [10])[:, 0], error])


def _rows(name: str, found, workers: int) -> Iterator[Comparison]:
    rerun, (again, *grown) = workers * PAIRS, np.mean(found, axis=0)
    votes, grown = _STEPS * rerun * (SIZE - OLD) / OLD, np.array(grown)
    name = f"{name}, against {rerun:,} votes"
    for at, (measure, sign) in enumerate((("NDCG@10", 1), ("rank error of the new items", -1))):
        reached = sign * grown[:, at] >= sign * again[at]
        label, note = f"{name}: votes for the same {measure}", f"the rerun has {again[at]:.3f}"
        if reached.any():
            yield lower(label, votes[reached.argmax()], rerun, target=5, unit="votes", note=note)
        else:
            note += f"; not reached, {grown[-1, at]:.3f} after {votes[-1]:,.0f}"
            yield Comparison(label, float(votes[-1]), rerun, 0.0, 5, "votes", note)
    default = grown[_STEPS == 1][0]
    error = (
        np.std(np.array(found)[:, 1:, 0][:, _STEPS == 1][:, 0] - np.array(found)[:, 0, 0]) / len(found) ** 0.5
    )
    note = f"± {error:.3f}; rank error {default[1]:.2f} against {again[1]:.2f}"
    yield higher(f"{name}: NDCG@10 at the default tenth", default[0], again[0], target=0, note=note)
