"""The cards of methods that met head to head: what each showed in a query, and its wins there."""

from collections.abc import Iterator

import pandas as pd

from evalkit_analysis.base.tables import of_criterion
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import cards, numbers
from evalkit_analysis.report.cards import Card, Key, Strip
from evalkit_analysis.report.parts import Featured
from evalkit_analysis.report.tables import Marked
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
    if len(evidence.criteria) < 2:
        return {
            key: Strip(score=won / met, result=f"wins {numbers.count(won)} of {met:,}")
            for key, won, met in _wins(votes)
        }
    results: dict[Key, Strip] = {}
    for criterion in evidence.criteria:
        for key, won, met in _wins(of_criterion(votes, criterion)):
            results.setdefault(key, Strip()).marks[criterion] = [
                Marked(f"wins {numbers.count(won)} of {met:,}")
            ]
    return results


def _wins(votes: pd.DataFrame) -> Iterator[tuple[Key, float, int]]:
    """Yield each method's wins in each query, and its comparisons."""
    left = left_shares(votes)
    sides = [
        pd.DataFrame({"query": votes["query"], "method": votes[side], "won": won})
        .groupby(["query", "method"], observed=True)["won"]
        .agg(["sum", "size"])
        .reset_index()
        .astype({"query": str, "method": str})
        for side, won in (("left", left), ("right", 1 - left))
    ]
    totals = pd.concat(sides).groupby(["query", "method"], as_index=False).sum()
    for query, method, won, met in totals.to_numpy():
        yield (query, method), won, met
