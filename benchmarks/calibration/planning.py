"""The planner's predicted power beside what full simulated studies of the same design then show."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, lower
from evalkit import plan_study
from evalkit_analysis.base.progress import silent
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.measure import measure
from evalkit_analysis.pooled.inference.tables import family_table, no_effect
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.verdicts import LEVEL, benjamini_hochberg
from tests.support.head_to_head import all_pairs, coded
from tests.support.planned_studies import blank_study, dealt_contests, preferred, voted, write_study

_ALIKE = {"base": 0.5, "new": 0.5}
# Each design with the methods' agreement, chosen so that most powers lie well between 0 and 1, then its
# number of studies, and how many of those also have their queries tested one by one.
DESIGNS = {
    "one method, 6 queries × 10 workers": ({"queries": 6, "workers": 10}, {"only": 0.45}, 800, 200),
    "two methods, 6 queries × 20 workers": (
        {"queries": 6, "workers": 20, "methods": _ALIKE},
        {"base": 0.35, "new": 0.7},
        600,
        150,
    ),
    "adaptive, 5 queries × 6 workers": (
        {"queries": 5, "workers": 6, "adaptive": True},
        {"only": 0.6},
        300,
        200,
    ),
}
# Each task's lead in log-odds, and its (queries, HITs). The last is the study as written.
MEETINGS = {
    "search": (0.7, [(12, 20), (32, 10), (32, 35)]),
    "compare": (0.4, [(50, 35), (200, 10), (400, 20)]),
}
_MEETING_STUDIES = 1000


def rows(*, quick: bool, spread=map) -> Iterator[Comparison]:
    for name, (_, _, studies, _) in DESIGNS.items():
        yield from design_rows(name, pooled_studies(name, range(2 if quick else studies), spread))
    for task in MEETINGS:
        yield from meeting_rows(task, meeting_powers(task, 2 if quick else _MEETING_STUDIES, spread))


def _stacked(tables: Sequence[pd.DataFrame], *columns: str) -> pd.DataFrame:
    """Join runs of a study into one large pilot, as a small pilot's own error would swamp the planner's."""
    renamed = (
        table.assign(**{name: table[name] + f"/{at}" for name in columns}) for at, table in enumerate(tables)
    )
    return pd.concat(renamed, ignore_index=True)


def _large_pilot(blank: Evidence, agreement) -> Evidence:
    runs = [voted(blank, agreement, 20, generator(run, "pilot"), mirror=10_000 + run) for run in range(100)]
    votes = _stacked([run.votes for run in runs], "query", "worker")
    return Evidence(
        votes, *(_stacked([table] * len(runs), "query") for table in (blank.rankings, blank.pools))
    )


def pooled_studies(name: str, seeds: range, spread=map) -> list[dict]:
    design, agreement, _, tested = DESIGNS[name]
    with tempfile.TemporaryDirectory() as folder:
        blank = blank_study(write_study(Path(folder), quality=False, **design))
    return list(spread(partial(_one_study, blank, agreement, design["workers"], tested), seeds))


def _one_study(blank: Evidence, agreement, workers: int, tested: int, seed: int) -> dict:
    """Return, by (scope, hypothesis, method), how often each ring got a verdict in favour."""
    settings, found = AnalysisSettings(seed=seed), {}
    with threadpool_limits(1):
        evidence = voted(blank, agreement, workers, generator(seed, "planned"), mirror=seed)
        measured = measure(evidence, evidence.rankings, settings)
        for hypothesis in ("H2/H3", "retrieval", "H4"):
            means = {
                key[1]: [measured.mean(key, ring) for ring in range(len(settings.rings))]
                for key in measured.effects
                if key[0] == hypothesis
            }
            adjusted = np.array(
                [benjamini_hochberg([mean.p for mean in ring]) for ring in zip(*means.values(), strict=True)]
            )
            for at, (method, rings) in enumerate(means.items()):
                ahead = np.array([mean.effect for mean in rings]) > no_effect(hypothesis)
                found["overall", hypothesis, method] = (adjusted[:, at] <= LEVEL) & ahead
            if seed < tested:
                table, _ = family_table(hypothesis, measured.families[hypothesis], silent)
                for method, verdicts in table.groupby("method")["verdict"]:
                    wins = verdicts.isin(["consistent", "better"]).to_numpy()
                    found["each", hypothesis, method] = wins.reshape(-1, len(settings.rings)).mean(axis=0)
    return found


def design_rows(name: str, shown: Sequence[dict]) -> Iterator[Comparison]:
    """Compare every hypothesis, method and ring of one design. A row shows the widest gap, in points."""
    design, agreement, _, _ = DESIGNS[name]
    with tempfile.TemporaryDirectory() as folder:
        file = write_study(Path(folder), quality=False, **design)
        blank = blank_study(file)
        assumed = dict(zip(("agreement", "baseline_agreement"), reversed(agreement.values()), strict=False))
        plans = {"assumed effect": plan_study("s", file=file, **assumed)}
        if not blank.study.adaptive:
            plans["from a pilot"] = plan_study("s", file=file, pilot=_large_pilot(blank, agreement))
    for source, plan in plans.items():
        power = plan.power[
            (plan.power["queries"] == design["queries"]) & (plan.power["workers"] == design["workers"])
        ]
        for scope, words in (("each", "each query"), ("overall", "across queries")):
            gaps = []
            for key, rings in power.groupby(["hypothesis", "method"]):
                actual = np.mean([study[scope, *key] for study in shown if (scope, *key) in study], axis=0)
                gaps += [
                    (abs(said - seen), said, seen, key[0], top)
                    for said, seen, top in zip(rings[scope], actual, rings["top"], strict=True)
                ]
            gap, said, seen, hypothesis, top = max(gaps)
            note = f"mean gap {100 * np.mean([row[0] for row in gaps]):.1f}; "
            note += f"{hypothesis} top {top}: planned {said:.3f}, shown {seen:.3f}"
            yield lower(f"plan, {words}: {name}, {source}", 100 * gap, 5, unit="points", note=note)


def _meeting_study(folder: str, task: str) -> Path:
    queries, hits = MEETINGS[task][1][-1]
    return write_study(Path(folder), task=task, methods=_ALIKE, items=400, queries=queries, workers=hits)


def _is_better(dealt: pd.DataFrame, lead: float, seed: int) -> bool:
    contests = coded(preferred(dealt, lead, generator(seed, "planned")))
    return all_pairs(contests, 1.0)["verdict"][0] == "better"


def meeting_powers(task: str, studies: int, spread=map) -> list[float]:
    """Run a head-to-head study at each size, dealt by the product and guarded as at its planned size."""
    lead, sizes = MEETINGS[task]
    with tempfile.TemporaryDirectory() as folder:
        file = _meeting_study(folder, task)
        deals = [dealt_contests(file, *size) for size in sizes]
    return [np.mean(list(spread(partial(_is_better, dealt, lead), range(studies)))) for dealt in deals]


def meeting_rows(task: str, shown: Sequence[float]) -> Iterator[Comparison]:
    """Plan a head-to-head study from a large pilot, and compare its power at each size."""
    lead, sizes = MEETINGS[task]
    with tempfile.TemporaryDirectory() as folder:
        file = _meeting_study(folder, task)
        dealt = dealt_contests(file, *sizes[-1])
        runs = [preferred(dealt, lead, generator(run, "pilot")) for run in range(600)]
        pilot = Evidence(_stacked(runs, "query", "worker"), compares="methods")
        planned = plan_study("s", file=file, pilot=pilot).sizes.set_index(["queries", "workers"])["H1"]
    for (queries, hits), seen in zip(sizes, shown, strict=True):
        said = planned[queries, hits]
        name = f"plan, {task}: {queries} queries, {hits} HITs, from a pilot"
        yield lower(
            name, 100 * abs(said - seen), 5, unit="points", note=f"planned {said:.3f}, shown {seen:.3f}"
        )
