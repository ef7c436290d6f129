"""Where a large study does less work, its results stay those of the whole."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.truth import resample, run
from evalkit_analysis.results import evaluate
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.fit import fit
from evalkit_analysis.statistics.models import svm_model
from tests.support.evidence import QUICK, planted, study_evidence


def test_only_the_default_resamples_are_cut_and_only_intervals_move(monkeypatch):
    evidence = Evidence(planted(queries=["q"])[0])
    whole = run.establish(evidence, AnalysisSettings())
    monkeypatch.setattr(run, "_MANY_PAIRS", 10)
    cut, asked = (run.establish(evidence, AnalysisSettings(resamples=count)) for count in (1000, 300))
    assert [truth.reliability["resamples"].item() for truth in (whole, cut, asked)] == [1000, 119, 300]
    moved = whole.ground_truth.compare(cut.ground_truth)
    assert set(moved.columns.get_level_values(0)) <= {"rank_low", "rank_high"}


def test_resamples_fitted_one_by_one_equal_those_fitted_together(monkeypatch):
    voters = resample.voters_of(Evidence(planted(queries=["q"])[0]).tallies["q"])
    model, rng = svm_model(voters.pairs.size, 1.0), np.random.default_rng(0)
    refit = resample.Refit(voters, model, fit(voters.pairs, model, voters.pairs.groups()))
    weights, push = voters.resampled(5, rng), rng.standard_normal((voters.pairs.size, 5), np.float32)
    together = refit(weights, push)
    monkeypatch.setattr(resample, "_BLOCK", 1)
    assert refit(weights, push) == pytest.approx(together, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("queries", ["a", "abc"])
def test_the_results_with_excluded_votes_are_those_of_a_whole_analysis(queries):
    evidence = study_evidence(queries=queries)
    quick = evaluate(evidence, QUICK).exclusions.table
    all_votes = pd.concat([evidence.votes, evidence.excluded], ignore_index=True)
    whole = evaluate(replace(evidence, votes=all_votes, excluded=None), QUICK)
    ndcg = whole.truth.curves.query("truth == 'human' and k == 10")["ndcg"]
    assert list(quick["effect_with_excluded"]) == pytest.approx([*whole.inference.overall["effect"], *ndcg])
    assert list(quick["verdict_with_excluded"]) == [*whole.inference.overall["verdict"], "", ""]
