import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.metrics import dcg_score

from evalkit_analysis.ndcg import gains, ideal_dcg, ndcg, random_ndcg, relevance
from evalkit_analysis.pooled.truth.ranked_lists import Rankings
from tests.truth.kit import names, ranked

seeds = st.integers(0, 2**32 - 1)


@given(st.permutations([10, 0, 0, 1, 5]))
def test_tied_scores_give_one_ndcg_whatever_the_items_order(grades):
    assert ndcg(grades, np.ones(5), [5])[0, 0] == pytest.approx(0.690979, abs=1e-6)
    assert random_ndcg(grades, [5])[0, 0] == pytest.approx(0.690979, abs=1e-6)


def test_nothing_relevant_retrieved_is_zero_and_nothing_relevant_is_undefined():
    found = ndcg([[0, 0, 3, 1], [0, 0, 0, 0]], [[2, 1, np.nan, np.nan], [1, 2, 3, 4]], [2, 4])
    assert found[0].tolist() == [0, 0]
    assert np.isnan(found[1]).all()


def test_relevance_falls_evenly_to_the_cutoff():
    assert relevance(gains(-np.arange(32)))[0] == pytest.approx([*(np.arange(30, 0, -1) / 30), 0, 0])


def test_unjudged_items_gain_nothing():
    assert gains([np.nan, 1, np.nan])[0].tolist() == [0, 1, 0]


@given(seeds, st.integers(1, 60), st.integers(1, 40))
def test_tied_items_share_their_mean_gain(seed, size, cutoff):
    truth = np.random.default_rng(seed).integers(0, 12, (3, size))
    for row, found in zip(truth, gains(truth, cutoff=cutoff), strict=True):
        plain = 2 ** np.maximum((cutoff + 1 - rankdata(-row, "ordinal")) / cutoff, 0) - 1
        assert found == pytest.approx([plain[row == value].mean() for value in row])


@given(seeds, st.integers(2, 80), st.integers(1, 100))
def test_ndcg_equals_scikit_learns_with_ties_and_unlisted_items(seed, size, levels):
    rng = np.random.default_rng(seed)
    gain, scores = rng.integers(0, 4, (4, size)) * 1.0, rng.integers(0, levels, (4, size)) * 1.0
    scores[:, 1:][rng.random((4, size - 1)) < rng.random()] = np.nan
    gain[:, 0] = 1
    earned, order = np.where(np.isnan(scores), 0, gain), np.nan_to_num(scores, nan=-1)
    for row, found in enumerate(ndcg(gain, scores, (1, 10, 30))):
        ideal = [dcg_score(gain[[row]], gain[[row]], k=k) for k in (1, 10, 30)]
        assert found * ideal == pytest.approx(
            [dcg_score(earned[[row]], order[[row]], k=k) for k in (1, 10, 30)]
        )


@given(seeds, st.integers(1, 40), st.integers(1, 50))
def test_placing_judged_items_in_a_long_list_gives_the_same_ndcg(seed, judged, levels):
    rng = np.random.default_rng(seed)
    gain = np.concatenate([gains(rng.normal(size=judged), cutoff=5)[0], np.zeros(30)])
    scores = rng.integers(0, levels, judged + 30) * 1.0
    scores[:judged][rng.random(judged) < 0.5] = np.nan
    head = Rankings(ranked(scores).dropna(), {}).lists("q", names(judged), 60)["m"]
    truth, ks = gain[None, :judged], (1, 10, 60)
    assert head.dcg(truth, ks) / ideal_dcg(truth, ks) == pytest.approx(ndcg(gain, scores, ks))


def test_a_random_order_scores_the_mean_of_shuffles():
    rng = np.random.default_rng(0)
    gain = gains(np.arange(50))
    shuffles = ndcg(np.tile(np.pad(gain, ((0, 0), (0, 50))), (5000, 1)), rng.random((5000, 100)), [10])
    assert random_ndcg(gain, [10], candidates=100)[0, 0] == pytest.approx(shuffles.mean(), abs=0.005)
