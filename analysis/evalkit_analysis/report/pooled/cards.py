"""The cards of a pooled study: each method's first candidates, its score and its ring verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from evalkit_analysis.forced_choice import FEATURES, unit_vectors
from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.report import cards, numbers
from evalkit_analysis.report.cards import Card, Key, Outcome, Strip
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
    for query, strip in _by_features(found, truth, depth):
        strips[query].append(strip)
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
        yield (query, method), Strip(outcomes=[Outcome(score, f"{name}: {show(score)}")])


def _by_features(found: PooledFindings, truth: pd.DataFrame, depth: int) -> Iterator[tuple[str, Strip]]:
    """Where the features are scored as a method, yield each query's candidates by cosine, and its score."""
    evidence = found.evidence
    if evidence.features is None or FEATURES not in found.forced_choice["method"].tolist():
        return
    targets = {} if evidence.queries is None else dict(evidence.queries[["query", "target"]].to_numpy())
    for query, ranked in truth.groupby("query"):
        name = str(query)
        tally = evidence.tallies[name]
        vectors = unit_vectors(evidence.features.reindex([targets.get(name, name), *tally.items]))
        cosines, pairs = vectors[1:] @ vectors[0], tally.pairs  # NaN where either has no features
        lead, first_share = cosines[pairs.first] - cosines[pairs.second], pairs.won / (pairs.won + pairs.lost)
        earned = (0.5 + np.sign(lead) * (first_share - 0.5))[~np.isnan(lead)]
        if len(earned):
            order = pd.DataFrame({"item": tally.items, "cosine": cosines}).dropna().nlargest(depth, "cosine")
            rows = order.merge(ranked).assign(method=FEATURES)
            outcome = Outcome(earned.mean(), f"2AFC score: {numbers.share(earned.mean())}")
            yield name, Strip(FEATURES, *cards.gathered(rows, ranked=True)[name, FEATURES], [outcome])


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
