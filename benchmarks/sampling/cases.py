"""One query under each design, with simulated voters or with recorded judgments."""

from functools import cache
from unittest import mock

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from benchmarks.sampling.asap import Asap
from benchmarks.sampling.collecting import SIZE, collect, first
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.ndcg import gains, ndcg
from evalkit_analysis.pooled.truth.crowd_ranking import rank_by_votes
from evalkit_analysis.pooled.truth.jackknife import grouped
from evalkit_analysis.pooled.truth.resample import half_width
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.simulated_crowd import draw_workers
from evalkit_analysis.statistics.fit import fit, ranking_svm
from evalkit_analysis.statistics.models import svm_model
from evalkit_analysis.statistics.pair_counts import pairs_of_matrix, win_matrix
from evalkit_hits.adaptive import expected_ndcg
from tests.support.paths import DATA

STEP = 100
STOP_AT = 0.97
BUDGETS = {"balanced": 10_000, "adaptive": 2500, "ASAP": 2000}
REPLAYED = 600
_NOISES = (0.3, 1, 3)


def simulated(spread: float, seed: int) -> dict:
    """Return each design's NDCG@10 after every `STEP` votes, and how its intervals and stopping held."""
    rng = generator(seed, "sampling", spread)
    strength, crowd = rng.normal(0, spread, SIZE), draw_workers(100, rng)

    def answer(worker, left, right):
        return crowd.choose_left(worker, strength[left] - strength[right], rng)

    with threadpool_limits(1):
        votes = {name: _under(name, answer, budget, seed) for name, budget in BUDGETS.items()}
        found = {name: _curve(tally, strength) for name, tally in votes.items()}
        for at, real in enumerate(found["adaptive"], 1):
            expected = expected_ndcg(
                first(votes["adaptive"], at * STEP).pairs.wins(), top=10, cutoff=30, rng=rng
            )
            found["stop"] = (expected, real, at * STEP)
            if expected >= STOP_AT:
                break
        methods = strength + rng.normal(size=(len(_NOISES), SIZE)) * spread * np.c_[list(_NOISES)]
        for name, count in (("balanced", 10_000), ("adaptive", 2500), ("adaptive", 1000)):
            found[name, count] = _coverage(first(votes[name], count), strength, methods, name == "adaptive")
    return found


def replayed(per_hit: int, target: int) -> dict:
    """Answer from the shoe judgments of one target. A pair that was never judged is a tie."""
    rows = _shoes()[_shoes()[:, 0] == target]
    pool = generator(0, "pool", target).choice(np.unique(rows[:, 1:]), SIZE, replace=False)
    wins = win_matrix(rows[:, 1], rows[:, 2], np.ones(len(rows)), 85)[np.ix_(pool, pool)]
    share = (np.sign(wins - wins.T) + 1) / 2
    with threadpool_limits(1):
        votes = {n: _under(n, lambda _, i, j: share[i, j], REPLAYED, target, per_hit) for n in BUDGETS}
        return {name: _curve(tally, ranking_svm(wins)) for name, tally in votes.items()}


@cache
def _shoes():
    return np.loadtxt(DATA / "shoes/deconflicted_triplets.csv", int, delimiter=",")


def _under(design, answer, votes, seed, per_hit=100):
    if design != "ASAP":
        return collect(answer, votes, adaptive=design == "adaptive", seed=seed, per_hit=per_hit)
    with mock.patch("evalkit_hits.adaptive.choose_pairs", Asap(SIZE)):
        return collect(answer, votes, adaptive=True, seed=seed, per_hit=per_hit)


def _curve(tally, truth):
    counts, together = range(STEP, len(tally.left) + 1, STEP), np.zeros(SIZE, int)
    scores = [
        fit(pairs_of_matrix(first(tally, n).pairs.wins()), svm_model(SIZE, 1), together) for n in counts
    ]
    return ndcg(np.tile(gains(truth), (len(scores), 1)), scores, [10])[:, 0]


def _coverage(tally, strength, methods, adaptive):
    """Return the share of rank intervals, and of the methods' NDCG intervals, that hold the planted value."""
    found = rank_by_votes(
        "q", tally, AnalysisSettings(), features=None, adaptive=adaptive, jackknife=grouped(tally, {})
    )
    ranks = rankdata(-strength)
    held = (found.columns["rank_low"] <= ranks) & (ranks <= found.columns["rank_high"])
    every = np.vstack([gains(strength), found.gain, gains(found.fits)])
    scores = np.array([ndcg(every, np.broadcast_to(method, every.shape), [10])[:, 0] for method in methods])
    real, estimate, resampled = scores[:, 0], scores[:, 1], scores[:, 2:].T
    return held.mean(), (np.abs(real - estimate) <= half_width(resampled, estimate)).mean()
