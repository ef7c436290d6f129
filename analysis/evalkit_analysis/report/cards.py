"""A card for each query: its pictures, how each method did, and its ring verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pandas as pd

from evalkit_analysis.base.wording import method_label
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.findings import Findings
from evalkit_analysis.pooled.truth.ranked_lists import Rankings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.parts import Featured, natural_key
from evalkit_analysis.report.sections.orders import MARKS
from evalkit_analysis.report.tables import Marked, tone_of
from evalkit_analysis.tally import left_shares

MOST_PICTURES = 1500
_MOST_CARDS, _MOST_STRIPS, _MOST_TILES = 2000, 6000, 20_000
_DEPTHS = (10, 5, 3, 1)
_CROWD = "The crowd"
_UNJUDGED = "not judged"

Key = tuple[str, str]
"""A query and a method."""


@dataclass(frozen=True)
class Strip:
    """One method on one query, or the crowd.

    Attributes
    ----------
    items, ranks
        Its first candidates, and the crowd's rank of each if the crowd ranked any.
    score, result
        How it did, as a number to sort by and in words.
    rings
        The verdict of each ring, by what was asked.
    """

    name: str
    items: list[str]
    ranks: list[str]
    score: float | None = None
    result: str = ""
    rings: dict[str, list[Marked]] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    """One query."""

    query: str
    target: str
    text: str
    strips: list[Strip]

    @property
    def scores(self) -> dict[str, float]:
        """Each method's score."""
        return {strip.name: round(strip.score, 4) for strip in self.strips if strip.score is not None}


def cards(found: Findings, featured: Featured) -> list[Card]:
    """Make the cards, in natural order. Of very many queries, those with the most votes get one."""
    evidence, truth = found.evidence, found.truth.ground_truth
    queries = _chosen_queries(found, len(featured.methods))
    truth = truth[truth["query"].isin([] if found.board else queries)]
    shown = found.study.procedure.get("list_length", _DEPTHS[0])  # head to head, people saw no further
    depth = max(1, min(shown, _DEPTHS[0], _MOST_TILES // (len(queries) * (len(featured.methods) + 1))))
    listed, rings = _first_listed(evidence, truth, queries, depth), _rings(found, featured, queries)
    results = dict(_wins(evidence, queries) if found.board else _scores(found, queries))
    place = {method: at for at, method in enumerate(featured.methods)}
    strips = defaultdict(list)
    for key in sorted({*listed, *results}, key=lambda key: (place.get(key[1], len(place)), key)):
        query, method = key
        items, ranks = listed.get(key, ([], []))
        score, result = results.get(key, (None, ""))
        strips[query].append(Strip(method_label(method, [_CROWD]), items, ranks, score, result, rings[key]))
    favourites = truth[truth["group"] == 1].groupby("query").head(depth).assign(method=_CROWD)
    for (query, _), (items, ranks) in _gathered(favourites, ranked=True).items():
        strips[query].append(Strip(_CROWD, items, ranks))
    asked = {}
    if evidence.queries is not None:
        asked = {query: rest for query, *rest in evidence.queries[["query", "target", "text"]].to_numpy()}
    made = []
    for query in queries:
        target, text = asked.get(query, (query, ""))
        made.append(Card(query, target if target in evidence.images else "", text, strips[query]))
    return _within_budget(made, evidence)


def pictured(made: list[Card], evidence: Evidence) -> list[str]:
    """List the items of these cards that have a picture, each once, in the order of the cards."""
    items = (item for card in made for strip in card.strips for item in (card.target, *strip.items))
    return [item for item in dict.fromkeys(items) if item in evidence.images]


def _within_budget(made: list[Card], evidence: Evidence) -> list[Card]:
    """Shorten the strips until the page can hold their pictures, so that every query keeps some."""
    for depth in _DEPTHS[1:]:
        if len(pictured(made, evidence)) <= MOST_PICTURES:
            break
        made = [replace(card, strips=[_shortened(strip, depth) for strip in card.strips]) for card in made]
    return made


def _shortened(strip: Strip, depth: int) -> Strip:
    return replace(strip, items=strip.items[:depth], ranks=strip.ranks[:depth])


def _chosen_queries(found: Findings, methods: int) -> list[str]:
    counts = found.evidence.votes["query"].value_counts()
    votes = dict(counts[counts > 0].items())
    strips = min(methods, 2 * counts.sum() // len(votes)) if found.board else methods + 1
    names = sorted(map(str, votes), key=natural_key)
    kept = set(sorted(names, key=lambda name: -votes[name])[: min(_MOST_CARDS, _MOST_STRIPS // strips)])
    return [name for name in names if name in kept]


def _first_listed(
    evidence: Evidence, truth: pd.DataFrame, queries: list[str], depth: int
) -> dict[Key, tuple[list[str], list[str]]]:
    """Return the head of each list as NDCG sees it, with the crowd's ranks."""
    if evidence.rankings is None:
        return {}
    rankings = evidence.rankings[evidence.rankings["query"].isin(queries)].dropna(subset="score")
    best_first = rankings.sort_values("score", ascending=False, kind="stable")
    first = best_first.groupby(["query", "method"]).head(depth + 1)  # one of them may be the target
    given = {} if evidence.queries is None else dict(evidence.queries[["query", "target"]].to_numpy())
    lists = Rankings(rankings, given)
    first = first.merge(truth[["query", "item", "rank"]], how="left")
    candidate = (
        first["item"] != first["query"].map({query: lists.target(query) for query in queries})
    ) | first["rank"].notna()
    return _gathered(first[candidate].groupby(["query", "method"]).head(depth), ranked=len(truth) > 0)


def _gathered(rows: pd.DataFrame, *, ranked: bool) -> dict[Key, tuple[list[str], list[str]]]:
    lists: dict[Key, tuple[list[str], list[str]]] = {}
    for query, method, item, rank in rows[["query", "method", "item", "rank"]].to_numpy():
        items, ranks = lists.setdefault((query, method), ([], []))
        items.append(item)
        if ranked:
            ranks.append(_UNJUDGED if pd.isna(rank) else numbers.count(rank))
    return lists


def _scores(found: Findings, queries: list[str]) -> Iterator[tuple[Key, tuple[float, str]]]:
    """Yield each method's NDCG in each query, or its agreement in a study that has no NDCG."""
    ndcg, k = found.truth.ndcg, found.truth.k
    show: numbers.Format
    if len(ndcg):
        rows, column, name, show = ndcg[ndcg["k"] == k], "ndcg", f"NDCG@{k}", numbers.decimal
    else:
        rows, column, name, show = found.agreement, "share", "agreement", numbers.share
    for query, method, score in rows.loc[rows["query"].isin(queries), ["query", "method", column]].to_numpy():
        yield (query, method), (score, f"{name}: {show(score)}")


def _wins(evidence: Evidence, queries: list[str]) -> Iterator[tuple[Key, tuple[float, str]]]:
    """Yield each method's win share in each query."""
    votes = evidence.votes[evidence.votes["query"].isin(queries)]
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
        yield (query, method), (won / met, f"wins {numbers.count(won)} of {met:,}")


def _rings(found: Findings, featured: Featured, queries: list[str]) -> dict[Key, dict[str, list[Marked]]]:
    inference = found.inference
    contrasts = inference.contrasts
    pair = featured.methods[:2]
    contrasts = contrasts[contrasts["method"].isin(pair) & contrasts["baseline"].isin(pair)]
    families = (
        (inference.retrieval, "Finds closer images than chance", inference.retrieval["tested_share"] - 0.5),
        (inference.rings, "People agree with its order", inference.rings["tested_share"] - 0.5),
        (contrasts, "Orders better than " + contrasts["baseline"], contrasts["tested_difference"]),
    )
    rings: dict[Key, dict[str, list[Marked]]] = defaultdict(lambda: defaultdict(list))
    for table, questions, leads in families:
        rows = table.assign(question=questions, lead=leads)[table["query"].isin(queries)]
        columns = ["query", "method", "question", "top", "p_adjusted", "verdict", "lead"]
        for query, method, question, top, p_adjusted, verdict, lead in rows[columns].to_numpy():
            tone = tone_of(p_adjusted, verdict, in_favour=lead > 0)
            rings[query, method][question].append(Marked(f"{top}{MARKS[tone]}", tone))
    return rings
