import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, ttest_rel

from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import StudyFacts
from evalkit_analysis.pooled.truth.qrels import qrels_text
from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.report.pooled.ndcg_sentences import ndcg_statements
from evalkit_analysis.report.pooled.notes import score_notes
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


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1))
def test_short_partial_and_untidy_runs_score_as_in_trec_eval_with_c(seed):
    """Rows are shuffled and repeated, lists are short and hold unjudged items, and queries are skipped."""
    rng = np.random.default_rng(seed)
    qrels, run = {}, {}
    for query in "abcd":
        judged = rng.choice(names(20), rng.integers(1, 15), replace=False).tolist()
        qrels[query] = {item: int(rng.integers(0, 4)) for item in judged} | {judged[0]: 2}
    for query in ["a", *rng.choice(list("bcde"), 2, replace=False).tolist()]:
        found = rng.choice(names(20), rng.integers(1, 12), replace=False).tolist()
        run[query] = dict(zip(found, (rng.permutation(len(found)) - 3.0).tolist(), strict=True))
    truth = pd.concat(
        graded(list(row.values()), query).assign(item=list(row)) for query, row in qrels.items()
    )
    tidy = pd.concat(ranked(list(row.values()), query=query, items=row) for query, row in run.items())
    untidy = pd.concat([tidy, tidy.head(2).assign(score=-99.0)]).sample(frac=1, random_state=rng)

    ours = score_rankings(truth, untidy, ks=[1, 5, 30])
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.1,5,30"}).evaluate(run)
    expected = [
        [theirs[query][f"ndcg_cut_{k}"] if query in run else 0 for k in (1, 5, 30)] for query in qrels
    ]
    assert ours.ndcg["ndcg"].tolist() == pytest.approx(np.ravel(expected))
    assert ours.curves["ndcg"].tolist() == pytest.approx(np.mean(expected, axis=0))


def test_a_verdict_has_an_interval_clear_of_zero_even_where_every_query_gives_the_same_tiny_lead():
    truth, rankings = [], []
    for query in "abcdefghijklmnop":
        items = [query + end for end in "123"]
        truth.append(graded([1, 0.9999, 0], query).assign(item=items))
        for method, scores in {"exact": [3, 2, 1], "near": [2, 3, 1]}.items():
            rankings.append(ranked(scores, query=query, method=method, items=items))
    scores = score_rankings(pd.concat(truth), pd.concat(rankings), ks=[10])
    assert scores.comparisons["verdict"].item() == "worse"
    assert scores.comparisons["high"].item() < 0
    assert "interval 0.00001 to 0.00002" in ndcg_statements(scores)[-1].figures


def test_white_space_in_ids_does_not_split_a_qrels_line():
    truth = analysed(listed(("GPT 4", "a\tb", "left", 3)).assign(query="red shoe")).ground_truth
    assert qrels_text(truth) == "red%20shoe 0 GPT%204 10000\nred%20shoe 0 a%09b 9543\n"


@pytest.mark.parametrize("column", ["relevance", "score"])
def test_scoring_an_old_truth_repeats_the_analysis(study, found, column):
    scores = score_rankings(
        found.ground_truth.filter(regex=f"^(query|item|{column}|rank_without.*)$"), study[1]
    )
    expected = found.ndcg[found.ndcg["k"].isin([5, 10, 20, 30])].reset_index(drop=True)
    shared = scores.ndcg.columns.drop(["at_least", "at_most"])
    pd.testing.assert_frame_equal(scores.ndcg[shared], expected[shared])
    pd.testing.assert_frame_equal(scores.comparisons, found.comparisons)


def test_with_no_worker_or_image_in_common_methods_get_corrected_paired_tests(study):
    votes, rankings = study
    own = {side: votes["query"] + votes[side] for side in ("left", "right")}
    found = analysed(
        votes.drop(columns="worker").assign(**own), rankings.assign(item=rankings["query"] + rankings["item"])
    )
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


def test_queries_missing_on_either_side_or_with_nothing_relevant_are_named():
    truth = pd.concat(
        [graded([1, 0], "hit"), graded([1, 0], "miss"), graded([0, 0], "void"), graded([1], "old")]
    )
    rankings = [ranked([2, 1], query=query) for query in ("hit", "void", "new")]
    scores = score_rankings(truth, pd.concat([*rankings, ranked([1], query="miss", items="x")]), ks=[10])
    assert scores.ndcg[["query", "ndcg", "judged"]].values.tolist() == [
        ["hit", 1, 1],
        ["miss", 0, 0],
        ["old", 0, 1],
    ]
    assert scores.curves[["ndcg", "judged", "queries"]].values.tolist() == [[1 / 3, 0.5, 3]]
    assert scores.missing[["query", "reason"]].values.tolist() == [
        ["new", "not in the truth"],
        ["old", "not in the rankings"],
        ["void", "nothing relevant"],
    ]
    assert all(
        any(f": {query} (1 in all)" in note for note in score_notes(scores))
        for query in ("new", "old", "void")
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
