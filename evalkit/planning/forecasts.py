"""From a study and an expected effect to its power, time and cost at several sizes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from evalkit.planning import effort
from evalkit.planning.head_to_head_power import (
    Preference,
    assumed_preference,
    estimated_preferences,
    implied_preference,
)
from evalkit.planning.opinion import AverageWorker, Opinion, assumed
from evalkit.planning.pooled_pilot import estimated, with_rankings
from evalkit.planning.pooled_power import PooledPower
from evalkit.planning.pools import RankedPool, ranked_pools
from evalkit.planning.simulated_queries import PooledStudy, run_sampler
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
_POOLED_WORKERS = (5, 10, 20, 35, 60, 100)
_POOLED_QUERIES = (3, 4, 6, 8, 12, 16, 24, 32, 48, 72, 100, 150, 200)
_HITS_A_RIVAL = (5, 10, 20, 35, 60, 100, 200)  # head to head, for each method after the first
_HEAD_TO_HEAD_QUERIES = (12, 20, 32, 50, 100, 200, 400, 1000)
_AS_COMPARE = ((200, 10), (400, 15), (400, 30), (400, 60), (1000, 100), (1000, 200))  # queries, HITs a pair
_AGREEMENT, _SPREAD, _PREFERENCE = 0.7, 1.0, 0.65  # assumed unless given
_CARELESS = 0.1  # of workers, unless quality rules replace them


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

    ``as_compare`` is the power by (queries, votes), were a pooled study's methods set head to head.
    """

    power: pd.DataFrame
    sizes: pd.DataFrame
    assumptions: list[str]
    as_compare: dict[tuple[int, int], float]


def pooled_forecast(request: Request, blank: Evidence, k: int, progress: Progress) -> Forecast:
    """Forecast a similarity or swap study. The ground truth is scored by NDCG@``k``."""
    design, settings = request.prepared.design, request.prepared.study
    study = _pooled_study(request, blank)
    method_copies = math.ceil(len(design.methods) / 2)  # two methods are simulated
    copies = {name: request.comparisons if name == "H4" else method_copies for name, _ in study.tests}
    simulation = PooledPower(study, copies, settings.hits_per_worker, request.seed)
    query_counts = request.query_counts(_POOLED_QUERIES)
    worker_counts = list(dict.fromkeys([request.prepared.workers, *_POOLED_WORKERS]))
    # A group is one simulated query.
    queries_of = {request.groups_among(count): count for count in query_counts}
    power = pd.DataFrame(simulation.rows(list(queries_of), [*worker_counts, ENDLESS], progress))
    power["queries"] = power["queries"].map(queries_of)

    ndcg = pd.Series({workers: simulation.ground_truth_ndcg(workers, k) for workers in sorted(worker_counts)})
    ndcg = ndcg.cummax()  # more votes cannot make the ground truth worse, so a dip is the simulation's noise
    task, sizes = task_of(design), []
    pairs, minutes = list(map(task.pairs_in, task.blocks)), task.minutes(settings.terms)
    for queries, workers in product(query_counts, worker_counts):
        hits = math.ceil(len(pairs) * queries / len(design.queries)) * workers
        votes = round(workers * sum(pairs) * queries / len(design.queries))
        size = {"queries": queries, "workers": workers, "pairs": max(pairs), "hits": hits, "votes": votes}
        sizes.append(size | _price(request, hits, minutes) | {"ndcg": ndcg[workers]})
    assumptions = list(_pooled_assumptions(request, study))
    return Forecast(power, pd.DataFrame(sizes), assumptions, _as_compare(request, study))


def _pooled_study(request: Request, blank: Evidence) -> PooledStudy:
    design, settings, methods = request.prepared.design, request.prepared.study, request.methods
    size = max(len(query.pool) for query in design.queries)
    pools = ranked_pools(blank, methods, effort.POOLS.repeats(size))
    if not pools:
        raise EvalkitError(f"No query is ranked by {' and '.join(methods)}. Plan for another method.")
    crowd = AverageWorker(careless=0.0 if settings.quality else _CARELESS)
    opinion = _opinion(request, blank, pools, crowd)
    pickers, tests = Pickers(design.pool_from), [("H2/H3", name) for name in methods]
    if not all(pool.votes.retrieved.all() for pool in pools):
        tests += [("retrieval", name) for name in methods if name in pickers.methods]
    if len(methods) > 1 and not pickers.tilt(*methods):
        tests.append(("H4", methods[0]))
    rings = tuple(map(int, tops_within(ring_tops(settings.analysis), size)))
    analysis = settings.analysis.model_copy(update={"rings": rings})
    study = PooledStudy(pools, opinion, crowd, tests, pickers, settings.pairs, analysis)
    if settings.adaptive:
        runs = run_sampler(study, settings.adaptive.top, generator(request.seed, "sampler"))
        return replace(study, sampler_runs=runs)
    return study


def _pooled_assumptions(request: Request, study: PooledStudy) -> Iterator[str]:
    methods, adaptive = request.methods, request.prepared.study.adaptive
    agreements, spread = study.opinion.summary(study.pools)
    each = (f"{value:.2f} with that of {name}" for name, value in zip(methods, agreements, strict=True))
    yield (
        f"{request.source}: the crowd's order correlates {' and '.join(each)}. The candidates' strengths "
        f"have a standard deviation of {spread:.2f} in log-odds."
    )
    yield (
        "These chances are a rough guide. They take workers to differ only moderately, and a very uneven or "
        "careless crowd has much less chance."
    )
    if len(methods) > 1 and ("H4", methods[0]) not in study.tests:
        yield "H4 can get no verdict at any size, since one method alone picks the pool. Remove pool.method."
    if adaptive and not study.sampler_runs:
        yield "The adaptive sampler is too slow to simulate here, so all pairs are taken to get equal votes."
    if adaptive and adaptive.stop_at:
        yield "The stopping rule is not simulated: every query is taken to get all its votes."


def _opinion(request: Request, blank: Evidence, pools: Sequence[RankedPool], crowd: AverageWorker) -> Opinion:
    given = request.assumed
    if "baseline agreement" in given and len(request.methods) == 1:
        raise EvalkitError(f"{request.prepared.name} has one method, so leave out the baseline agreement.")
    if request.pilot and len(request.pilot.criteria) > 1:
        criteria = some(request.pilot.criteria)
        raise EvalkitError(f"The pilot has several criteria ({criteria}). Keep the rows of one.")
    if request.pilot is None:
        agreement, spread = given.get("agreement", _AGREEMENT), given.get("spread", _SPREAD)
        return assumed(pools, agreement, given.get("baseline agreement"), spread)
    most = effort.PILOT_QUERIES.repeats(pools[0].size ** 3)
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
    for queries, hits in _AS_COMPARE:
        votes = hits * Compare.default_pairs
        power = preference.power(queries, hits * pairs, votes, comparisons=request.comparisons, rng=rng)
        powers[queries, votes * pairs] = power
    return powers


def head_to_head_forecast(request: Request, task: HeadToHead, progress: Progress) -> Forecast:
    """Forecast a compare or search study, whose ``workers`` are its HITs."""
    design, terms, (method, baseline) = task.design, request.prepared.study.terms, request.methods
    preference, assumptions = _preference(request)
    if frozenset(request.methods) not in task.contested:
        raise EvalkitError(
            f"Nobody would be asked about {method} against {baseline}. Plan for another method."
        )
    one, other = sorted(map(design.methods.index, request.methods))
    asked = task.matchups.votes_a_round
    part_of_votes = asked[one, other] / sum(asked.values())
    own_queries, own_hits = len(design.queries), request.prepared.workers
    query_counts = request.query_counts(_HEAD_TO_HEAD_QUERIES)
    hit_counts = {own_hits, *(count * (len(design.methods) - 1) for count in _HITS_A_RIVAL)}
    own_minutes, minutes_a_vote = task.minutes(terms), (terms.seconds_per_pair or task.seconds_per_pair) / 60
    most_pairs, differing = task.most_pairs, task.matchups.differing[one, other]
    powers, sizes = [], []
    for done, queries in enumerate(query_counts, 1):
        scale = queries / own_queries
        fitting = max(min(design.procedure.pairs, int(most_pairs * scale)), 1)  # a HIT repeats no pair
        pairs = task.pairs_in("") if queries == own_queries else fitting
        votes_a_hit = pairs * len(task.questions)
        minutes = own_minutes + (votes_a_hit - task.votes_in("")) * minutes_a_vote
        sample = min(max(round(differing * scale), 1), request.groups_among(queries))
        for hits in (*hit_counts, ENDLESS):
            as_written = (queries, hits) == (own_queries, own_hits)
            power = preference.power(
                sample,
                hits,
                round(hits * pairs * part_of_votes),
                comparisons=request.comparisons,
                rng=generator(request.seed, "studies", queries, hits),
                how_many=effort.OWN_HEAD_TO_HEAD_STUDIES if as_written else effort.HEAD_TO_HEAD_STUDIES,
            )
            test = {"hypothesis": "H1", "method": method, "top": 0}
            size = {"queries": queries, "workers": hits}
            powers.append(test | size | {"effect": preference.share, "overall": power})
            if hits in hit_counts:
                size |= {"pairs": pairs, "hits": hits, "votes": hits * votes_a_hit}
                sizes.append(size | _price(request, hits, minutes, minutes / own_minutes))
        progress("Simulating", done, len(query_counts))
    return Forecast(pd.DataFrame(powers), pd.DataFrame(sizes), [assumptions], {})


def _preference(request: Request) -> tuple[Preference, str]:
    """Return the expected preference, and say what it is."""
    method, baseline = request.methods
    preference = assumed_preference(request.assumed.get("preference", _PREFERENCE))
    criterion = " on each question" if request.prepared.design.procedure.questions else ""
    if request.pilot is not None:
        piloted = estimated_preferences(request.pilot, request.methods)
        closest = min(piloted, key=lambda name: abs(piloted[name].share - 0.5))
        preference = piloted[closest]
        criterion = f" on {closest}, the question on which they are closest" if len(piloted) > 1 else ""
    by_query, by_worker = 100 * preference.by_query**0.5, 100 * preference.by_worker**0.5
    said = (
        f"{request.source}: {method} wins {preference.share:.0%} of the votes against {baseline}"
        f"{criterion}. That share varies by about {by_query:.0f} points from query to query, and by "
        f"{by_worker:.0f} from person to person."
    )
    if request.pilot is None:
        said += " Those variations are guesses, so the chances are rough. A --pilot would measure them."
    said += " The plan gives each HIT to a different person, as `hits_per_worker: 1` would."
    if request.comparisons > 1:
        said += (
            f" Each chance is for one of the study's {request.comparisons:,} comparisons, which are all "
            "taken to be as clear as this one."
        )
    return preference, said


def _price(request: Request, hits: int, minutes: float, length: float = 1) -> dict[str, Any]:
    """A HIT of ``length`` times the study's own is paid at the same hourly rate."""
    each = recruiter_for(request.prepared.study.recruit).estimate_price(hits)
    return {"hours": hits * minutes / 60, "cost": round(float(hits * each) * length, 2)}
