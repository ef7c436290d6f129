import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy.stats import false_discovery_control, ttest_rel

from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.evidence import StudyFacts
from evalkit_analysis.truth.qrels import qrels_text
from evalkit_analysis.truth.scoring import score_rankings
from tests.truth.kit import analysed, listed, names, ranked, simulated


@pytest.fixture(scope="module")
def study():
    """Twelve queries whose first 40 of 60 candidates were voted on. Only `stray` ranks the others high."""
    rng = np.random.default_rng(0)
    votes, rankings = [], []
    for query in "abcdefghijkl":
        strength = np.r_[rng.normal(size=40), np.full(20, -99)]
        votes.append(simulated(strength[:40], rng, query=query))
        for method, noise in {"good": 0.3, "poor": 3, "stray": 200}.items():
            rankings.append(ranked(strength + rng.normal(0, noise, 60), query=query, method=method))
    return pd.concat(votes), pd.concat(rankings)


@pytest.fixture(scope="module")
def found(study):
    return analysed(*study)


def graded(grades, query="q"):
    return pd.DataFrame({"query": query, "item": names(len(grades)), "gain": grades})


def test_trec_eval_gives_our_ndcg_on_our_qrels(study, found):
    qrels = pytrec_eval.parse_qrel(qrels_text(found.ground_truth).splitlines())
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.1,10,30"})
    for method, rows in study[1].groupby("method"):
        run = {query: part.set_index("item")["score"].to_dict() for query, part in rows.groupby("query")}
        theirs = evaluator.evaluate(run)
        for row in found.ndcg[
            (found.ndcg["method"] == method) & found.ndcg["k"].isin([1, 10, 30])
        ].itertuples():
            assert row.ndcg == pytest.approx(theirs[row.query][f"ndcg_cut_{row.k}"], abs=1e-3)


def test_white_space_in_ids_does_not_split_a_qrels_line():
    truth = analysed(listed(("GPT 4", "a\tb", "left", 3)).assign(query="red shoe")).ground_truth
    assert qrels_text(truth) == "red%20shoe 0 GPT%204 10000\nred%20shoe 0 a%09b 9543\n"


@pytest.mark.parametrize("column", ["relevance", "score"])
def test_scoring_an_old_truth_repeats_the_analysis(study, found, column):
    scores = score_rankings(found.ground_truth[["query", "item", column]], study[1])
    expected = found.ndcg[found.ndcg["k"].isin([5, 10, 20, 30])].reset_index(drop=True)
    pd.testing.assert_frame_equal(scores.ndcg, expected[scores.ndcg.columns])
    pd.testing.assert_frame_equal(scores.comparisons, found.comparisons)


def test_methods_are_compared_by_corrected_paired_tests(found):
    tested = found.comparisons.query("verdict != 'no verdict'")
    table = found.ndcg.pivot(index="query", columns=["method", "k"], values="ndcg")
    expected = [ttest_rel(table["poor", k], table["good", k]).pvalue for k in (5, 10, 20, 30)]
    assert tested[["method", "baseline", "verdict"]].values.tolist() == [["poor", "good", "worse"]] * 4
    assert tested["p"].tolist() == pytest.approx(expected)
    assert tested["p_adjusted"].tolist() == pytest.approx(false_discovery_control(expected))


@pytest.mark.parametrize(("pool_from", "verdict"), [(("good",), "no verdict"), (("poor",), "worse")])
def test_a_method_with_unjudged_items_loses_only_where_neither_picked_the_pool(study, pool_from, verdict):
    facts = StudyFacts("s", "similarity", pool_from=pool_from)
    rows = analysed(*study, study=facts, settings={"baseline": "good"}).comparisons
    assert set(rows.loc[rows["method"] == "stray", "verdict"]) == {verdict}


def test_ninety_six_tests_of_nothing_name_no_winner():
    rng = np.random.default_rng(2)
    truth = pd.concat(graded(rng.random(40), query) for query in "abcdefgh")
    rankings = [ranked(rng.random(40), query=q, method=f"m{m}") for q in "abcdefgh" for m in range(25)]
    rows = score_rankings(truth, pd.concat(rankings), baseline="m0").comparisons
    assert len(rows) == 96
    assert (rows["p"] < 0.05).any()
    assert set(rows["verdict"]) == {"not significant"}


def test_queries_missing_on_either_side_or_with_nothing_relevant_are_named_and_left_out():
    truth = pd.concat(
        [graded([1, 0], "hit"), graded([1, 0], "miss"), graded([0, 0], "void"), graded([1], "old")]
    )
    rankings = [ranked([2, 1], query=query) for query in ("hit", "void", "new")]
    scores = score_rankings(truth, pd.concat([*rankings, ranked([1], query="miss", items="x")]), ks=[10])
    assert scores.ndcg[["query", "ndcg", "judged"]].values.tolist() == [["hit", 1, 1], ["miss", 0, 0]]
    assert scores.curves[["ndcg", "queries"]].values.tolist() == [[0.5, 2]]
    assert scores.missing[["query", "reason"]].values.tolist() == [
        ["new", "not in the truth"],
        ["old", "not in the rankings"],
        ["void", "nothing relevant"],
    ]
    assert all(
        any(f": {query} (1 in all)" in note for note in scores.notes) for query in ("new", "old", "void")
    )


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (graded([1, 2], "other"), "share no query"),
        (pd.concat([graded([1]), graded([2])]), "twice"),
        (graded([1, np.nan]), "missing"),
        (graded([1, 5000]).rename(columns={"gain": "relevance"}), "above 100"),
    ],
)
def test_a_truth_that_cannot_be_used_is_refused(truth, message):
    with pytest.raises(EvalkitError, match=message):
        score_rankings(truth, ranked([1, 2]))
