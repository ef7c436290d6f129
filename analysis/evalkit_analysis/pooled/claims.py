"""Decide what the first screen says of votes on items.

=======================  ====================================================================================
Finding                  What it says of ``method``
=======================  ====================================================================================
``beats all``            It has a verdict against each of two or more other methods
``beats``                It has a verdict against those in ``against``
``leads``                It scores highest, with no verdict. Its lead over those in ``against`` is suggestive
``highest``              It scores highest, and has no test
``scores``               A detail of the four above: every method's score, best first
``lead``                 A detail: its test against its closest rival
``not shown to beat``    A detail: it has a test against those in ``against``, but no verdict
``untested``             It has no test against those in ``against``
``test``                 It is the only method, and this row is its test against chance
``other measure``        NDCG and agreement differ on the answer's pair. This row is the one not used
``consistent``           Each method in ``against`` has this verdict against chance, in the rows' hypothesis
``contradicted``         The same, for the opposite verdict
``withheld``             These tests get no verdict
``agreement``            Its share of all votes
``unsettled``            It has no verdict against its closest rival
``predicts``             It has the best 2AFC score
``first item``           There are no methods, and this item is the crowd's favourite. No other could be first
``leading items``        This item ranks first, but those in ``against`` could be first too
``rankings``             The crowd's rankings of several queries or groups, or of none
``reliability``          How well halves of the crowd agree
=======================  ====================================================================================
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from evalkit_analysis.claims import Answer, Claim, Row, for_the_leader
from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.pooled.truth.headline import best_first, headline_pairs
from evalkit_analysis.statistics.verdicts import CONSISTENT, NO_VERDICT, Strength, strength_of


def answer(found: PooledFindings) -> Answer:
    """Answer for the methods, or with none to test, for the crowd's own ranking."""
    tested = len(found.tests.overall_of("H2/H3"))
    if tested:
        return _several_methods(found) if tested > 1 else _one_method(found)
    if len(metrics := found.forced_choice):
        return Answer(Claim("predicts", "forced_choice", metrics[:1], metrics["method"].iloc[0]))
    return _crowd(found)


@dataclass(frozen=True)
class _Measure:
    """One way to compare rankings: by NDCG, or by agreement with their order.

    ``pairs`` are the rows of ``table`` that test two methods, with the lead in the column ``effect``.
    """

    scores: Claim
    table: str
    pairs: pd.DataFrame
    effect: str

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(self.scores.rows["method"])

    @cached_property
    def rivals(self) -> dict[str, Claim]:
        """The leader's tests by opponent, the closest first."""
        leader, pairs, tests = self.scores.method, self.pairs, {}
        for at in pairs.index[(pairs["method"] == leader) | (pairs["baseline"] == leader)]:
            test = self.test(pairs.loc[[at]])
            if test.strength != "withheld":
                tests[test.against[0] if test.method == leader else test.method] = test
        return {name: tests[name] for name in self.methods if name in tests}

    def test(self, pair: pd.DataFrame) -> Claim:
        """Say who is ahead in one of the pairs, and how firmly."""
        row = for_the_leader(pair.iloc[0].to_dict(), self.effect, 0)
        return Claim("lead", self.table, pair, row["method"], (row["baseline"],), _strength(row))

    def behind(self, strength: Strength) -> tuple[str, ...]:
        """Name the methods that the leader is ahead of this firmly."""
        return tuple(
            name for name, test in self.rivals.items() if test.strength == strength and name in test.against
        )

    def claim(self, finding: str, against: tuple[str, ...], strength: Strength) -> Claim:
        """Make a claim of the leader, from its tests against some methods."""
        rows = self.pairs.loc[[self.rivals[name].rows.index[0] for name in against if name in self.rivals]]
        return Claim(finding, self.table, rows, self.scores.method, against, strength)


def _strength(row: Row) -> Strength:
    return strength_of(row["p_adjusted"], row["verdict"])


def _measures(found: PooledFindings) -> Iterator[_Measure]:
    def scores(table: str, rows: pd.DataFrame) -> Claim:
        return Claim("scores", table, rows, rows["method"].iloc[0])

    if len(pairs := headline_pairs(found.truth)):
        yield _Measure(scores("curves", best_first(found.truth)), "comparisons", pairs, "difference")
        if found.study.rounds:  # agreement saw the first round's pools alone, which flatter later methods
            return
    orders = found.tests.overall_of("H2/H3").sort_values("effect", ascending=False, kind="stable")
    yield _Measure(scores("overall", orders), "overall", found.tests.overall_of("H4"), "effect")


def _several_methods(found: PooledFindings) -> Answer:
    """Name the best method by NDCG, or by agreement if that decides more. Mention the other if it differs."""
    # A measure with a verdict comes first, then one with a test. NDCG wins a tie.
    measure, *others = sorted(_measures(found), key=lambda one: (not one.behind("verdict"), not one.rivals))
    leader = measure.scores.method
    for_them, against_them = (_against_chance(found, each) for each in CONSISTENT)
    caveats = [*against_them, *_withheld(found)]
    if not measure.rivals:
        highest = replace(measure.claim("highest", (), "withheld"), details=(measure.scores,))
        return Answer(highest, for_them, tuple(caveats), methods=measure.methods)

    rival, test = next(iter(measure.rivals.items()))
    caveats = [*(claim for other in others for claim in _read_differently(test, other)), *caveats]
    if untested := tuple(name for name in measure.methods[1:] if name not in measure.rivals):
        caveats.insert(0, measure.claim("untested", untested, "description"))
    unsettled = (
        None if rival in measure.behind("verdict") else measure.claim("unsettled", (rival,), test.strength)
    )
    methods = tuple(dict.fromkeys([leader, rival, *measure.methods]))
    return Answer(_best(measure, test), for_them, tuple(caveats), unsettled, methods)


def _best(measure: _Measure, closest: Claim) -> Claim:
    """Make the strongest claim that the leader's tests support."""
    beaten, suggested, count = measure.behind("verdict"), measure.behind("suggestive"), len(measure.methods)
    details = [measure.scores, closest]
    if not beaten:
        best = measure.claim("leads", suggested, "suggestive" if suggested else "undecided")
    elif count > 2 and len(beaten) == count - 1:
        best = measure.claim("beats all", beaten, "verdict")
    elif unbeaten := tuple(name for name in measure.rivals if name not in beaten):
        best = measure.claim("beats", beaten, "undecided")
        details.append(measure.claim("not shown to beat", unbeaten, "undecided"))
    else:
        best = measure.claim("beats", beaten, "verdict")
    return replace(best, details=tuple(details))


def _read_differently(test: Claim, other: _Measure) -> Iterator[Claim]:
    """Give the other measure's test of the answer's own pair, unless it says the same."""
    names = [test.method, *test.against]
    same_pair = other.pairs[other.pairs["method"].isin(names) & other.pairs["baseline"].isin(names)]
    if len(same_pair) and (twin := other.test(same_pair)).strength != "withheld":
        opposed = twin.method != test.method and twin.strength != "undecided"
        if opposed or twin.strength != test.strength:
            yield replace(twin, finding="other measure")


def _against_chance(found: PooledFindings, verdict: str) -> tuple[Claim, ...]:
    families = (found.tests.overall_of(hypothesis) for hypothesis in ("retrieval", "H2/H3"))
    return tuple(
        Claim(verdict, "overall", rows, against=tuple(rows["method"]), strength="verdict")
        for family in families
        if len(rows := family[family["verdict"] == verdict])
    )


def _withheld(found: PooledFindings) -> Iterator[Claim]:
    """Yield each kind of test that has verdicts withheld."""
    overall = found.tests.overall
    if found.study.rounds:  # later methods did not pick the first round's pool, and NDCG speaks for them
        overall = overall[:0]
    families = [("overall", rows) for _, rows in overall.groupby("hypothesis")]
    for table, rows in (*families, ("comparisons", headline_pairs(found.truth))):
        if len(withheld := rows[rows["verdict"] == NO_VERDICT]):
            yield Claim("withheld", table, withheld, strength="withheld")


def _one_method(found: PooledFindings) -> Answer:
    """Say whether people agree with the only method."""
    order, *finding = (
        Claim("test", "overall", rows, rows["method"].iloc[0], strength=_strength(rows.iloc[0].to_dict()))
        for hypothesis in ("H2/H3", "retrieval")
        if len(rows := found.tests.overall_of(hypothesis))
    )
    also = [claim for claim in finding if claim.strength != "withheld"]
    if not also and not found.study.adaptive and len(found.agreement):
        also.append(Claim("agreement", "agreement", found.agreement, order.method))
    unsettled = None if order.strength == "verdict" else replace(order, finding="unsettled")
    return Answer(order, tuple(also), tuple(_withheld(found)), unsettled, (order.method,))


def _crowd(found: PooledFindings) -> Answer:
    """Name the crowd's favourite, or where there are many rankings, say how far they can be trusted."""
    items = found.truth.ground_truth
    if items.empty:
        return Answer(Claim("rankings", "ground_truth", items, strength="withheld"))
    reliability = (Claim("reliability", "reliability", found.truth.reliability),)
    if found.queries > 1 or items["group"].nunique() > 1:
        return Answer(Claim("rankings", "ground_truth", items, details=reliability))
    level = items["rank"] == items["rank"].min()
    first, *rivals = items["item"][level | (items["rank_low"] <= 1)]
    if rivals:
        return Answer(
            Claim("leading items", "ground_truth", items, first, tuple(rivals), "undecided"), reliability
        )
    return Answer(Claim("first item", "ground_truth", items, first), reliability)
