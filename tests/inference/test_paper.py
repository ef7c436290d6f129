"""Counts and the paper's tests, against hand calculations and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalkit_analysis.pooled.inference.across import mean_over_queries
from evalkit_analysis.statistics.verdicts import benjamini_hochberg, judge
from tests.inference.kit import (
    consistency,
    noisy_votes,
    rankings_of,
    run,
    tie_breaks,
    triples,
    votes_of,
)
from tests.support.simulated_studies import search_study

ITEMS = list("abcdefghijkl")
OTHER = list("cahbedlfgjik")


@pytest.mark.parametrize(("name", "rule"), [("either", min), ("both", max)])
def test_rings_and_contrasts_match_scipy(name, rule):
    votes = noisy_votes(ITEMS, 600, seed=1)
    result = run(votes, rankings_of(new=ITEMS, base=OTHER), rings=(3, 6, 12), ring_rule=name)
    for row in result.rings.itertuples():
        ring = consistency(triples(votes), ITEMS if row.method == "new" else OTHER, row.top, rule)
        expected = stats.chisquare([ring.sum(), len(ring) - ring.sum()])
        assert (row.votes, row.consistent) == (len(ring), ring.sum())
        assert (row.chi2, row.p_paper) == pytest.approx(tuple(expected))
    assert len(result.contrasts) == 3
    for row in result.contrasts.itertuples():
        new, base = (consistency(triples(votes), order, row.top, rule) for order in (ITEMS, OTHER))
        expected = stats.ttest_ind(new, base, alternative="greater")
        assert (row.difference, row.t, row.p_paper) == pytest.approx((new.mean() - base.mean(), *expected))


@pytest.mark.parametrize(("name", "rule"), [("either", min), ("both", max)])
@settings(max_examples=20)
@given(levels=st.lists(st.sampled_from([0, 1, 2, None]), min_size=5, max_size=5).filter(any))
def test_ties_and_unlisted_items_count_as_the_mean_over_all_tie_breaks(name, rule, levels):
    votes = noisy_votes(ITEMS[:5], 40, seed=2)
    listed = {item: level for item, level in zip(ITEMS, levels, strict=False) if level is not None}
    orders = tie_breaks({item: listed.get(item, -1) for item in ITEMS[:5]})
    for row in run(votes, rankings_of(m=listed), rings=(2, 3), ring_rule=name).rings.itertuples():
        rings = [consistency(triples(votes), order, row.top, rule) for order in orders]
        assert row.votes == pytest.approx(np.mean([len(ring) for ring in rings]))
        assert row.consistent == pytest.approx(np.mean([ring.sum() for ring in rings]))


def test_ranks_count_among_the_candidates_not_the_whole_collection():
    votes = votes_of([("a", "b", "left"), ("b", "c", "right"), ("a", "c", "tie")])
    rings = run(votes, rankings_of(m=["q", "x", "a", "y", "b", "c"]), rings=(1,)).rings
    assert rings[["votes", "consistent"]].to_numpy().tolist() == [[2, 1.5]]


def test_h1_matches_the_paired_t_test():
    votes = search_study(np.random.default_rng(0), lead=1).votes
    won = pd.Series(np.where(votes["winner"] == "left", votes["left"], votes["right"]))
    counts = pd.crosstab(votes["query"], won)
    row = run(votes, compares="methods").preference.iloc[0]
    assert (row.t, row.p_paper) == pytest.approx(
        tuple(stats.ttest_rel(counts["new"], counts["base"], alternative="greater"))
    )
    assert (row["method"], row.share, row.verdict) == ("new", pytest.approx((won == "new").mean()), "better")
    assert row.p > row.p_paper


def test_the_mean_over_queries_is_students_t():
    values = np.random.default_rng(0).normal(0.05, 0.1, 9)
    found, expected = mean_over_queries(values), stats.ttest_1samp(values, 0)
    assert (found.p, found.low, found.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert mean_over_queries([0.2] * 5).p == stats.binomtest(5, 5).pvalue


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_correction_matches_scipy(p):
    assert benjamini_hochberg(p) == pytest.approx(np.atleast_1d(stats.false_discovery_control(p)))


def test_stars_and_verdicts_follow_the_adjusted_p_of_the_tests_that_count():
    found = judge([0.001, 0.002, 0.03, 0.5, 1e-9], [1, -1, 1, 1, 1], withheld=["", "", "", "", "no verdict"])
    assert found["p_adjusted"] == pytest.approx([0.004, 0.004, 0.04, 0.5, 1])
    assert found["stars"].tolist() == ["**", "**", "*", "", ""]
    assert found["verdict"].tolist() == [
        "better",
        "worse",
        "not significant",
        "not significant",
        "no verdict",
    ]


def test_cosine_agrees_with_the_real_shoe_judgments(data):
    names = ["query", "left", "right"]
    votes = pd.read_csv(data / "shoes/deconflicted_triplets.csv", names=names, dtype=str).assign(
        winner="left"
    )
    features = np.loadtxt(data / "shoes/cnn_feats.csv", delimiter=",")
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    query, item = np.indices((85, 85)).reshape(2, -1).astype(str)
    score = (features @ features.T).ravel()
    result = run(votes, pd.DataFrame({"query": query, "method": "cosine", "item": item, "score": score}))
    assert result.agreement["consistent"].sum() / 283_770 == pytest.approx(0.7178, abs=5e-5)
    assert result.overall["verdict"].tolist() == ["consistent"]
