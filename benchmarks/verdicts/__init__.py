"""How many votes each design needs to name the better of two methods, and how often compare is wrong."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import sem
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, lower
from benchmarks.verdicts import head_to_head, ours, savings, worlds
from evalkit_analysis.base.seeds import generator
from tests.support.paths import DATA

_MOST_FALSE = 0.015
_NULLS = {
    "uneven workers": {"tastes": 0.5},
    "shared images": {"images": 100},
    "identical results": {"alike": 0.98},
    "two re-rankers": {"rerank": True},
}


def run(*, quick: bool) -> Iterator[Comparison]:
    with threadpool_limits(1):
        yield from savings.against_pools("simulated", worlds.simulated, (300, 8), quick=quick)
        if DATA.is_dir() and not quick:
            yield from _on_the_shoes()
        if DATA.is_dir():
            yield from _ours_against_all_pairs(ours.deblurring, quick=quick)
        yield from _ours_against_all_pairs(ours.evenly_spaced, quick=quick)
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


def _ours_against_all_pairs(world: Callable[[int], list], *, quick: bool) -> Iterator[Comparison]:
    for methods, target, studies in ((6, 3, 200), (14, 8, 60))[: 1 if quick else 2]:
        answers, rng = world(methods), generator(0, world.__name__, methods)
        own, every = (
            np.array(
                [ours.votes_to_beat_all(answers, rng, ours=only) for _ in range(2 if quick else studies)]
            )
            for only in (True, False)
        )
        error = np.hypot(sem(own) / own.mean(), sem(every) / every.mean())
        yield lower(
            f"votes for ours to beat the rest of {methods} methods, {world.__name__}, against all pairs",
            round(own.mean()),
            round(every.mean()),
            target=target,
            unit="votes",
            note=f"±{error:.0%}; medians {np.median(own):,.0f} and {np.median(every):,.0f}",
        )


def _on_the_shoes() -> Iterator[Comparison]:
    alexnet, dino, resnet = map(worlds.shoe_scores, (None, "facebook/dinov2-small", "microsoft/resnet-50"))
    two_networks = worlds.shoes(alexnet, dino)
    yield from savings.against_pools("shoes", lambda rng: two_networks, (1000, 8), quick=False)
    for name, world, target in (
        ("two networks", two_networks, 1),
        ("a mix", worlds.shoes(alexnet, alexnet + dino / 4), 5),
        ("a re-ranker", worlds.shoes(resnet, worlds.reranked(resnet, dino)), 5),
    ):
        rng = generator(0, name)
        coupled, by_rank = (savings.votes_needed(world, rng, by_rank=by_rank) for by_rank in (False, True))
        yield lower(
            f"votes for 80% power, {name}, against by rank", coupled, by_rank, target=target, unit="votes"
        )
