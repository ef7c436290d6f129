"""How many votes each design needs to name the better of two methods, and how often compare is wrong."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import sem
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, lower
from benchmarks.verdicts import head_to_head, ours, pooled, worlds
from evalkit_analysis.base.seeds import generator
from tests.support.paths import DATA

_POWER = 0.8
_STEP = 1.06
_MOST_FALSE = 0.015
_QUERIES = 1700
_STUDIES = 2000  # in each search for a size
# Each pooled design: its HITs a query, and the queries that its studies are drawn from.
_POOLED = {"the papers' design": (100, 510), "one HIT a query": (1, 850)}
_NULLS = {
    "uneven workers": {"tastes": 0.5},
    "shared images": {"images": 100},
    "identical results": {"alike": 0.98},
    "two re-rankers": {"rerank": True},
}


def run(*, quick: bool) -> Iterator[Comparison]:
    with threadpool_limits(1):
        simulated = worlds.simulated(_QUERIES, generator(0, "world"))
        yield from _against_pools("simulated", simulated, targets=(300, 8), quick=quick)
        if DATA.is_dir() and not quick:
            yield from _on_the_shoes()
        if DATA.is_dir():
            yield from _ours_against_all_pairs(quick=quick)
        studies = 5 if quick else 800
        for name, trouble in _NULLS.items():
            rng = generator(0, name)
            false = sum(head_to_head.cries_wolf(rng, **trouble) for _ in range(studies))
            yield lower(f"false verdicts, {name}", false / studies, _MOST_FALSE, note=f"{false} of {studies}")
        for alike in 0, 0.8:
            rng = generator(0, "criteria", str(alike))
            false = sum(ours.cries_wolf(rng, alike=alike) for _ in range(studies))
            name = f"false verdicts, ours on three criteria that correlate {alike}"
            yield lower(name, false / studies, _MOST_FALSE, note=f"{false} of {studies}")
        rng, studies = generator(0, "spoilt"), 2 if quick else 200
        coupled, by_rank = (
            sum(head_to_head.prefers_the_spoilt_list(rng, by_rank=by_rank) for _ in range(studies))
            for by_rank in (False, True)
        )
        note = f"{coupled} of {studies}, and {by_rank} by rank"
        yield lower("verdicts for a spoilt list", coupled / studies, _MOST_FALSE, note=note)


def _ours_against_all_pairs(*, quick: bool) -> Iterator[Comparison]:
    for methods, target, studies in ((6, 3, 200), (14, 8, 60))[: 1 if quick else 2]:
        answers, rng = ours.deblurring(methods), generator(0, "deblurring", methods)
        own, every = (
            np.array(
                [ours.votes_to_beat_all(answers, rng, ours=only) for _ in range(2 if quick else studies)]
            )
            for only in (True, False)
        )
        error = np.hypot(sem(own) / own.mean(), sem(every) / every.mean())
        yield lower(
            f"votes for ours to beat the rest of {methods} methods, deblurring, against all pairs",
            round(own.mean()),
            round(every.mean()),
            target=target,
            unit="votes",
            note=f"±{error:.0%}; medians {np.median(own):,.0f} and {np.median(every):,.0f}",
        )


def _on_the_shoes() -> Iterator[Comparison]:
    alexnet, dino, resnet = map(worlds.shoe_scores, (None, "facebook/dinov2-small", "microsoft/resnet-50"))
    yield from _against_pools("shoes", worlds.shoes(_QUERIES, alexnet, dino), targets=(1000, 8), quick=False)
    for name, base, new, target in (
        ("two networks", alexnet, dino, 1),
        ("a mix", alexnet, alexnet + dino / 4, 5),
        ("a re-ranker", resnet, worlds.reranked(resnet, dino), 5),
    ):
        world, rng = worlds.shoes(_QUERIES, base, new), generator(0, name)
        coupled, by_rank = (_votes_needed(world, rng, by_rank=by_rank) for by_rank in (False, True))
        yield lower(
            f"votes for 80% power, {name}, against by rank", coupled, by_rank, target=target, unit="votes"
        )


def _votes_needed(world: worlds.World, rng: np.random.Generator, *, by_rank=False, studies=_STUDIES) -> int:
    finds = partial(head_to_head.finds_winner, world, head_to_head.listed(world), by_rank=by_rank)
    return round(
        _size_needed(finds, rng, start=400, most=int(_QUERIES * head_to_head.VOTES_A_QUERY), studies=studies)
    )


def _against_pools(
    name: str, world: worlds.World, *, targets: tuple[int, int], quick: bool
) -> Iterator[Comparison]:
    rng = generator(0, name)
    compared = _votes_needed(world, rng, studies=5 if quick else _STUDIES)
    for (design, (hits_a_query, banked)), target in zip(_POOLED.items(), targets, strict=True):
        banked = 20 if quick else banked
        finds = partial(pooled.finds_winner, pooled.judged(world, banked, hits_a_query, rng))
        queries = _size_needed(finds, rng, start=60, most=banked, studies=5 if quick else _STUDIES)
        yield lower(
            f"votes for 80% power, {name}, against {design}",
            compared,
            round(queries * hits_a_query * pooled.PROCEDURE.pairs),
            target=target,
            unit="votes",
            note=f"{queries:.0f} queries",
        )


def _size_needed(
    finds: Callable[[int, np.random.Generator], bool],
    rng: np.random.Generator,
    *,
    start: int,
    most: int,
    studies: int,
) -> float:
    """Return the size at which 80% of studies find the winner.

    The size rises after each miss and falls a quarter as far after each find, so it settles where a fifth
    miss. This is the weighted up-down method of psychophysics. The first fifth of the studies is left out.
    """
    size, tried = float(start), []
    for _ in range(studies):
        tried.append(min(max(round(size), 2), most))
        size *= _STEP ** (-(1 - _POWER) / _POWER) if finds(tried[-1], rng) else _STEP
    return statistics.geometric_mean(tried[studies // 5 :])
