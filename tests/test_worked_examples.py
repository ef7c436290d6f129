"""The statistics page's examples: each printed number is what evalkit gives, and what counting gives."""

import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalkit
from evalkit_analysis.diagnostics.side_bias_test import side_bias_test
from evalkit_analysis.pooled.inference.rings import places
from evalkit_analysis.pooled.inference.shared_pool import directional_p, stratified_order_z
from evalkit_analysis.statistics.looks import head_to_head_alpha_spent
from evalkit_analysis.statistics.verdicts import judge
from tests.support.paths import ROOT

PAGE = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("statistics.md", "pools.md"))
EXAMPLES = " ".join(" ".join(re.findall(r"(?s)\*\*Example\.\*\*(.*?)\n\n", PAGE)).split())
ORDERS = re.findall(r"(?m)^\| (\d) \| ([a-h ]{15}) \| \d+ \| ([a-h ]{15})?", PAGE)
NEW = {query: order.split() for query, order, _ in ORDERS}
OLD = ORDERS[0][2].split()
LETTERS = sorted(OLD)
SETTINGS = evalkit.AnalysisSettings(rings=(8,), baseline="old")


def says(words):
    assert words in EXAMPLES


def votes_on(*queries):
    rows = [(query, query + a, query + b) for query in queries for a, b in combinations(LETTERS, 2)]
    return pd.DataFrame(rows * 10, columns=["query", "left", "right"]).assign(winner="left")


def ranked(query, order, **columns):
    items = [query + letter for letter in order]
    return pd.DataFrame({"query": query, **columns, "item": items, "score": -np.arange(len(order))})


def ranks(order):
    return np.array([order.index(letter) for letter in LETTERS])


def near(exact):
    """Allow a Monte Carlo p-value three standard errors of its least number of draws."""
    return pytest.approx(exact, abs=3 * (exact * (1 - exact) / 1000) ** 0.5)


RANKINGS = pd.concat(
    ranked(query, order, method=method)
    for query in NEW
    for method, order in {"new": NEW[query], "old": OLD}.items()
)


@pytest.fixture(scope="module")
def found():
    return evalkit.infer(evalkit.Evidence(votes_on(*NEW), RANKINGS), SETTINGS)


def test_the_adjustment():
    judged = judge([0.001, 0.008, 0.04], [1, 1, 1])
    says("0.001, 0.008 and 0.040 become {:.3f}, {:.3f} and {:.3f}.".format(*judged["p_adjusted"]))
    assert judged["verdict"].tolist() == ["better", "not significant", "not significant"]


def test_preference():
    wins = np.array([9, 8, 8, 7, 7, 3, 9, 5])
    winner = np.where(np.arange(10) < wins[:, None], "left", "right").ravel()
    votes = pd.DataFrame({"query": np.repeat(LETTERS, 10), "left": "new", "right": "old", "winner": winner})
    row = evalkit.infer(evalkit.Evidence(votes, compares="methods"), SETTINGS).preference.iloc[0]
    size = 0.7 * 0.3 / (((wins - 7) ** 2).sum() / (7 / 8) / 80**2)
    t = 0.2 / (0.25 / size) ** 0.5
    assert row.p == pytest.approx(2 * stats.t.sf(t, 7))
    says(f"n = {size:.1f}. Then t = {t:.2f} on 7 degrees of freedom, p = {row.p:.3f},")
    says(f"is {row.low:.3f} to {row.high:.3f}. The paper's t is {row.t:.2f}, with p = {row.p_paper:.3f}.")


def test_agreement_with_an_order_and_its_interval(found):
    new, old = (found.rings.set_index(["query", "method"]).loc["1", method] for method in ("new", "old"))
    exact = [stats.kendalltau(range(8), ranks(order), method="exact").pvalue for order in (NEW["1"], OLD)]
    assert [new.p, old.p] == [near(p) for p in exact]
    says(f"`new` has {new.consistent:.0f} consistent votes of {new.votes:.0f}.")
    says(f"and {exact[0] * 40_320 / 2:.0f} at most two right, so p = {exact[0]:.4f}.")
    says(f"`old` has {old.consistent:.0f} of 280, and p = {exact[1]:.2f}:")
    says(f"is {old.chi2:.1f}, with p = {old.p_paper:.4f}.")
    says(f"n = 28. On 7 degrees of freedom, the interval is {new.low:.3f} to {new.high:.3f}.")
    k = stats.t.ppf(0.975, 7) ** 2 / 28
    assert (new.low + new.high) / 2 == pytest.approx((26 / 28 + k / 2) / (1 + k))


def test_retrieval():
    pools = ranked("1", "abcedfgh").drop(columns="score").assign(retrieved=[True] * 4 + [False] * 4)
    evidence = evalkit.Evidence(votes_on("1"), ranked("1", "abce", method="new"), pools)
    row = evalkit.infer(evidence, evalkit.AnalysisSettings(rings=(4,))).retrieval.iloc[0]
    exact = stats.mannwhitneyu([1, 2, 3, 5], [4, 6, 7, 8], method="exact").pvalue
    assert row.p == near(exact)
    says(f"win {row.share * row.votes:.0f} of the {row.votes:.0f} votes")
    says(f"four are as lopsided, so p = {exact:.3f}.")


def test_one_order_against_another(found):
    def right_less_wrong(rank):
        return sum(np.sign(later - earlier) for earlier, later in combinations(rank, 2))

    new, old = ranks(NEW["2"]), ranks(OLD)
    gaps = np.array([
        right_less_wrong(np.where(swapped, old, new)) - right_less_wrong(np.where(swapped, new, old))
        for swapped in product([False, True], repeat=8)
    ])  # fmt: skip
    wide = abs(gaps) >= gaps[0]
    row = found.contrasts.set_index("query").loc["2"]
    assert row.p == near(wide.mean())
    says(f"= {row.difference:.3f}. Of the 256 ways to swap, {wide.sum()} give a gap as wide,")
    says(f"so p = {wide.mean():.3f}. The paper's t is {row.t:.2f}.")


def test_across_queries(found):
    row = found.across.set_index(["hypothesis", "method"]).loc["H2/H3", "new"]
    shares = np.array([26, 25, 24, 22]) / 28
    plain = stats.ttest_1samp(shares, 0.5)
    assert row.p == pytest.approx(plain.pvalue)
    says(f"a mean share of {row.effect:.3f}, with sd {shares.std(ddof=1):.3f}.")
    says(f"t = {plain.statistic:.1f} on 3 degrees of freedom, p = {row.p:.4f},")
    says(f"the interval is {row.low:.3f} to {row.high:.3f}.")


def test_ndcg():
    truth = pd.concat(ranked(query, LETTERS) for query in NEW)
    scores = evalkit.score_rankings(truth, RANKINGS, ks=[3], cutoff=4, baseline="old")
    ndcg = scores.ndcg.pivot(index="query", columns="method", values="ndcg")
    row, plain = scores.comparisons.iloc[0], stats.ttest_rel(ndcg.new, ndcg.old)
    assert row.p == pytest.approx(plain.pvalue)
    says(f"an NDCG@3 of {ndcg.new['1']:.3f}, and `old` has {ndcg.old['1']:.3f}.")
    says("differences are {:.3f}, {:.3f}, {:.3f} and {:.3f}.".format(*(ndcg.new - ndcg.old)))
    says(f"Their mean is {row.difference:.3f}, so t = {plain.statistic:.1f} and p = {row.p:.5f}.")


def test_captions():
    evidence = evalkit.Evidence(votes_on("1"), text_truth=ranked("1", NEW["1"]))
    row = evalkit.establish(evidence, evalkit.AnalysisSettings(resamples=100)).text_agreement.iloc[0]
    orders = 2 * (1 + 7 + 15)  # no swap, one or two separate swaps of neighbours, and their reverses
    assert row.p == pytest.approx(orders / 40_320, abs=0.001)
    says(f"ρ = {row.spearman:.3f}. Of the 40,320 orders, {orders} correlate as strongly")


def test_side_bias():
    chose_left = (np.arange(10) < np.array([[3], [6], [8], [9]])).ravel().astype(float)
    row = side_bias_test(chose_left, np.repeat(range(4), 10))
    assert row["p"] == pytest.approx(2 * stats.t.sf(0.15 / 0.0175**0.5, 3))
    says(f"So s = {row['left_share']:.2f}, V = 0.0175 and p = {row['p']:.2f}.")


def test_an_early_look():
    (p,) = judge([0.0002], [1], alpha_spent=head_to_head_alpha_spent(0.5))["p"]
    says(f"p of 0.0002 is reported as {p:.3f}.")


def test_the_further_check_of_a_shared_pool():
    net = 10.0 * np.sign(np.arange(8) - np.arange(8)[:, None])
    z = stratified_order_z(net, np.ones(8, bool), places(-1.0 * ranks(NEW["1"])), 2).score
    assert z == pytest.approx(160 / (2 * 5 * 2000 / 3) ** 0.5)
    says(f"so z = {z:.2f} and p = {directional_p(z, 1):.3f}.")
