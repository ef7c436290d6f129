"""Queries that share images are less evidence than queries that do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.pooled.truth.text import against_text
from tests.truth.kit import names

QUERIES, IMAGES = 20, 60


def long(scores, *, shared=True):
    query, item = np.repeat(names(QUERIES), IMAGES), np.tile(names(IMAGES), QUERIES)
    item = item if shared else np.char.add(query, item)
    return pd.DataFrame({"query": np.char.add("q", query), "item": item, "score": scores.ravel()})


def scored(seed, *, shared=True, signal=1.0):
    """Some images please in every query, and each method errs about an image always in the same way."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=IMAGES) + rng.normal(size=(QUERIES, IMAGES))
    rankings = [
        long(weight * truth + rng.normal(size=IMAGES), shared=shared).assign(method=method)
        for method, weight in (("a", 0.5), ("b", 0.5 * signal))
    ]
    return score_rankings(long(truth, shared=shared), pd.concat(rankings), ks=[10])


def paired_t(found):
    return stats.ttest_rel(*found.ndcg.pivot(index="method", columns="query", values="ndcg").to_numpy())


def test_luck_with_a_few_images_names_no_winner():
    studies = [scored(seed) for seed in range(30)]
    assert sum(paired_t(found).pvalue <= 0.01 for found in studies) >= 10
    assert sum(found.comparisons["p"].item() <= 0.01 for found in studies) <= 1
    curves = pd.concat(found.curves for found in studies)
    usual = curves["ndcg"].mean()
    assert ((curves["low"] <= usual) & (usual <= curves["high"])).mean() >= 0.9


def test_a_real_lead_still_shows():
    assert scored(0, signal=-1).comparisons["verdict"].item() == "worse"


def test_with_no_image_in_common_it_is_the_paired_t_test():
    found = scored(0, shared=False)
    assert found.comparisons["p"].item() == pytest.approx(paired_t(found).pvalue)


def test_unrelated_favourites_of_crowd_and_captions_are_no_agreement():
    plain, ours = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        human, text = (long(3 * rng.normal(size=IMAGES) + rng.normal(size=(QUERIES, IMAGES))) for _ in "ht")
        _, each, mean = against_text(human.assign(group=1, win_share=0.5), text, None, seed=0, adaptive=False)
        plain.append(stats.ttest_1samp(each["spearman"], 0).pvalue)
        ours.append(mean.p)
    assert np.median(plain) < 0.01 < min(ours)
