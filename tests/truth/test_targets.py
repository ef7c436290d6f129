"""An item that is named like its query is the query's target only where queries are images."""

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

import evalkit
from evalkit_analysis.pooled.truth.scoring import score_rankings

TOPICS = ["1", "2", "3", "4"]
TRUTH = pd.DataFrame(
    [(topic, item, gain) for topic in TOPICS for item, gain in {"20": 3, "21": 2, "22": 1}.items()],
    columns=["query", "item", "gain"],
)


def run(lists):
    rows = [(query, "m", item, -at) for query, items in lists.items() for at, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["query", "method", "item", "score"])


def test_topic_1_keeps_image_1_as_trec_eval_does():
    rankings = run(dict.fromkeys(TOPICS, ("1", "20", "21", "22", "2", "3", "4")))
    qrels = {topic: {"20": 3, "21": 2, "22": 1} for topic in TOPICS}
    runs = {query: dict(rows[["item", "score"]].to_numpy()) for query, rows in rankings.groupby("query")}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.5"}).evaluate(runs)
    ours = evalkit.score(TRUTH, rankings, ks=[5]).ndcg.set_index("query")["ndcg"]
    assert ours.to_dict() == pytest.approx({topic: theirs[topic]["ndcg_cut_5"] for topic in TOPICS})


def test_a_search_by_image_loses_its_own_target_unless_the_queries_are_said_to_have_none():
    rankings = run({topic: (topic, "20", "21", "22") for topic in TOPICS})
    assert np.allclose(score_rankings(TRUTH, rankings, ks=[1]).ndcg["ndcg"], 1)
    words = pd.DataFrame({"query": TOPICS, "text": "a dog"})
    assert np.allclose(evalkit.score(TRUTH, rankings, queries=words, ks=[1]).ndcg["ndcg"], 0)
