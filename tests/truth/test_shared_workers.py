"""Queries that the same workers answer are less evidence than queries with workers of their own."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array

import evalkit
from evalkit.files.bundle import write_bundle
from evalkit_analysis.base.csv_text import csv_text
from evalkit_analysis.pooled.truth.jackknife import MOST_GROUPS, worker_groups
from evalkit_analysis.pooled.truth.qrels import qrels_text
from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.pooled.truth.significance import clustered_mean
from evalkit_analysis.report.pooled.notes import score_notes
from evalkit_analysis.settings import AnalysisSettings
from tests.support.worker_tastes import leaning_study
from tests.truth.kit import analysed


def study(seed, **design):
    return leaning_study(np.random.default_rng(seed), **{"queries": 20} | design)


def at_ten(found):
    return found.comparisons.query("k == 10").iloc[0]


@pytest.fixture(scope="module")
def lucky():
    """People like both methods equally, but the eight who voted happen to lean one way."""
    evidence = study(8)
    return evidence, analysed(evidence.votes, evidence.rankings)


def test_a_crowd_that_happens_to_lean_names_no_winner(lucky):
    _, found = lucky
    paired = found.ndcg.query("k == 10").pivot(index="method", columns="query", values="ndcg").to_numpy()
    assert stats.ttest_rel(*paired).pvalue < 0.001
    assert set(found.comparisons["verdict"]) == {"not significant"}


def test_it_is_no_agreement_with_captions_either():
    evidence = study(8)
    a, b = (rows.set_index(["query", "item"])["score"] for _, rows in evidence.rankings.groupby("method"))
    found = analysed(evidence.votes, text_truth=(a - b).reset_index())
    assert stats.ttest_1samp(found.text_agreement["spearman"], 0).pvalue < 0.001
    assert found.text_mean.p > 0.01


def test_a_real_lead_still_shows():
    evidence = study(0, lead=0.4, taste=0.1)
    assert at_ten(analysed(evidence.votes, evidence.rankings))["verdict"] == "better"


@pytest.mark.parametrize("name", ["ground_truth.csv", "ground_truth.qrels"])
def test_scoring_against_a_reports_files_allows_for_its_workers_too(lucky, tmp_path, name):
    evidence, found = lucky
    (tmp_path / "ground_truth.csv").write_text(csv_text(found.ground_truth))
    (tmp_path / "ground_truth.qrels").write_text(qrels_text(found.ground_truth))
    evidence.rankings.to_csv(tmp_path / "rankings.csv", index=False)
    scores = evalkit.score(tmp_path / name, tmp_path / "rankings.csv")
    assert scores.comparisons["p"].tolist() == pytest.approx(found.comparisons["p"].tolist(), rel=0.01)


def test_so_does_scoring_against_a_bundle(lucky, tmp_path):
    evidence, found = lucky
    write_bundle(evidence, AnalysisSettings(resamples=20), tmp_path / "bundle")
    scores = evalkit.score(tmp_path / "bundle", evidence.rankings)
    assert scores.comparisons["p"].tolist() == pytest.approx(found.comparisons["p"].tolist())


def test_a_truth_that_lacks_its_workers_says_so(lucky):
    evidence, found = lucky
    grades = score_rankings(found.ground_truth[["query", "item", "relevance"]], evidence.rankings)
    assert "as given" in score_notes(grades)[-1]
    first_version = score_rankings(found.ground_truth.loc[:, :"group"], evidence.rankings)
    assert set(first_version.comparisons["verdict"]) == {"no verdict"}


def test_where_only_workers_differ_it_is_the_t_test_over_workers_with_a_wider_variance():
    tastes, queries = np.array([0.3, -0.1, 0.25, 0.05, 0.4]), 1000
    without_each = (tastes.sum() - tastes) / 4
    replicates = np.tile(without_each[:, None], queries)
    mean = clustered_mean(np.full(queries, tastes.mean()), csr_array((queries, 1)), replicates)
    expected = stats.ttest_1samp(tastes.mean() + (tastes - tastes.mean()) * (5 / 4) ** 0.5, 0)
    assert (mean.p, mean.low, mean.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_a_replicate_is_the_ranking_from_the_other_workers_votes(lucky):
    evidence, found = lucky
    (first,) = (worker for worker, group in worker_groups(evidence.votes).items() if group == 0)
    rest = analysed(evidence.votes[evidence.votes["worker"] != first]).ground_truth
    both = found.ground_truth[["query", "item", "rank_without_1"]].merge(rest[["query", "item", "rank"]])
    assert both["rank_without_1"].tolist() == both["rank"].tolist()


def test_a_large_crowd_is_dealt_evenly_into_groups():
    groups = worker_groups(pd.DataFrame({"worker": [*map(str, range(100)), ""]}))
    assert np.bincount(list(groups.values())).tolist() == [5] * MOST_GROUPS
