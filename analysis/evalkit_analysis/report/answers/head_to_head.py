"""Which method people prefer, where methods met head to head."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from evalkit_analysis.base.wording import counted
from evalkit_analysis.findings import Findings
from evalkit_analysis.head_to_head.leaderboard import Leaderboard
from evalkit_analysis.report import numbers
from evalkit_analysis.report.sentences import (
    Answer,
    Claims,
    Row,
    Statement,
    clause_of,
    for_the_leader,
    sentence,
    strength_of,
    sureness,
)
from evalkit_analysis.statistics.looks import MOST_GROWTH
from evalkit_analysis.statistics.verdicts import COMPARED, NO_VOTES, NOT_SIGNIFICANT

_NAMED_RIVALS = 3


def largest_group(board: Leaderboard) -> pd.DataFrame:
    """Return the leaderboard of the largest group of methods that met."""
    groups = board.leaderboard["group"]
    return board.leaderboard[groups.eq(groups.mode()[0])]


def on_these_queries(table: pd.DataFrame) -> pd.DataFrame:
    """Put the columns that take the queries as fixed in the place of the usual ones."""
    return table.assign(
        **{name: table[f"these_{name}"] for name in table.columns if f"these_{name}" in table}
    )


def pairs_that_met(found: Findings) -> pd.DataFrame:
    """Return the rows of the preference table that have votes."""
    preference = found.inference.preference
    return preference[preference["verdict"] != NO_VOTES]


def head_to_head_answer(found: Findings, board: Leaderboard) -> Answer:
    """Name the best method. With few queries, answer both for them and for queries like them."""
    ranking, pairs = largest_group(board), pairs_that_met(found)
    methods = tuple(ranking["method"])
    figure = "leaderboard" if len(board.leaderboard) > 2 else "preference"
    statements = [_standing(ranking, pairs, "on queries like these, " if board.few_queries else "")]
    if len(methods) > 2:
        lead = f"{methods[0]} wins {numbers.share(ranking['win_share'].iloc[0])} of its comparisons."
        statements[0] = replace(statements[0], figures=f"{lead} {statements[0].figures}".strip())
    if board.few_queries:
        scope = f"on these {found.queries} queries alone, "
        statements.append(_standing(on_these_queries(ranking), on_these_queries(pairs), scope))
    if found.settings.baseline and len(board.leaderboard) > 2:
        statements += _against_baseline(pairs, found.settings.baseline)
    unsettled = [row for row in _pairs_of(methods, pairs) if row["verdict"] == NOT_SIGNIFICANT]
    next_step = _to_settle(unsettled[0]) if unsettled and statements[0].strength != "description" else ""
    every_method = tuple(dict.fromkeys([*methods, *board.leaderboard["method"]]))
    return Answer(statements[0], figure, tuple(statements[1:]), next_step=next_step, methods=every_method)


def pair_statement(row: Row, scope: str = "") -> Statement:
    """Say which of two methods people prefer, from a row of the preference table."""
    row = for_the_leader(row, "share", 0.5)
    leader, other = row["method"], row["baseline"]
    finding = f"people prefer {leader} to {other}"
    claims = Claims(f"whether people prefer {leader} or {other}", finding, finding)
    strength = strength_of(row["p_adjusted"], row["verdict"])
    figures = f"{leader} wins {numbers.share(row['share'])} of the comparisons {_sureness(row)}."
    return Statement(sentence(scope + clause_of(claims, strength)), figures, strength)


def _sureness(row: Row) -> str:
    return sureness(numbers.share_interval(row["low"], row["high"]), row["p_adjusted"])


def _pairs_of(methods: tuple[str, ...], pairs: pd.DataFrame) -> list[Row]:
    """Return the first method's pairs, in the order of its opponents, each turned for the one ahead."""
    own = pairs[(pairs["method"] == methods[0]) | (pairs["baseline"] == methods[0])]
    rows = [for_the_leader(row, "share", 0.5) for row in own.to_dict("records")]
    return sorted(rows, key=lambda row: methods.index(row["method"]) + methods.index(row["baseline"]))


def _standing(ranking: pd.DataFrame, pairs: pd.DataFrame, scope: str) -> Statement:
    methods = tuple(ranking["method"])
    leader, own = methods[0], _pairs_of(methods, pairs)
    if len(methods) == 2 and own:
        return pair_statement(own[0], scope)
    wins = [row for row in own if row["verdict"] in COMPARED and row["method"] == leader]
    beaten = {row["baseline"] for row in wins}
    rivals = [name for name in ranking["method"][ranking["rank_low"] == 1] if name not in {leader, *beaten}]
    others = len(methods) - 1
    if len(beaten) == others:
        closest = wins[0]
        return Statement(
            sentence(f"{scope}people prefer {leader} to each of the other {others:,} methods"),
            f"Against the runner-up, {closest['baseline']}, it wins {numbers.share(closest['share'])} "
            f"{_sureness(closest)}.",
            "verdict",
        )
    if not rivals:
        unbeaten = numbers.listed(name for name in methods[1:] if name not in beaten)
        return Statement(
            sentence(f"{scope}people rank {leader} first of {len(methods):,} methods"),
            "Every other method ranks lower with 95% confidence, or lost when the two met. By their own "
            f"meetings alone, it is not shown to beat {unbeaten}.",
        )
    if len(rivals) <= _NAMED_RIVALS and len(rivals) < others:
        clause = f"the best of the {len(methods):,} methods is one of {numbers.listed([leader, *rivals])}"
        figures = []
    else:
        clause = f"no method is shown to be best, though {leader} leads"
        figures = [f"First place is also open to {len(rivals):,} of the other {others:,} methods."]
    if ranking["rank_low"].iloc[-1] == len(methods):
        figures.append(f"{methods[-1]} is last.")
    return Statement(sentence(scope + clause), " ".join([*figures, *_clearest(pairs)]), "undecided")


def _clearest(pairs: pd.DataFrame) -> Iterator[str]:
    decided = pairs[pairs["verdict"].isin(COMPARED)].sort_values("p_adjusted", kind="stable")
    if decided.empty:
        return
    row = for_the_leader(decided.iloc[0].to_dict(), "share", 0.5)
    yield (
        f"There is a verdict on {len(decided):,} of {counted(len(pairs), 'pair')}: most clearly, "
        f"{row['method']} wins {numbers.share(row['share'])} against {row['baseline']}."
    )


def _against_baseline(pairs: pd.DataFrame, baseline: str) -> Iterator[Statement]:
    names = {verdict: numbers.listed(rows["method"]) for verdict, rows in pairs.groupby("verdict")}
    parts = [f"{names[verdict]} did {verdict}" for verdict in COMPARED if verdict in names]
    if NOT_SIGNIFICANT in names:
        parts.append(f"there is no verdict on {names[NOT_SIGNIFICANT]}")
    if parts:
        yield Statement(f"Against the baseline, {baseline}: {'; '.join(parts)}.")


def _to_settle(row: Row) -> str:
    """Say how large a difference is ruled out, and what it would take to settle the pair."""
    if not row["votes"]:
        return f"{row['method']} and {row['baseline']} gave the same results, so no votes can part them."
    if row["largest_lead"] >= 0.5:
        return "Add queries, and spend their votes on the leading methods."
    ruled_out = (
        f"Between {row['method']} and {row['baseline']}, a win share above "
        f"{numbers.share(0.5 + row['largest_lead'])} is ruled out for either."
    )
    more = counted(row["more_votes"], "more vote")
    if row["more_queries"]:
        more = f"{counted(row['more_queries'], 'more query', 'more queries')} ({row['more_votes']:,} votes)"
    if row["more_votes"] >= (MOST_GROWTH - 1) * row["votes"]:
        return f"{ruled_out} A lead as small as this one would take over {more} to settle."
    return f"{ruled_out} If the lead is as it looks, about {more} would probably settle it."
