"""A study and its follow-ups as one body of evidence, and one round of it on its own."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from evalkit_analysis.evidence import DisplayFacts, Evidence, RoundFacts, StudyFacts
from evalkit_analysis.groups import relabel


def join_rounds(earlier: Evidence, latest: Evidence) -> Evidence:
    """Add a follow-up's evidence to that of the rounds before it.

    A worker or a HIT must have the same name in both only if it is the same. The follow-up has every
    round's queries, rankings and pictures already.
    """
    assert earlier.study and latest.study
    rounds = every_round(earlier)
    known = {method for each in rounds for method in each.methods}
    rounds = (*rounds, _round_facts(latest, latest.study, known))

    def numbered(name: str) -> pd.DataFrame | None:
        tables = (getattr(earlier, name), 1), (getattr(latest, name), len(rounds))
        return _stacked(*(_in_round(table, number) for table, number in tables))

    votes, pools = numbered("votes"), numbered("pools")
    assert votes is not None

    flow = Counter(earlier.study.flow)
    flow.update(latest.study.flow)
    study = replace(
        latest.study,
        rounds=rounds,
        simulated=earlier.study.simulated or latest.study.simulated,
        adaptive=rounds[0].adaptive,
        exclusion_rules=tuple(dict.fromkeys((*earlier.study.exclusion_rules, *latest.study.exclusion_rules))),
        recruiters=tuple(dict.fromkeys((*earlier.study.recruiters, *latest.study.recruiters))),
        flow=dict(flow),
        display=_joined_displays(earlier.study.display, latest.study.display),
        pairs_per_hit=max(earlier.study.pairs_per_hit, latest.study.pairs_per_hit),
        pay={**_pay_by_round(earlier.study, 1), **_pay_by_round(latest.study, len(rounds))},
    )
    return replace(
        latest,
        votes=votes,
        excluded=numbered("excluded"),
        pools=None if pools is None else pools.drop_duplicates(["query", "item"], ignore_index=True),
        queries=None if latest.queries is None else relabel(latest.queries, earlier.queries),
        text_truth=earlier.text_truth,
        metrics=earlier.metrics,
        study=study,
    )


def every_round(evidence: Evidence) -> tuple[RoundFacts, ...]:
    """Return a follow-up's rounds, any other study as one round, and nothing for loose votes."""
    if evidence.study is None:
        return ()
    return evidence.study.rounds or (_round_facts(evidence, evidence.study, known=set()),)


def legacy_methods(evidence: Evidence) -> set[str]:
    """Name the methods that were brought in by a `StudyFacts.legacy` round."""
    return {method for each in every_round(evidence) if each.legacy for method in each.methods}


def one_round(evidence: Evidence, number: int) -> Evidence:
    """Keep the votes and candidates of one round, counted from 1, with every method's rankings."""
    study = evidence.study
    if not (study and study.rounds):
        return evidence
    facts, pools = study.rounds[number - 1], evidence.pools
    return replace(
        evidence,
        votes=evidence.votes[evidence.votes["round"] == number],
        pools=None if pools is None else pools[pools["round"] == number],
        excluded=None,
        study=replace(
            study,
            rounds=(),
            adaptive=facts.adaptive,
            pool_from=facts.pool_from,
            planned_hits=facts.planned_hits,
        ),
    )


def _round_facts(evidence: Evidence, study: StudyFacts, known: set[str]) -> RoundFacts:
    methods = () if evidence.rankings is None else evidence.rankings["method"].unique()
    return RoundFacts(
        name=study.name,
        methods=tuple(sorted(set(methods) - known)),
        pool_from=study.pool_from,
        adaptive=study.adaptive,
        planned_hits=study.planned_hits,
        legacy=study.legacy,
        stops_early=study.stops_early,
    )


def _joined_displays(one: DisplayFacts | None, other: DisplayFacts | None) -> DisplayFacts | None:
    """Add up two rounds' displays. The medians are those of the larger."""
    if not (one and one.hits and other and other.hits):
        return one if one and one.hits else other
    hits = one.hits + other.hits
    return replace(
        one if one.hits >= other.hits else other,
        min_screen=one.min_screen if one.min_screen == other.min_screen else None,
        hits=hits,
        touch_hits=one.touch_hits + other.touch_hits,
        least_width=min(one.least_width, other.least_width),
        most_width=max(one.most_width, other.most_width),
        zoomed=(one.zoomed * one.hits + other.zoomed * other.hits) / hits,
        flipped=(one.flipped * one.hits + other.flipped * other.hits) / hits,
    )


def _pay_by_round(study: StudyFacts, number: int) -> Mapping[str, str]:
    if study.rounds:
        return study.pay
    return {f"{label} in round {number}": amount for label, amount in study.pay.items()}


def _in_round(table: pd.DataFrame | None, number: int) -> pd.DataFrame | None:
    return table if table is None or "round" in table else table.assign(round=number)


def _stacked(*tables: pd.DataFrame | None) -> pd.DataFrame | None:
    given = [table for table in tables if table is not None]
    if not given:
        return None
    stacked = pd.concat(given, ignore_index=True)
    # The first version's votes between methods have no such column.
    return stacked.assign(automatic=stacked["automatic"].eq(True)) if "automatic" in stacked else stacked
