"""The leaderboard's intervals, and verdicts in studies that are looked at after every HIT."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from benchmarks.measure import Comparison, higher, lower
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.head_to_head.scores import standings
from evalkit_analysis.pooled.inference.measure import measure
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.corrections import benjamini_hochberg
from evalkit_analysis.statistics.looks import head_to_head_alpha_spent, pooled_alpha_spent
from evalkit_analysis.statistics.proportions import proportions
from evalkit_analysis.statistics.verdicts import LEVEL
from tests.support.head_to_head import Contest, all_pairs
from tests.support.simulated_studies import noisy, pair_study

_EQUAL, _APART = (0.0,) * 6, tuple(np.linspace(1, -1, 6))
_INTERVALS = {
    "6 equal methods, 60 queries, 30 workers": Contest(_EQUAL),
    "6 unequal methods, 60 queries, 30 workers": Contest(_APART),
    "6 equal methods, 5 queries, 30 workers": Contest(_EQUAL, queries=5),
    "6 unequal methods, 5 queries, 30 workers": Contest(_APART, queries=5),
    "6 equal methods, 60 queries, 5 workers": Contest(_EQUAL, hits=5),
    "6 unequal methods, 60 queries, 5 workers of 360 votes": Contest(_APART, hits=5, per_hit=360),
    "6 equal methods, 5 queries, 5 workers": Contest(_EQUAL, queries=5, hits=5),
    "2 equal methods, 5 queries, 30 workers": Contest(queries=5, per_hit=5),
    "2 unequal methods, 5 queries, 100 workers": Contest((1, -1), queries=5, per_hit=5, hits=100),
    "2 unequal methods, 60 queries, 5 workers": Contest((0.5, -0.5), hits=5),
}
_PLAN = 25
# Four HITs share 30 queries, and the next four get new ones, which makes looks as unlike as they can be.
_GROWING = Contest(queries=570, hits=3 * _PLAN, per_hit=30, repeats=4, by_query=0.7, by_worker=0.2)
_LOOKS = {
    "2 methods": _GROWING,
    "uneven workers": replace(_GROWING, uneven=True),
    "100 shared images": replace(_GROWING, images=100),
    "40% identical results": replace(_GROWING, identical=0.4),
    "all three": replace(_GROWING, uneven=True, images=100, identical=0.4),
    "4 methods, any of 6 pairs": replace(_GROWING, strengths=(0.0,) * 4),
}
_POOLED_PLAN = 5


def rows(share: float, spread=map) -> Iterator[Comparison]:
    """Yield every row, from this ``share`` of the published number of studies."""

    def repeat(study, name, studies):
        return np.array(list(spread(partial(_seeded, study, name), range(max(2, round(studies * share))))))

    for part in (_coverage_rows, _looking_rows, _pooled_rows):
        yield from part(repeat)


def _coverage_rows(repeat) -> Iterator[Comparison]:
    for name, contest in _INTERVALS.items():
        held = repeat(partial(_intervals, contest), name, 400 if len(contest.strengths) > 2 else 1000)
        scores, shares, these, ranks = held.mean(axis=0)
        for what, rate in (("scores", scores), ("shares", shares), ("scores on these queries", these)):
            label, note = f"coverage: {what}, {name}", f"n = {len(held):,}"
            limits = higher(label, rate, 0.93, note=note), lower(label, rate, 0.98, note=note)
            yield min(limits, key=lambda row: row.ratio)
        yield higher(f"coverage: all ranks at once, {name}", ranks, 0.93, note=f"n = {len(held):,}")


def _looking_rows(repeat) -> Iterator[Comparison]:
    for name, contest in _LOOKS.items():
        wrong = repeat(partial(_looks, contest), name, 1000 if contest.images else 2000)
        yield lower(f"false verdicts: every HIT, {name}", wrong.mean(), 0.015, note=f"n = {len(wrong):,}")
    for lead in (0.35, 0.48):
        contest = replace(_GROWING, strengths=(lead, 0.0), hits=_PLAN)
        found = repeat(partial(_power, contest), "power", 1000)
        once, guarded = found.mean(axis=0)
        note = f"{once:.3f} with one look, {guarded:.3f} guarded; n = {len(found):,}"
        yield lower(f"power lost to the guard, lead {lead}", once - guarded, 0.05, note=note)


def _pooled_rows(repeat) -> Iterator[Comparison]:
    wrong = repeat(_pooled_looks, "pooled", 120)
    for at, hypothesis in enumerate(("H2/H3", "retrieval", "H4")):
        for scope, tests in (("each query", wrong[:, at, :, 1:]), ("across queries", wrong[:, at, :, :1])):
            plain, guarded = tests.mean(axis=(0, 2))
            note = f"{plain:.3f} unguarded; n = {tests[:, 0].size:,}"
            yield lower(f"false verdicts: every HIT, pooled {hypothesis}, {scope}", guarded, 0.02, note=note)


def _seeded(study, name, seed):
    return study(generator(seed, name))


def _intervals(contest, rng):
    """Say how many intervals of one study hold: scores, shares, scores on these queries, and all ranks."""
    quality = contest.quality(rng)
    contests = contest.contests(rng, quality)
    found, pairs = standings(contests), all_pairs(contests)
    truth, fixed = contest.scores(), contest.scores(quality)
    shares = contest.shares()[
        tuple([int(name[1:]) for name in pairs[side]] for side in ("method", "baseline"))
    ]
    best, worst = 1 + (truth > truth[:, None]).sum(axis=1), (truth >= truth[:, None]).sum(axis=1)
    return (
        np.mean((found.like_them.low <= truth) & (truth <= found.like_them.high)),
        np.mean((pairs["low"] <= shares) & (shares <= pairs["high"])),
        np.mean((found.these.low <= fixed) & (fixed <= found.these.high)),
        np.all((found.like_them.rank_low <= best) & (worst <= found.like_them.rank_high)),
    )


def _looks(contest, rng):
    """Say whether any look at equal methods gives a verdict, up to three times the planned size."""
    whole, sizes = contest.contests(rng), np.arange(1, contest.hits + 1) / _PLAN
    pairs, alpha_spent = len(whole.pairs.first), np.vectorize(head_to_head_alpha_spent)(sizes)
    # No p is less than that of independent votes, so a look where that is far from a verdict needs no test.
    leads = (2 * whole.won - 1)[:, None] * (whole.pair[:, None] == np.arange(pairs))
    by_hit = leads.reshape(contest.hits, contest.per_hit, pairs)
    lead, decisive = by_hit.sum(axis=1).cumsum(axis=0), abs(by_hit).sum(axis=1).cumsum(axis=0)
    z = (abs(lead) / np.sqrt(np.maximum(decisive, 1))).max(axis=1)
    looks = np.flatnonzero(z > -0.9 * ndtri(LEVEL * alpha_spent / 2))
    if not len(looks):
        return False
    # The other looks are tested in one call, each as further pairs with their own copy of the votes.
    look, vote = np.nonzero(np.arange(len(leads)) < (looks[:, None] + 1) * contest.per_hit)
    factors = [factor.among(vote) for factor in whole.factors]
    _, found = proportions(look * pairs + whole.pair[vote], whole.won[vote], factors, size=len(looks) * pairs)
    p = found.p.reshape(-1, pairs) / alpha_spent[looks, None]
    return any(benjamini_hochberg(np.minimum(each, 1)).min() <= LEVEL for each in p if each.min() <= LEVEL)


def _power(contest, rng):
    found = all_pairs(contest.contests(rng), 1.0)
    return found["p_one_look"][0] <= LEVEL, found["p"][0] <= LEVEL


def _pooled_looks(rng):
    """Say whether any look passes the level: (hypothesis, unguarded or guarded, across and each query)."""
    hits, per_hit, settings = 3 * _POOLED_PLAN, 40, AnalysisSettings(rings=(16,))
    alpha_spent = np.array([[1, pooled_alpha_spent(done / _POOLED_PLAN)] for done in range(1, hits + 1)])
    wrong = []
    for methods, keys in (
        (noisy(a=np.inf), [("H2/H3", "a", ""), ("retrieval", "a", "")]),
        (noisy(a=1, b=1), [("H4", "b", "a")]),
    ):
        study = pair_study(rng, methods, queries=4, workers=hits, per_hit=per_hit, retrieved=16, random=4)
        turn, looks = np.arange(len(study.votes)) // per_hit % hits, []
        for done in range(hits):
            measured = measure(replace(study, votes=study.votes[turn <= done]), study.rankings, settings)
            looks.append(
                [
                    [measured.mean(key, 0).p, *(each.p.value[0] for _, each in measured.families[key[0]])]
                    for key in keys
                ]
            )
        wrong += list((np.array(looks)[:, :, None] / alpha_spent[:, None, :, None] <= LEVEL).any(axis=0))
    return wrong
