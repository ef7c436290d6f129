import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.pooled.truth.resample import Refit, voters_of
from evalkit_analysis.statistics import fit as fitting
from evalkit_analysis.statistics.fit import bradley_terry, fit, ranking_svm
from evalkit_analysis.statistics.models import bradley_terry_model, svm_model
from evalkit_analysis.statistics.pair_counts import PairCounts, pairs_of_matrix, win_matrix
from evalkit_analysis.tally import tallies
from tests.truth.kit import analysed, listed, simulated


def tally_of(seed, size=20, votes=600, spread=1.0):
    rng = np.random.default_rng(seed)
    return tallies(simulated(rng.normal(0, spread, size), rng, votes=votes))["q"]


def test_a_tie_is_half_a_win_each_way():
    tally = tallies(listed(("b", "a", "left", 2), ("a", "b", "tie", 1), ("007", "7", "right", 1)))["q"]
    assert tally.items.tolist() == ["007", "7", "a", "b"]
    assert tally.pairs.wins().tolist() == [[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0.5], [0, 0, 2.5, 0]]


@pytest.mark.parametrize("c", [0.01, 1, 20])
@pytest.mark.parametrize("spread", [1, 30])
@pytest.mark.parametrize("width", [0, 3, 40])
def test_the_ranking_svm_equals_linear_svc(c, spread, width):
    tally = tally_of(1, spread=spread)
    features = np.random.default_rng(2).normal(1, 1, (20, width))
    rows = np.hstack([np.eye(20), features])
    peer = LinearSVC(C=c, fit_intercept=False, tol=1e-12, max_iter=100_000)
    expected = rows @ peer.fit(rows[tally.left] - rows[tally.right], tally.outcome).coef_[0]
    found = ranking_svm(tally.pairs.wins(), c=c, features=features if width else None)
    assert found == pytest.approx(expected - expected.mean(), abs=2e-4)


def test_bradley_terry_equals_ridge_logistic_regression():
    tally, rows = tally_of(3), np.eye(20)
    peer = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    expected = peer.fit(rows[tally.left] - rows[tally.right], tally.outcome).coef_[0]
    assert bradley_terry(tally.pairs.wins()) == pytest.approx(expected, abs=1e-7)


def test_unregularised_bradley_terry_matches_llmfao(data):
    votes = pd.read_csv(data / "llmfao/crowd-comparisons.csv", dtype=str).assign(query="q")
    golden = pd.read_csv(data / "llmfao/llmfao-golden.csv").query("algorithm == 'bradley_terry'")
    truth = analysed(votes).ground_truth.set_index("item").loc[golden["item"]]
    strengths = np.exp(truth["bradley_terry"].to_numpy())
    assert strengths / strengths.sum() == pytest.approx(golden["score"].to_numpy(), rel=1e-5)


def test_ten_to_nothing_is_finite_unless_the_prior_is_refused():
    wins = [[0, 10], [0, 0]]
    assert ranking_svm(wins) == pytest.approx([20 / 41, -20 / 41])
    assert 1 < bradley_terry(wins)[0] < 5
    with pytest.raises(EvalkitError, match="prior"):
        bradley_terry(wins, prior=0)


@pytest.mark.parametrize("method", [ranking_svm, bradley_terry])
@pytest.mark.parametrize("wins", [np.eye(4)[[1, 0, 3, 2]], [[0, -1], [1, 0]], [[0, np.nan], [1, 0]], [1, 2]])
def test_wins_with_no_joint_order_or_no_meaning_are_refused(method, wins):
    with pytest.raises(EvalkitError):
        method(wins)


@given(st.integers(0, 2**32 - 1), st.integers(2, 9))
def test_lopsided_votes_converge_and_groups_are_found(seed, size):
    rng = np.random.default_rng(seed)
    wins = (10 ** rng.uniform(0, 5, (size, size))).round() * (rng.random((size, size)) < rng.random())
    np.fill_diagonal(wins, 0)
    pairs = pairs_of_matrix(wins)
    groups = pairs.groups()
    weak, strong = (connected_components(wins, connection=kind)[0] for kind in ("weak", "strong"))
    assert (groups.max() + 1, pairs.has_maximum()) == (weak, weak == strong)
    for model in (svm_model(size, 1), bradley_terry_model(groups, 0.1)):
        scores = fit(pairs, model, groups, start=pairs.log_odds())
        slope, _ = model.loss(scores[pairs.first] - scores[pairs.second], pairs.won, pairs.lost)
        assert pairs.totals(slope, -slope) + model.times_precision(scores) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("method", [ranking_svm, bradley_terry])
def test_the_sparse_solver_equals_the_dense_one(method, monkeypatch):
    wins = tally_of(4, size=120).pairs.wins()
    dense = method(wins)
    monkeypatch.setattr(fitting, "DENSE", 10)
    assert method(wins) == pytest.approx(dense, abs=1e-6)


@pytest.mark.parametrize(("size", "votes"), [(30, 3000), (30, 200), (600, 2500)])
@pytest.mark.parametrize("svm", [True, False])
def test_quick_refits_are_close_to_exact_ones(size, votes, svm):
    voters = voters_of(tally_of(5, size, votes, spread=2))
    pairs, groups = voters.pairs, voters.pairs.groups()
    model = svm_model(pairs.size, 1) if svm else bradley_terry_model(groups, 0.1)
    scores, weights = fit(pairs, model, groups), voters.resampled(8, np.random.default_rng(0))
    counts = (voters.votes @ weights).T.reshape(8, 2, -1).astype(float)
    exact = np.array(
        [fit(PairCounts(pairs.size, pairs.first, pairs.second, *c), model, groups) for c in counts]
    )
    assert (Refit(voters, model, scores)(weights) - exact).std() < 0.1 * (exact - scores).std()


@pytest.mark.parametrize("times", [3, 400])
def test_resampling_votes_keeps_each_counts_mean_and_variance(times):
    voters = voters_of(tallies(listed(*((f"a{at}", "b", "left", times) for at in range(40))))["q"])
    weights = voters.resampled(2000, np.random.default_rng(0))
    assert (weights.mean(), weights.var()) == pytest.approx((times, times), rel=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_the_quick_win_matrix_equals_the_counted_pairs(seed):
    tally = tally_of(seed)
    assert (win_matrix(tally.left, tally.right, tally.outcome, len(tally.items)) == tally.pairs.wins()).all()
