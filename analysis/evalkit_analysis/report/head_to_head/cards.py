"""The cards of methods that met head to head: what each showed in a query, and its wins there."""

from collections import defaultdict

import pandas as pd

from evalkit_analysis.base.tables import of_criterion
from evalkit_analysis.base.wording import method_label
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import cards, numbers
from evalkit_analysis.report.cards import Card, Key, Outcome, Strip
from evalkit_analysis.report.parts import Featured
from evalkit_analysis.tally import left_shares


def query_cards(found: Findings, featured: Featured) -> list[Card]:
    """Make the cards."""
    evidence = found.evidence
    rows = len(featured.methods) * max(len(evidence.criteria), 1)
    queries = cards.choose_queries(found, min(rows, 2 * len(evidence.votes) // found.queries))
    listed = cards.first_listed(evidence, queries, cards.list_depth(found, featured, queries))
    return cards.cards_of(
        evidence, queries, cards.method_strips(featured, listed, _results(evidence, queries))
    )


def _results(evidence: Evidence, queries: list[str]) -> dict[Key, Strip]:
    """Give each method's wins in each query. Those on different criteria are never added up."""
    votes = evidence.votes[evidence.votes["query"].isin(queries)]
    if "automatic" in votes:
        votes = votes[~(votes["automatic"] & (votes["winner"] == "tie"))]
    results: dict[Key, Strip] = defaultdict(Strip)
    for criterion in evidence.criteria if len(evidence.criteria) > 1 else [""]:
        meetings = _meetings(of_criterion(votes, criterion))
        lost_to = _losses(meetings)
        totals = meetings.groupby(["query", "method"], as_index=False)[["won", "met"]].sum()
        for query, method, won, met in totals.to_numpy():
            words = f"wins {numbers.count(won)} of {met:,}"
            results[query, method].outcomes.append(
                Outcome(won / met, words, criterion, lost_to[query, method])
            )
    return results


def _meetings(votes: pd.DataFrame) -> pd.DataFrame:
    """Count how often a ``method`` ``met`` an ``opponent`` in a ``query``, and how often it ``won``."""
    left, keys = left_shares(votes), ["query", "method", "opponent"]
    sides = [
        pd.DataFrame({"query": votes["query"], "method": votes[side], "opponent": votes[other], "won": won})
        .groupby(keys, observed=True, as_index=False)
        .agg(won=("won", "sum"), met=("won", "size"))
        .astype(dict.fromkeys(keys, str))
        for side, other, won in (("left", "right", left), ("right", "left", 1 - left))
    ]
    return pd.concat(sides).groupby(keys, as_index=False).sum()


def _losses(meetings: pd.DataFrame) -> dict[Key, tuple[str, ...]]:
    """Name the opponents that won most of their votes against a method, the widest margin first."""
    rows = meetings.assign(margin=meetings["met"] - 2 * meetings["won"])
    lost = rows[rows["margin"] > 0].sort_values("margin", ascending=False, kind="stable")
    opponents: dict[Key, tuple[str, ...]] = defaultdict(tuple)
    for query, method, opponent in lost[["query", "method", "opponent"]].to_numpy():
        opponents[query, method] += (method_label(opponent, [cards.CROWD]),)
    return opponents
