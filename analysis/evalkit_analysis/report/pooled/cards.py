"""The cards of a pooled study: each method's first candidates, its score and its ring verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.report import cards, numbers
from evalkit_analysis.report.cards import Card, Key, Strip
from evalkit_analysis.report.parts import Featured
from evalkit_analysis.report.pooled.order_sections import MARKS
from evalkit_analysis.report.tables import Marked, tone_of


def query_cards(found: PooledFindings, featured: Featured) -> list[Card]:
    """Make the cards. The crowd's own order is the last strip of each."""
    queries = cards.choose_queries(found, len(featured.methods) + 1)
    truth = found.truth.ground_truth[found.truth.ground_truth["query"].isin(queries)]
    depth, rings = cards.list_depth(found, featured, queries), _rings(found, featured, queries)
    listed, scores = cards.first_listed(found.evidence, queries, depth, truth), dict(_scores(found, queries))
    results = {key: replace(scores.get(key, Strip()), marks=rings[key]) for key in {*listed, *scores}}
    strips = cards.method_strips(featured, listed, results)
    favourites = truth[truth["group"] == 1].groupby("query").head(depth).assign(method=cards.CROWD)
    for (query, _), (items, ranks) in cards.gathered(favourites, ranked=True).items():
        strips[query].append(Strip(cards.CROWD, items, ranks))
    return cards.cards_of(found.evidence, queries, strips)


def _scores(found: PooledFindings, queries: list[str]) -> Iterator[tuple[Key, Strip]]:
    """Yield each method's NDCG in each query, or its agreement in a study that has no NDCG."""
    ndcg, k = found.truth.ndcg, found.truth.k
    show: numbers.Format
    if len(ndcg):
        rows, column, name, show = ndcg[ndcg["k"] == k], "ndcg", f"NDCG@{k}", numbers.decimal
    else:
        rows, column, name, show = found.agreement, "share", "agreement", numbers.share
    for query, method, score in rows.loc[rows["query"].isin(queries), ["query", "method", column]].to_numpy():
        yield (query, method), Strip(score=score, result=f"{name}: {show(score)}")


def _rings(
    found: PooledFindings, featured: Featured, queries: list[str]
) -> dict[Key, dict[str, list[Marked]]]:
    tests = found.tests
    contrasts = tests.contrasts
    pair = featured.methods[:2]
    contrasts = contrasts[contrasts["method"].isin(pair) & contrasts["baseline"].isin(pair)]
    families = (
        (tests.retrieval, "Finds closer images than chance", tests.retrieval["tested_share"] - 0.5),
        (tests.rings, "People agree with its order", tests.rings["tested_share"] - 0.5),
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
