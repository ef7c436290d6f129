"""Each query's target with its candidates, in each method's order and in the crowd's."""

from dataclasses import dataclass

import pandas as pd

from evalkit_analysis.evidence import Evidence

DEPTH = 10
CROWD = "The crowd"


@dataclass(frozen=True)
class Strip:
    """The first candidates in one order, with the crowd's rank of each where it has one."""

    name: str
    items: list[str]
    ranks: list[str]


@dataclass(frozen=True)
class Showing:
    """One query's strips."""

    query: str
    target: str
    text: str
    strips: list[Strip]


def targets(evidence: Evidence) -> dict[str, tuple[str, str]]:
    """Return each voted query's target and text. A query that the queries table lacks names its target."""
    known = {}
    if evidence.queries is not None:
        listed = evidence.queries[["query", "target", "text"]].to_numpy()
        known = {query: (target, text) for query, target, text in listed}
    return {query: known.get(query, (query, "")) for query in sorted(evidence.votes["query"].unique())}


def gallery(evidence: Evidence, truth: pd.DataFrame) -> list[Showing]:
    """List the strips of every query. A method's strip holds judged candidates only, if any are judged."""
    if not evidence.images:
        return []
    strips: dict[str, list[Strip]] = {query: [] for query in targets(evidence)}
    crowd = truth[truth["group"] == 1]
    if evidence.rankings is not None:
        ranked = evidence.rankings.merge(
            crowd[["query", "item", "rank"]], how="inner" if len(crowd) else "left"
        )
        first = ranked.sort_values("score", ascending=False, kind="stable").groupby(["query", "method"])
        for (query, method), rows in first.head(DEPTH).groupby(["query", "method"]):
            ranks = [f"{rank:g}" for rank in rows["rank"].dropna()]
            strips.get(str(query), []).append(Strip(str(method), rows["item"].tolist(), ranks))
    for name, rows in crowd.groupby("query").head(DEPTH).groupby("query"):
        strips[str(name)].append(Strip(CROWD, rows["item"].tolist(), [f"{rank:g}" for rank in rows["rank"]]))
    return [
        Showing(query, target if target in evidence.images else "", text, strips[query])
        for query, (target, text) in targets(evidence).items()
        if strips[query]
    ]
