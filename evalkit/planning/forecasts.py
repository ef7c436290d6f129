"""From a study and an expected effect to its power, time and cost at several sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from evalkit.planning.head_to_head_power import assumed_preference, estimated_preferences, implied_preference
from evalkit.planning.opinion import Crowd, Opinion, assumed, estimated
from evalkit.planning.pooled_power import PooledPower
from evalkit.planning.pools import RankedPool, ranked_pools, with_rankings
from evalkit.planning.simulated_queries import PooledStudy, sampler_runs
from evalkit.studies.freezing import Prepared
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.progress import Progress
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.pickers import Pickers
from evalkit_analysis.pooled.inference.rings import ring_tops, tops_within
from evalkit_analysis.statistics.verdicts import method_pairs
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.tasks import task_of
from evalkit_hits.tasks.compare import Compare
from evalkit_hits.tasks.head_to_head import HeadToHead

ENDLESS = 100_000
"""A number of workers that leaves no noise from voting."""
_WORKERS = (5, 10, 20, 35, 60, 100)
_POOLED_QUERIES = (3, 4, 6, 8, 12, 16, 24, 32, 48, 72, 100, 150, 200)
_HEAD_TO_HEAD_QUERIES = (12, 20, 32, 50, 100, 200, 400, 1000)


@dataclass(frozen=True)
class Request:
    """A study, the method and any baseline to plan for, and what is expected: options by name, or a pilot."""

    prepared: Prepared
    methods: Sequence[str]
    assumed: dict[str, float]
    pilot: Evidence | None
    seed: int
    groups: int
    """How many groups the study's queries form. Each query that is in none counts as one."""

    def groups_among(self, queries: float) -> int:
        """Count the groups that so many queries would form, at the study's own number in each."""
        return max(round(queries * self.groups / len(self.prepared.design.queries)), 1)

    def query_counts(self, groups: Sequence[int]) -> list[int]:
        """List the study's own number of queries, and then those that would form so many groups."""
        own = len(self.prepared.design.queries)
        return list(dict.fromkeys([own, *(round(count * own / self.groups) for count in groups)]))

    @property
    def source(self) -> str:
        if self.pilot is None:
            return "Assumed"
        simulated = "simulated " if self.pilot.study and self.pilot.study.simulated else ""
        return f"Estimated from {len(self.pilot.human_votes):,} {simulated}pilot votes"

    @property
    def comparisons(self) -> int:
        """How many tests are corrected together."""
        study = self.prepared.study
        pairs = method_pairs(self.prepared.design.methods, study.analysis.baseline, study.ours)
        return len(pairs) * max(len(study.questions), 1)


@dataclass(frozen=True)
class Forecast:
    """The tables of `Plan`, with rows for `ENDLESS` workers in ``power``, and the assumptions in words.

    ``as_compare`` is H1's power by (queries, votes), were a pooled study's methods set head to head.
    """

    power: pd.DataFrame
    sizes: pd.DataFrame
    assumptions: list[str]
    as_compare: dict[tuple[int, int], float]


def pooled_forecast(request: Request, blank: Evidence, k: int, progress: Progress) -> Forecast:
    """Forecast a similarity or swap study. The ground truth is scored by NDCG@``k``."""
    design, settings, seed = request.prepared.design, request.prepared.study, request.seed
    study, said = _pooled_study(request, blank)
    if settings.adaptive:
        study = replace(
            study, adaptive=sampler_runs(study, settings.adaptive.top, generator(seed, "sampler"))
        )
        if not study.adaptive:
            said.append(
                "The adaptive sampler is too slow to simulate at this size, so pairs are taken as even."
            )
        if settings.adaptive.stop_at:
            said.append("The stopping rule is not simulated: every query is taken to get all its votes.")
    others = math.ceil(len(design.methods) / 2)
    alike = {
        hypothesis: request.comparisons if hypothesis == "H4" else others for hypothesis, _ in study.tests
    }
    simulation = PooledPower(study, alike, settings.hits_per_worker, seed)
    queries = request.query_counts(_POOLED_QUERIES)
    workers = list(dict.fromkeys([request.prepared.workers, *_WORKERS]))
    # A group is simulated as one query.
    queries_of = {request.groups_among(count): count for count in queries}
    power = pd.DataFrame(simulation.rows(list(queries_of), [*workers, ENDLESS], progress))
    power["queries"] = power["queries"].map(queries_of)

    task, sizes = task_of(design), []
    pairs, minutes = list(map(task.pairs_in, task.blocks)), task.minutes(settings.terms)
    # More votes cannot make the ground truth worse, so a dip is the simulation's noise.
    precision = pd.Series({count: simulation.precision(count, k) for count in sorted(workers)}).cummax()
    for count, crowd in product(queries, workers):
        hits = math.ceil(len(pairs) * count / len(design.queries)) * crowd
        votes = round(crowd * sum(pairs) * count / len(design.queries))
        size = {"queries": count, "workers": crowd, "pairs": max(pairs), "hits": hits, "votes": votes}
        sizes.append(size | _price(request, hits, minutes, 1) | {"ndcg": precision[crowd]})
    return Forecast(power, pd.DataFrame(sizes), said, _as_compare(request, study))


def _pooled_study(request: Request, blank: Evidence) -> tuple[PooledStudy, list[str]]:
    design, settings, methods = request.prepared.design, request.prepared.study, request.methods
    size = max(len(query.pool) for query in design.queries)
    pools = ranked_pools(blank, methods, min(max(1500 // size, 2), 24))
    if not pools:
        raise EvalkitError(f"No query is ranked by {' and '.join(methods)}. Plan for another method.")
    crowd = Crowd(careless=0.0 if settings.quality else 0.1)  # the quality rules replace careless workers
    opinion = _opinion(request, blank, pools, crowd)
    agreements, spread = opinion.summary(pools)
    each = " and ".join(
        f"{value:.2f} with that of {name}" for name, value in zip(methods, agreements, strict=True)
    )
    said = [f"{request.source}: the crowd's order correlates {each}; strengths spread by {spread:.2f}."]

    pickers, tests = Pickers(design.pool_from), [("H2/H3", name) for name in methods]
    if not all(pool.votes.retrieved.all() for pool in pools):
        tests += [("retrieval", name) for name in methods if name in pickers.methods]
    if len(methods) > 1 and pickers.tilt(*methods):
        said.append(
            "H4 can get no verdict at any size, since one method alone picks the pool. Remove pool.method."
        )
    elif len(methods) > 1:
        tests.append(("H4", methods[0]))
    rings = tuple(map(int, tops_within(ring_tops(settings.analysis), size)))
    analysis = settings.analysis.model_copy(update={"rings": rings})
    return PooledStudy(pools, opinion, crowd, tests, pickers, settings.pairs, analysis, {}), said


def _opinion(request: Request, blank: Evidence, pools: Sequence[RankedPool], crowd: Crowd) -> Opinion:
    given = request.assumed
    if "baseline agreement" in given and len(request.methods) == 1:
        raise EvalkitError(f"{request.prepared.name} has one method, so leave out the baseline agreement.")
    if request.pilot and len(request.pilot.criteria) > 1:
        criteria = some(request.pilot.criteria)
        raise EvalkitError(f"The pilot has several criteria ({criteria}). Keep the rows of one.")
    if request.pilot is None:
        return assumed(
            pools, given.get("agreement", 0.7), given.get("baseline agreement"), given.get("spread", 1)
        )
    most = min(max(300_000_000 // pools[0].size ** 3, 2), 600)  # the fit inverts a matrix for each query
    voted = ranked_pools(with_rankings(request.pilot, blank, request.prepared), request.methods, most)
    if not any(pool.votes.wins.any() for pool in voted):
        raise EvalkitError(
            f"None of the pilot's votes are on items ranked by {' and '.join(request.methods)}. "
            "Check that its query, item and method names are the study's."
        )
    return estimated(voted, crowd)


def _as_compare(request: Request, study: PooledStudy) -> dict[tuple[int, int], float]:
    rng, methods = generator(request.seed, "compare"), len(request.prepared.design.methods)
    if ("H4", request.methods[0]) not in study.tests:
        return {}
    preference = implied_preference(study, request.prepared.design.procedure.list_length, rng)
    if preference is None:
        return {}
    powers, pairs = {}, math.comb(methods, 2)
    for queries, hits in ((200, 10), (400, 15), (400, 30), (400, 60), (1000, 100), (1000, 200)):
        votes = hits * Compare.default_pairs
        powers[queries, votes * pairs] = preference.power(
            (queries, hits * pairs, votes), request.comparisons, rng
        )
    return powers


def head_to_head_forecast(request: Request, task: HeadToHead, progress: Progress) -> Forecast:
    """Forecast a compare or search study, whose ``workers`` are its HITs."""
    design, terms, (method, baseline) = task.design, request.prepared.study.terms, request.methods
    preference = assumed_preference(request.assumed.get("preference", 0.65))
    criterion = " on each criterion" if design.procedure.questions else ""
    if request.pilot is not None:
        piloted = estimated_preferences(request.pilot, request.methods)
        closest = min(piloted, key=lambda name: abs(piloted[name].share - 0.5))
        preference, criterion = piloted[closest], f" on the closest criterion, {closest}" * (len(piloted) > 1)
    said = (
        f"{request.source}: {method} gets {preference.share:.0%} of the votes against "
        f"{baseline}{criterion}, give or take {preference.by_query**0.5:.0%} by query and "
        f"{preference.by_worker**0.5:.0%} by worker. Each HIT is taken to go to a different person, which "
        "`hits_per_worker: 1` ensures."
    )
    if frozenset(request.methods) not in task.contested:
        raise EvalkitError(
            f"Nobody would be asked about {method} against {baseline}. Plan for another method."
        )
    asked = task.matchups.votes_a_round
    one, other = sorted(map(design.methods.index, request.methods))
    part = asked[one, other] / sum(asked.values())
    differing = task.matchups.differing[one, other]
    written = len(design.queries), request.prepared.workers
    queries = request.query_counts(_HEAD_TO_HEAD_QUERIES)
    workers = {written[1], *(count * (len(design.methods) - 1) for count in (*_WORKERS, 200))}
    capacity, minutes = task.most_pairs, task.minutes(terms)
    power, sizes = [], []
    for done, count in enumerate(queries, 1):
        scale = count / written[0]
        most = min(design.procedure.pairs, int(capacity * scale))
        pairs = task.pairs_in("") if scale == 1 else max(most, 1)
        votes = pairs * len(task.questions)
        longer = (votes - task.votes_in("")) * (terms.seconds_per_pair or task.seconds_per_pair) / 60
        for hits in (*workers, ENDLESS):
            sample = min(max(round(differing * scale), 1), request.groups_among(count))
            size = sample, hits, round(hits * pairs * part)
            rng = generator(request.seed, "studies", count, hits)
            replications = 5 if (count, hits) == written else 1
            row = {"hypothesis": "H1", "method": method, "top": 0, "queries": count, "workers": hits}
            found = preference.power(size, request.comparisons, rng, replications=replications)
            power.append(row | {"effect": preference.share, "overall": found})
            if hits in workers:
                row = {"queries": count, "workers": hits, "pairs": pairs, "hits": hits, "votes": hits * votes}
                sizes.append(row | _price(request, hits, minutes + longer, 1 + longer / minutes))
        progress("Simulating", done, len(queries))
    return Forecast(pd.DataFrame(power), pd.DataFrame(sizes), [said], {})


def _price(request: Request, hits: int, minutes: float, length: float) -> dict[str, Any]:
    """A HIT of ``length`` times the study's own is paid at the same hourly rate."""
    each = recruiter_for(request.prepared.study.recruit).estimate_price(hits)
    return {"hours": hits * minutes / 60, "cost": round(float(hits * each) * length, 2)}
