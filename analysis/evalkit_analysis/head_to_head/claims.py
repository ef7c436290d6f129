"""Decide what the first screen says of methods that met head to head.

=====================  ======================================================================================
Finding                What holds of ``method``
=====================  ======================================================================================
``preferred``          It is ahead of the one method in ``against``, as firmly as ``strength`` says
``beats all``          It has a verdict against every other method. The runner-up comes first
``ranks first``        Any other that could rank first lost to it. It has not beaten those in ``against``
``leads``              It has the highest score, and first place is open to those in ``against``
``wins``, ``last``     Its win share; that it ranks last
``clearest``           Of the pairs in ``rows``, its verdict against ``against`` is the surest
``baseline``           The details list who is ``better`` or ``worse`` than it, or ``not significant``
``unsettled``          It is ahead of the one method in ``against``, with no verdict
``first on``           The details have each criterion's first method. ``method`` is empty if they differ
``differs``            In these categories a share is not what it is elsewhere. The surest comes first
``no difference``      None of these rows is shown to differ so
=====================  ======================================================================================
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from evalkit_analysis.base.tables import of_criterion
from evalkit_analysis.claims import Answer, Claim, for_the_leader
from evalkit_analysis.head_to_head.categories import DIFFERENT
from evalkit_analysis.head_to_head.findings import HeadToHeadFindings
from evalkit_analysis.head_to_head.leaderboard import connected, on_these_queries
from evalkit_analysis.statistics.verdicts import COMPARED, NO_VERDICT, NOT_SIGNIFICANT, Strength, strength_of


def answer(found: HeadToHeadFindings) -> Answer:
    """Name the best method on each criterion. With few queries, answer for them and for others like them."""
    answers = [_answer_on(found, criterion) for criterion in found.criteria]
    secondary = tuple(_between_categories(found.categories))
    if len(answers) == 1:
        return replace(answers[0], also=(*answers[0].also, *secondary))
    mean_share = found.board.leaderboard.groupby("method", sort=False)["win_share"].mean()
    return Answer(
        _over_criteria([each.main for each in answers], found),
        also=(*(claim for each in answers for claim in (each.main, *each.also)), *secondary),
        unsettled=next((each.unsettled for each in answers if each.unsettled), None),
        methods=tuple(mean_share.sort_values(ascending=False, kind="stable").index),
    )


def _answer_on(found: HeadToHeadFindings, criterion: str) -> Answer:
    leaderboard = of_criterion(found.board.leaderboard, criterion)
    pairs = of_criterion(found.pairs, criterion)
    ranking = connected(leaderboard)
    methods = tuple(ranking["method"])
    main, also = _standing(ranking, pairs, these=False), []
    if len(methods) > 2:
        wins = Claim("wins", "leaderboard", ranking[:1], methods[0])
        main = replace(main, details=(wins, *main.details))
    if found.board.few_queries:
        also.append(_standing(ranking, pairs, these=True))
    if found.settings.baseline and len(leaderboard) > 2:
        also += _against_baseline(pairs, found.settings.baseline)
    own = _leaders_pairs(methods, pairs)
    undecided, unsettled = own[own["verdict"] == NOT_SIGNIFICANT], None
    if len(undecided) and main.finding != "ranks first":
        unsettled = replace(pair_claim(undecided[:1]), finding="unsettled")
    every_method = tuple(dict.fromkeys([*methods, *leaderboard["method"]]))
    return Answer(main, tuple(also), unsettled=unsettled, methods=every_method)


def _over_criteria(standings: list[Claim], found: HeadToHeadFindings) -> Claim:
    """Say which method is first on which criteria, and whether it beat all the others on each."""
    won = tuple(
        replace(claim, details=())
        for claim in standings
        if claim.strength == "verdict" or claim.finding == "ranks first"
    )
    winners, rivals = {claim.method for claim in won}, len(found.contests.methods) - 1
    beat_all = all(claim.strength == "verdict" and len(claim.against) == rivals for claim in won)
    strength: Strength = "undecided" if not won else "verdict" if beat_all else "description"
    method = won[0].method if len(winners) == 1 else ""
    return Claim("first on", "preference", found.pairs, method, strength=strength, details=won)


def _between_categories(categories: pd.DataFrame) -> Iterator[Claim]:
    if categories.empty:
        return
    tested = categories[categories["difference_verdict"] != NO_VERDICT].sort_values(
        "difference_p", kind="stable"
    )
    if len(different := tested[tested["difference_verdict"].isin(DIFFERENT)]):
        yield Claim(
            "differs", "categories", different, different["method"].iloc[0], (different["baseline"].iloc[0],)
        )
    else:
        yield Claim("no difference", "categories", tested)


def pair_claim(pair: pd.DataFrame, *, these: bool = False) -> Claim:
    """Say who is ahead in the first of some rows of the preference table, and how firmly."""
    row = for_the_leader(_scoped(pair[:1], these).iloc[0].to_dict(), "share", 0.5)
    strength = strength_of(row["p_adjusted"], row["verdict"])
    return Claim("preferred", "preference", pair, row["method"], (row["baseline"],), strength, these)


def _scoped(table: pd.DataFrame, these: bool) -> pd.DataFrame:
    return on_these_queries(table) if these else table


def _opponents(pairs: pd.DataFrame, method: str) -> pd.Series:
    return pairs["baseline"].where(pairs["method"] == method, pairs["method"])


def _leaders_pairs(methods: tuple[str, ...], pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the first method's pairs, in the order of its opponents."""
    own = pairs[(pairs["method"] == methods[0]) | (pairs["baseline"] == methods[0])]
    return own.loc[_opponents(own, methods[0]).map(methods.index).sort_values().index]


def _standing(ranking: pd.DataFrame, pairs: pd.DataFrame, *, these: bool) -> Claim:
    methods = tuple(ranking["method"])
    leader, own = methods[0], _leaders_pairs(methods, pairs)
    if len(methods) == 2 and len(own):
        return pair_claim(own, these=these)
    better, worse = COMPARED
    verdicts = _scoped(own, these)["verdict"]
    won = verdicts.eq(better).where(own["method"] == leader, verdicts.eq(worse))
    beaten = tuple(_opponents(own, leader)[won])
    if len(beaten) == len(methods) - 1:
        return Claim("beats all", "preference", own, leader, beaten, "verdict", these)

    of_ranks = partial(Claim, table="leaderboard", these=these)
    best_rank = _scoped(ranking, these)["rank_low"]
    rivals = tuple(name for name in ranking["method"][best_rank == 1] if name not in {leader, *beaten})
    if not rivals:
        unbeaten = tuple(name for name in methods[1:] if name not in beaten)
        return of_ranks("ranks first", rows=ranking, method=leader, against=unbeaten)
    details = list(_clearest(pairs, these))
    if best_rank.iloc[-1] == len(methods):
        details.insert(0, of_ranks("last", rows=ranking[-1:], method=methods[-1]))
    return of_ranks(
        "leads", rows=ranking, method=leader, against=rivals, strength="undecided", details=tuple(details)
    )


def _clearest(pairs: pd.DataFrame, these: bool) -> Iterator[Claim]:
    surest_first = pairs.loc[_scoped(pairs, these).sort_values("p_adjusted", kind="stable").index]
    if len(pairs) and (claim := pair_claim(surest_first, these=these)).strength == "verdict":
        yield replace(claim, finding="clearest")


def _against_baseline(pairs: pd.DataFrame, baseline: str) -> Iterator[Claim]:
    details = tuple(
        Claim(verdict, "preference", rows, baseline, tuple(rows["method"]))
        for verdict in (*COMPARED, NOT_SIGNIFICANT)
        if len(rows := pairs[pairs["verdict"] == verdict])
    )
    if details:
        yield Claim("baseline", "preference", pairs, baseline, details=details)
