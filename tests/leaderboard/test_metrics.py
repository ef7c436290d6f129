"""Image metrics against people's votes between methods."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import evalkit
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.report.latex import latex
from evalkit_analysis.results import evaluate
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.rank_correlations import rank_correlations
from tests.report.kit import contents, drawn_figure, methods_paragraph
from tests.support.metric_votes import metric_votes

CORRELATIONS = ["spearman_methods", "kendall_methods", "spearman_queries", "kendall_queries"]


def scored(votes, metrics, lower=(), **facts):
    evidence = Evidence(votes, metrics=metrics, compares="methods", **facts)
    return evaluate(evidence, AnalysisSettings(lower_is_better=lower))


def simulated(**design):
    return metric_votes(np.random.default_rng(0), {"sharp": 0.3, "blunt": 3}, **design)


def test_scores_and_leads_are_as_by_hand():
    rows = [*3 * ["q a b left"], "q b a left", "q a c tie", "r a b right", "r b c left", "s a b left"]
    votes = pd.DataFrame(map(str.split, rows), columns=["query", "left", "right", "winner"])
    metrics = pd.DataFrame(
        {
            "query": list("qqqrrrss"),
            "method": list("abcabcab"),
            "psnr": [np.inf, 30, 20, np.inf, np.inf, 25, 9, np.nan],
            "lpips": [0.3, 0.1, 0.2, 0.5, 0.4, 0.3, 0.1, 0.2],
        }
    )
    found = scored(votes, metrics, lower=["LPIPS"])
    table = found.tables["metrics"].set_index("metric")
    assert table["direction"].to_dict() == {"psnr": "higher", "lpips": "lower"}
    assert table["votes"].to_dict() == {"psnr": 7, "lpips": 8}
    assert table["score"].to_dict() == pytest.approx(
        {"psnr": (0.75 + 0.5 + 0.5 + 1) / 4, "lpips": (0.25 + 0.5 + 1 + 0 + 1) / 5}
    )
    (pair,) = found.tables["metric_pairs"].itertuples()
    assert (pair.metric, pair.baseline, pair.votes) == ("psnr", "lpips", 7)
    assert pair.lead == pytest.approx((0.5 + 0 - 0.5 + 1) / 4)
    assert "criterion" not in table


def test_rank_correlations_are_scipys_with_ties_and_gaps():
    rng = np.random.default_rng(0)
    reference, values = rng.integers(4, size=12) * 1.0, rng.choice([0, 1, 2, np.inf, np.nan], (12, 6))
    for column, found in zip(values.T, rank_correlations(reference, values).T, strict=True):
        both = reference[~np.isnan(column)], column[~np.isnan(column)]
        assert found == pytest.approx([stats.spearmanr(*both)[0], stats.kendalltau(*both)[0]])


def correlated(votes, values):
    """Correlate with Bradley–Terry scores from a general optimiser, under the same weak prior."""
    sides = votes[["left", "right"]].map(values.index.get_loc).to_numpy()
    wins = np.where(votes[["winner"]] == "left", sides, sides[:, ::-1])

    def loss(scores):
        return np.logaddexp(0, np.diff(scores[wins])).sum() + 0.05 * scores @ scores

    people = optimize.minimize(loss, np.zeros(len(values)), jac="3-point", tol=1e-8).x.round(4)
    return stats.spearmanr(people, values)[0], stats.kendalltau(people, values)[0]


@pytest.mark.parametrize("only_ours", [False, True])
def test_correlations_are_those_of_scipy(only_ours):
    votes, metrics = simulated(groups=110 if only_ours else 12, methods=5, votes=5)
    if only_ours:
        votes = votes[votes[["left", "right"]].eq("m0").any(axis="columns")]
    values = metrics.set_index(["query", "method"])["blunt"]
    within = np.mean([correlated(own, values[query]) for query, own in votes.groupby("query")], axis=0)
    row = scored(votes, metrics).metrics.set_index("metric").loc["blunt"]
    assert row[CORRELATIONS].tolist() == pytest.approx(
        [*correlated(votes, values.groupby("method").mean()), *within]
    )


def test_a_mean_is_not_swayed_by_a_missing_hard_query_or_one_infinite_value():
    rows = [(query, *pair, "left") for query in "pqrs" for pair in ("ab", "bc", "ac")]
    votes = pd.DataFrame(rows, columns=["query", "left", "right", "winner"])
    metrics = pd.DataFrame({"query": np.repeat(list("pqrs"), 3), "method": 4 * list("abc")})
    metrics["gap"] = [*3 * [32, 31, 30], 12, 11, np.nan]
    metrics["perfect"] = [*3 * [38, 34, 30], 38, 34, np.inf]
    metrics["flat"] = 0.1
    table = scored(votes, metrics).metrics.set_index("metric")
    assert table["spearman_methods"].to_dict() == {"gap": 1, "perfect": 1, "flat": 0}
    assert table.loc["flat", ["score", "kendall_queries"]].tolist() == [0.5, 0]


def test_automatic_outcomes_are_no_votes():
    votes, metrics = simulated()
    unasked = votes[:200].assign(winner="tie", worker="", automatic=True)
    more = scored(pd.concat([votes.assign(automatic=False), unasked]), metrics)
    pd.testing.assert_frame_equal(more.metrics, scored(votes, metrics).metrics)


def test_the_better_metric_wins_on_each_criterion_and_a_wrong_direction_is_questioned():
    votes, metrics = simulated(groups=60)
    turned = votes.assign(winner=votes["winner"].map({"left": "right", "right": "left"}))
    both = pd.concat([votes.assign(criterion="fidelity"), turned.assign(criterion="ugliness")])
    found = evalkit.analyze(votes=both, metrics=metrics)
    pairs = found.tables["metric_pairs"][["criterion", "metric", "verdict"]].to_numpy().tolist()
    assert pairs == [["fidelity", "sharp", "better"], ["ugliness", "blunt", "better"]]
    assert found.metrics.query("metric == 'sharp'")["below_chance"].tolist() == [False, True]
    (doubt,) = (caveat for caveat in found.summary.caveats if "lower_is_better" in caveat)
    assert "on ugliness" in doubt and "on fidelity" not in doubt and "add the name" in doubt
    axes = drawn_figure(found, "metrics").axes[0]
    assert sorted(text.get_text() for text in axes.get_yticklabels()) == ["blunt ↑", "sharp ↑"]
    drawn = {each.get_label(): sorted(each.get_offsets()[:, 0]) for each in axes.collections[1:]}
    assert drawn == found.metrics.groupby("criterion")["score"].agg(sorted).to_dict()


def test_directions_are_stated_wherever_a_metric_is():
    votes, metrics = simulated()
    found = scored(votes, metrics.assign(sharp=-metrics["sharp"]), lower=["sharp"])
    assert not any("lower_is_better" in caveat for caveat in found.summary.caveats)
    assert "higher to be better for blunt, and lower to be better for sharp" in methods_paragraph(found)
    (table,) = (table for table in contents(found).tables if table.name == "metrics")
    assert r"sharp \ensuremath{\downarrow}" in latex(table, "tab:metrics")
    assert "take the name out of" in str(scored(votes, metrics, lower=["sharp"]))


def test_one_metric_two_methods_or_one_query_give_what_they_can():
    votes, metrics = simulated(methods=2)
    found = scored(votes, metrics.drop(columns="blunt"))
    assert "metric_pairs" not in found.tables and found.metrics["spearman_methods"].isna().all()
    assert contents(found).figures
    votes, metrics = simulated(methods=8, votes=20, groups=3)
    metrics.loc[metrics["query"] != "qa", "blunt"] = np.nan
    assert scored(votes, metrics).metric_pairs["verdict"].tolist() == ["no verdict"]


def test_an_early_look_is_paid_for():
    votes, metrics = simulated()
    votes = votes.assign(hit=votes["worker"])
    final, early = (
        scored(votes, metrics, study=StudyFacts("s", "compare", planned_hits=hits)) for hits in (0, 40)
    )
    assert early.metric_pairs["p"].item() == pytest.approx(final.metric_pairs["p"].item() / (0.1 * 0.5**2))
    assert (early.metrics["low"] < final.metrics["low"]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [{"groups": 6, "votes": 20}, {"groups": 8, "seeds": 5}, {"groups": 60, "workers": 8, "taste": 1}],
    ids=["few queries", "groups", "tastes"],
)
def test_equal_metrics_are_seldom_told_apart(design):
    rng = np.random.default_rng(0)
    p = [scored(*metric_votes(rng, {"a": 1, "b": 1}, **design)).metric_pairs["p"].item() for _ in range(120)]
    assert np.mean(np.less(p, 0.05)) <= 0.1
