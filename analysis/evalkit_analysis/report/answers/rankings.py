"""Which ranking is best, or whether the only one is any good, where people voted on the items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from evalkit_analysis.findings import Findings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.conclusions import agreement_statements, overall_statements
from evalkit_analysis.report.ndcg_sentences import best_first, comparison_statement, headline_pairs
from evalkit_analysis.report.sentences import (
    Answer,
    Claims,
    Row,
    Statement,
    claim_of,
    for_the_leader,
    overall_statement,
    strength_of,
    sureness,
)
from evalkit_analysis.statistics.verdicts import CONSISTENT, NO_VERDICT

_MORE_QUERIES = (
    "More queries would help far more than more votes. The cheapest way is a head-to-head study "
    "(task: compare), on hundreds of queries with a few votes each."
)


@dataclass(frozen=True)
class _Measure:
    """One way to compare rankings: by NDCG, or by agreement with their order.

    Attributes
    ----------
    scores
        Each method's score, best first.
    pairs
        The tests between methods, with the lead in ``effect``.
    meaning
        What a score is, to follow a sentence that quotes one.
    """

    name: str
    figure: str
    scores: dict[str, float]
    pairs: pd.DataFrame
    show: numbers.Format
    show_lead: numbers.Format
    unit: str
    meaning: str
    statement: Callable[[Row], Statement]

    @property
    def leader(self) -> str:
        return next(iter(self.scores))

    @property
    def rivals(self) -> dict[str, Row]:
        """The leader's tests by opponent, the closest first."""
        rows = {}
        for row in self.pairs.to_dict("records"):
            if self.leader in (row["method"], row["baseline"]) and _strength(row) != "withheld":
                rows[row["baseline"] if row["method"] == self.leader else row["method"]] = row
        return {name: rows[name] for name in self.scores if name in rows}

    def behind(self, *strengths: str) -> list[str]:
        """Name the methods that the leader is ahead of this firmly."""
        return [
            name
            for name, row in self.rivals.items()
            if _strength(row) in strengths and for_the_leader(row, "effect", 0)["method"] == self.leader
        ]


def _strength(row: Row) -> str:
    return strength_of(row["p_adjusted"], row["verdict"])


def _measures(found: Findings) -> Iterator[_Measure]:
    truth, overall = found.truth, found.inference.overall
    curves, pairs = best_first(truth), headline_pairs(truth)
    if len(pairs):
        yield _Measure(
            name=f"NDCG@{truth.k}",
            figure="scores",
            scores=dict(zip(curves["method"], curves["ndcg"], strict=True)),
            pairs=pairs.assign(effect=pairs["difference"]),
            show=numbers.decimal,
            show_lead=numbers.difference,
            unit="",
            meaning=f"NDCG says how near a top {truth.k} is to people's own: 1 is the same, and a random "
            f"order scores {numbers.decimal(curves['random'].iloc[0])}.",
            statement=comparison_statement,
        )
        if found.study.rounds:  # agreement saw the first round's pools alone, which flatter later methods
            return
    orders = overall[overall["hypothesis"] == "H2/H3"].sort_values("effect", ascending=False, kind="stable")
    yield _Measure(
        name="agreement",
        figure="agreement",
        scores=dict(zip(orders["method"], orders["effect"], strict=True)),
        pairs=overall[overall["hypothesis"] == "H4"],
        show=numbers.share,
        show_lead=numbers.points,
        unit=" points",
        meaning="Agreement is the share of votes that go the way of a method's order; guessing gets 50%.",
        statement=overall_statement,
    )


def several_methods_answer(found: Findings) -> Answer:
    """Name the best method by NDCG, or by agreement if only that can. The other stands by if it differs."""
    measures = sorted(_measures(found), key=lambda one: (not one.behind("verdict"), not one.rivals))
    measure = measures[0]
    caveats = [*_other_measure(measures), *_contradicted(found), *_withheld(found)]
    also = tuple(_against_chance(found))
    if not measure.rivals:
        score = measure.show(measure.scores[measure.leader])
        figures = f"{measure.leader} has the highest {measure.name}, {score}."
        statement = Statement(
            "There is no verdict on which method is best.", f"{figures} {measure.meaning}", "withheld"
        )
        return Answer(statement, measure.figure, also, tuple(caveats), _MORE_QUERIES, tuple(measure.scores))
    rival, row = next(iter(measure.rivals.items()))
    if untested := [name for name in measure.scores if name not in {measure.leader, *measure.rivals}]:
        why = (
            f": every test is against the baseline, {found.settings.baseline}"
            if found.settings.baseline
            else ""
        )
        caveats.insert(0, f"{measure.leader} has no test against {numbers.listed(untested)}{why}.")
    next_step = ""
    if rival not in measure.behind("verdict"):
        reach = measure.show_lead(max(abs(row["low"]), abs(row["high"])))
        scope = numbers.queries(found.queries)
        next_step = f"With {scope}, a true lead of up to {reach}{measure.unit} is possible. {_MORE_QUERIES}"
    methods = tuple(dict.fromkeys([measure.leader, rival, *measure.scores]))
    return Answer(_best(measure), measure.figure, also, tuple(caveats), next_step, methods)


def _best(measure: _Measure) -> Statement:
    leader, count = measure.leader, len(measure.scores)
    rival, row = next(iter(measure.rivals.items()))
    row = for_the_leader(row, "effect", 0)
    scores = (
        f"{measure.show(measure.scores[leader])} against {measure.show(measure.scores[rival])} for {rival}"
    )
    sure = sureness(numbers.interval(row["low"], row["high"], measure.show_lead), row["p_adjusted"])
    lead = f"{measure.show_lead(row['effect'])}{measure.unit}"
    figures = f"The {measure.name} of {leader} is {scores}, a lead of {lead} {sure}. {measure.meaning}"
    beaten, suggested = measure.behind("verdict"), measure.behind("suggestive")
    if count > 2 and len(beaten) == count - 1:
        return Statement(f"Of {count:,} methods, {leader} matches people best.", figures, "verdict")
    if count > 2 and beaten:
        claim = f"{leader} comes first of {count:,} methods"
        claim += f", and matches people better than {numbers.listed(beaten)}"
        if unbeaten := [name for name in measure.rivals if name not in beaten]:
            return Statement(
                f"{claim}, but is not shown to beat {numbers.listed(unbeaten)}.", figures, "undecided"
            )
        return Statement(f"{claim}.", figures, "verdict")
    if beaten:
        return Statement(f"{leader} matches people better than {rival}.", figures, "verdict")
    which = f"whether {leader} or {rival} is better" if count == 2 else f"which of {count:,} methods is best"
    claims = Claims(which, f"{leader} matches people better than {numbers.listed(suggested)}", "")
    if suggested:
        return Statement(claim_of(claims, "suggestive"), figures, "suggestive")
    return Statement(claim_of(claims, "undecided"), figures, "undecided")


def _other_measure(measures: list[_Measure]) -> Iterator[str]:
    """Give the other measure's test of the answer's own pair, unless it says the same."""
    if len(measures) < 2 or not measures[0].rivals:
        return
    first, other = measures
    rival, row = next(iter(first.rivals.items()))
    for twin in other.pairs.to_dict("records"):
        if {twin["method"], twin["baseline"]} != {first.leader, rival} or _strength(twin) == "withheld":
            continue
        ahead = {for_the_leader(one, "effect", 0)["method"] for one in (twin, row)}
        opposed = len(ahead) > 1 and _strength(twin) != "undecided"
        if opposed or _strength(twin) != _strength(row):
            yield f"A second measure, {other.name}, reads differently. {other.statement(twin).claim}"


def _with_verdict(found: Findings, hypothesis: str, verdict: str) -> pd.DataFrame:
    overall = found.inference.overall
    return overall[(overall["hypothesis"] == hypothesis) & (overall["verdict"] == verdict)]


def _against_chance(found: Findings) -> Iterator[Statement]:
    finders, orderers = (_with_verdict(found, name, CONSISTENT[0]) for name in ("retrieval", "H2/H3"))
    claims = []
    if len(finders):
        claims.append(
            f"People find the results of {numbers.listed(finders['method'])} closer than random images."
        )
    if len(orderers):
        claims.append(
            f"People agree with the order of {numbers.listed(orderers['method'])} more than by chance."
        )
    if claims:
        yield Statement(" ".join(claims), strength="verdict")


def _contradicted(found: Findings) -> Iterator[str]:
    if len(rows := _with_verdict(found, "retrieval", CONSISTENT[1])):
        yield f"People find random images closer than the results of {numbers.listed(rows['method'])}."
    if len(rows := _with_verdict(found, "H2/H3", CONSISTENT[1])):
        yield f"People contradict the order of {numbers.listed(rows['method'])}."


def _withheld(found: Findings) -> Iterator[str]:
    """Give the reason for each kind of test that has a verdict withheld."""
    overall, truth = found.inference.overall, found.truth
    if found.study.rounds:  # later methods did not pick the first round's pool, and NDCG speaks for them
        overall = overall[:0]
    families = [(rows, overall_statement) for _, rows in overall.groupby("hypothesis")]
    families.append((headline_pairs(truth), comparison_statement))
    for rows, statement in families:
        withheld = rows[rows["verdict"] == NO_VERDICT].to_dict("records")
        if withheld:
            more = f" Verdicts withheld from tests of this kind: {len(withheld):,}." if withheld[1:] else ""
            yield f"{statement(withheld[0])}{more}"


def one_method_answer(found: Findings) -> Answer:
    """Say whether people agree with the only method."""
    (statement,) = overall_statements(found, "H2/H3")
    finding = [one for one in overall_statements(found, "retrieval") if one.strength != "withheld"]
    also = finding or list(agreement_statements(found))
    next_step = (
        "" if statement.strength == "verdict" else "Add queries: they help more than more votes on these."
    )
    methods = tuple(found.inference.overall["method"].unique())
    return Answer(statement, "agreement", tuple(also), tuple(_withheld(found)), next_step, methods)
