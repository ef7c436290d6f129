"""Different questions are never pooled."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalkit
from evalkit import EvalkitError
from evalkit.files.bundle import write_bundle
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.stopping import decided_pairs
from evalkit_analysis.settings import AnalysisSettings
from tests.report.kit import contents
from tests.support.head_to_head import Contest

RAG = (
    "correctness_topical coherence_logical coherence_stylistic coverage_broad coverage_deep "
    "consistency_internal quality_overall"
)


def wide():
    """Six workers on ten prompts. `a` wins nine in ten on sharpness, and one in ten on fidelity."""
    rows = []
    for at, (prompt, worker) in enumerate(np.ndindex(10, 6)):
        left, right = "ab" if at % 2 else "ba"
        sharper, truer = "ba" if (prompt + worker) % 10 == 0 else "ab"
        side = {left: "left", right: "right"}
        rows.append((f"p{prompt}", f"w{worker}", left, right, side[sharper], side[truer]))
    return pd.DataFrame(rows, columns=["prompt", "worker", "left", "right", "sharpness", "fidelity"])


def long(name="criterion"):
    return wide().melt(["prompt", "worker", "left", "right"], var_name=name, value_name="winner")


def shares(results):
    return results.tables["preference"].set_index("criterion")["share"].to_dict()


@pytest.mark.parametrize("name", ["criterion", "Dimension", "ASPECT"])
def test_each_criterion_has_its_own_share_from_rows_or_from_columns(name):
    by_rows, by_columns = (
        evalkit.analyze(votes=long(name)),
        evalkit.analyze(votes=wide(), criteria="sharpness, fidelity"),
    )
    assert shares(by_rows) == shares(by_columns) == pytest.approx({"sharpness": 0.1, "fidelity": 0.9})
    assert (
        by_rows.summary.answer.claim
        == "It depends on the criterion. People prefer a on sharpness, but b on fidelity."
    )
    assert by_rows.board.leaderboard[["criterion", "method"]].sum(axis="columns").tolist() == [
        "sharpnessa",
        "sharpnessb",
        "fidelityb",
        "fidelitya",
    ]


def test_the_queries_table_can_give_the_criterion_and_letter_case_does_not_split_one():
    votes = long().assign(query=lambda rows: rows["prompt"] + rows["criterion"])
    queries = votes[["query", "criterion"]].drop_duplicates()
    queries.loc[queries.index[1::2], "criterion"] = queries["criterion"].str.upper()
    found = evalkit.analyze(votes=votes.drop(columns="criterion"), queries=queries, task="compare")
    assert shares(found) == pytest.approx({"sharpness": 0.1, "fidelity": 0.9})


def three_criteria():
    parts = [
        Contest(strengths, hits=12).votes(np.random.default_rng(seed)).assign(criterion=f"c{seed}")
        for seed, strengths in enumerate([(2, 0, 0), (0, 0, 0.8), (0, 0.1, 0)])
    ]
    return pd.concat(parts, ignore_index=True).drop(columns="automatic")


def test_a_criterion_is_analysed_as_it_would_be_alone_and_all_are_corrected_together():
    votes = three_criteria()
    tables = evalkit.analyze(votes=votes, task="compare").tables
    for criterion, own in votes.groupby("criterion"):
        alone = evalkit.analyze(votes=own.drop(columns="criterion"), task="compare").tables
        for name, columns in {
            "preference": ["share", "low", "high", "p"],
            "leaderboard": ["score", "low", "high", "win_share"],
            "win_matrix": ["wins", "losses"],
            "worker_agreement": ["agreement"],
        }.items():
            rows = tables[name][tables[name]["criterion"] == criterion]
            assert rows[columns].to_numpy() == pytest.approx(alone[name][columns].to_numpy())
    preference = tables["preference"]
    assert preference["p_adjusted"].to_numpy() == pytest.approx(
        stats.false_discovery_control(preference["p"])
    )


def test_a_pair_stops_only_once_every_criterion_has_decided_it():
    votes = three_criteria()

    def decided(*criteria):
        return decided_pairs(
            Evidence(votes[votes["criterion"].isin(criteria)], study=StudyFacts("", "", planned_hits=12))
        )

    assert decided("c0") == {frozenset(("m0", "m1")), frozenset(("m0", "m2"))}
    assert decided("c0", "c2") == set()


def test_a_criterion_that_one_query_has_gets_no_verdict_for_others():
    votes = long()
    votes = votes[(votes["criterion"] == "sharpness") | (votes["prompt"] == "p1")]
    row = evalkit.analyze(votes=votes).tables["preference"].iloc[1]
    assert (row["low"], row["high"], row["p"]) == (0, 1, 1)


def test_a_metric_and_the_cards_keep_the_criteria_apart():
    votes = long()
    metric = pd.DataFrame(
        [(f"p{at}", "sharp", item, item == "a") for at in range(10) for item in "ab"],
        columns=["query", "method", "item", "score"],
    )
    found = evalkit.analyze(votes=votes, rankings=metric.astype({"score": float}), task="compare")
    assert found.forced_choice["score"].tolist() == pytest.approx([0.9, 0.1])
    strip = contents(found).cards[1].strips[0]
    assert {outcome.criterion: outcome.words for outcome in strip.outcomes} == {
        "sharpness": "wins 6 of 6",
        "fidelity": "wins 0 of 6",
    }


def test_criteria_and_other_columns_survive_a_bundle(tmp_path):
    votes = long().rename(columns={"prompt": "query"}).assign(site="lab")
    write_bundle(
        Evidence(votes, study=StudyFacts("s", "compare"), compares="methods"), AnalysisSettings(), tmp_path
    )
    found = evalkit.analyze(bundle=tmp_path)
    assert shares(found) == pytest.approx({"sharpness": 0.1, "fidelity": 0.9})
    assert set(found.evidence.votes["site"]) == {"lab"}


def test_items_are_ranked_anew_on_each_criterion_and_rankings_are_not_tested_against_a_mixture():
    truth = evalkit.analyze(votes=long(), task="similarity", settings={"resamples": 20}).truth.ground_truth
    first = truth[truth["rank"] == 1].set_index("query")["item"]
    assert (first["p1: sharpness"], first["p1: fidelity"]) == ("a", "b")
    rankings = pd.DataFrame({"query": "p1", "item": ["a", "b"], "score": [2, 1]})
    with pytest.raises(EvalkitError, match="several criteria"):
        evalkit.analyze(votes=long(), rankings=rankings, task="similarity")


def test_names_of_criteria_stay_text_and_get_files_of_their_own(tmp_path):
    names = {"c0": "<b>a/b</b>", "c1": "../A B", "c2": "answer"}
    report = evalkit.analyze(
        votes=three_criteria().replace({"criterion": names}), task="compare", out=tmp_path
    ).report
    assert "<b>a/b" not in report.read_text() and report.read_text().count('id="answer"') == 1
    assert len(list(tmp_path.glob("tables/leaderboard-*.tex"))) == 3


def test_the_rag_corpus_has_seven_leaderboards_and_its_known_shares(data):
    found = evalkit.analyze(votes=data / "rag-criteria/votes.csv", criteria=RAG.split(), answers={"N": "tie"})
    assert found.board.leaderboard.groupby("criterion", sort=False).size().to_dict() == dict.fromkeys(
        RAG.split(), 6
    )
    pair = found.tables["preference"].query("method == 'llm-essay' and baseline == 'human-bullet'")
    assert pair[["votes", "share"]].to_numpy()[:2].ravel() == pytest.approx(
        [470, 0.6021, 470, 0.4213], abs=5e-5
    )
    assert [claim.criterion for claim in found.summary.claims if claim.finding == "wins"] == RAG.split()


def test_a_criterion_named_like_another_role_is_only_a_criterion():
    votes = wide().drop(columns="worker").rename(columns={"fidelity": "subject"})
    found = evalkit.analyze(votes=votes, criteria="sharpness,subject")
    assert found.workers == 0 and shares(found) == pytest.approx({"sharpness": 0.1, "subject": 0.9})


def test_the_headline_claims_no_win_that_was_not_tested_and_hides_none_behind_a_baseline():
    votes = pd.concat(
        Contest((3, 0, 0)).votes(np.random.default_rng(0)).assign(criterion=name) for name in "xy"
    )
    without_m2 = votes[(votes["criterion"] == "x") | ((votes["left"] != "m2") & (votes["right"] != "m2"))]
    said = [
        evalkit.analyze(votes=rows, task="compare", settings={"baseline": baseline}).summary.answer.claim
        for rows, baseline in ((votes, None), (votes, "m2"), (without_m2, None))
    ]
    assert said[0] == "People prefer m0 to every other method on each of the 2 criteria."
    assert said[1] == "People rank m0 first on each of the 2 criteria."
    assert said[2] == "People prefer m0 to every other method on 1 of the 2 criteria: x."
