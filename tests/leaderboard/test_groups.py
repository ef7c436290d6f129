"""Groups are the sample: against statsmodels, by invariance, and through a study's own stopping."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.sandwich_covariance import cov_cluster, cov_cluster_2groups

import evalkit
from evalkit_analysis.groups import Groups, find_groups
from evalkit_analysis.namesakes import unexplained_namesakes
from evalkit_analysis.results import evaluate
from evalkit_analysis.statistics.clusters import Factor, Variance, cluster_sums, cluster_variance
from evalkit_analysis.statistics.corrections import benjamini_hochberg, holm_rejects
from evalkit_analysis.statistics.intervals import wilson, wilson_in_log_odds
from tests.support.evidence import QUICK, planted
from tests.support.head_to_head import Contest
from tests.support.labelled_votes import labelled_votes
from tests.support.seeded_prompts import names_a_winner


def seeded(prompts=8, seeds=25, seed=0, **design):
    rng = np.random.default_rng(seed)
    votes = labelled_votes(rng, rng.normal(0.5, 1.4, prompts), [""] * prompts, seeds=seeds, **design)
    return votes.drop(columns="category")


def compared(votes, **options):
    return evalkit.analyze(votes=votes, task="compare", **options)


def old_won(votes):
    return ((votes["left"] == "old") == (votes["winner"] == "left")).to_numpy(float)


@pytest.mark.parametrize("seed", range(3))
def test_a_shares_variance_is_statsmodels_clustered_one(seed):
    votes = seeded(seed=seed).drop(columns="worker")
    fit = sm.OLS(old_won(votes), np.ones(len(votes))).fit()
    share, variance = fit.params[0], cov_cluster(fit, votes["group"].astype(int)).item()
    (row,) = compared(votes).tables["preference"].itertuples()
    t = (share - 0.5) / np.sqrt(0.25 * variance / (share * (1 - share)))
    assert (row.queries, row.groups, row.share) == (200, 8, pytest.approx(share))
    assert row.p == pytest.approx(2 * stats.t.sf(abs(t), 7))


def test_two_crossed_factors_give_statsmodels_two_way_variance():
    rng = np.random.default_rng(0)
    group, worker = np.indices((12, 9, 3)).reshape(3, -1)[:2]
    values = rng.normal(size=12)[group] + rng.normal(size=9)[worker] + rng.normal(size=len(group))

    def one_way(members):
        size = len(members.vote)
        sums, df = cluster_sums(members.cluster, np.zeros(size, int), values / size, np.ones(size), 1)
        return Variance(sums.power(2).sum(axis=0), df)

    found = cluster_variance(
        one_way, np.zeros(1), [Factor("group", group, True), Factor("worker", worker, False)]
    )
    expected = cov_cluster_2groups(sm.OLS(values, np.ones(len(values))).fit(), group, worker)[0]
    assert found.value == pytest.approx(expected.ravel())


def test_scores_and_a_metric_are_as_sure_as_if_each_group_were_one_query():
    votes = Contest((0.5, 0, -0.5), queries=12).votes(np.random.default_rng(0)).drop(columns="hit")
    split = votes.assign(group=votes["query"], query=votes["query"] + "-" + votes["worker"])
    pd.testing.assert_frame_equal(compared(split).board.leaderboard, compared(votes).board.leaderboard)

    def width(rows):
        rows = rows[(rows["left"] != "m2") & (rows["right"] != "m2")]
        metric = (
            rows[["query"]]
            .drop_duplicates()
            .merge(pd.DataFrame({"item": ["m0", "m1", "m2"], "score": [3, 2, 1]}), how="cross")
        )
        (row,) = compared(rows, rankings=metric.assign(method="metric")).forced_choice.itertuples()
        return row.high - row.low

    assert width(split) > 1.5 * width(split.drop(columns="group"))


@pytest.mark.parametrize("column", ["group", "text", "target", "prompt"])
@pytest.mark.parametrize("where", ["votes", "queries"])
def test_groups_come_from_a_column_or_from_what_is_shown_in_either_table(column, where):
    votes = seeded()
    expected, named = compared(votes).tables["preference"], votes.rename(columns={"group": column})
    if where == "votes":
        found = compared(named)
    else:
        table = named[["query", column]].drop_duplicates().rename(columns={"prompt": "text"})
        found = compared(named.drop(columns=column), queries=table)
    pd.testing.assert_frame_equal(found.tables["preference"], expected)


def groups_of(hashes=None, **columns):
    table = pd.DataFrame({"query": list("abcde"), **columns})
    found = find_groups(table["query"], [table], hashes or {})
    return found.count, None if found.of_query is None else found.of_query.tolist(), found.all_alike


def test_words_and_target_must_both_agree_and_declared_groups_join_them():
    assert groups_of(text=["A cat", "a  cat ", "a cat", "", ""], target=[*"xxy", "", ""]) == (
        4,
        [0, 0, 1, 2, 3],
        False,
    )
    assert groups_of(text=list("xxyzw"), group=["", "g", "G", "", ""]) == (3, [0, 0, 0, 1, 2], False)
    assert groups_of({"x": "same", "y": "same"}, target=list("xyzuv")) == (4, [0, 0, 1, 2, 3], False)
    assert groups_of(text=list("vwxyz")) == (5, None, False)


def test_one_group_of_everything_is_sampled_by_its_parts_and_said_to_hold_for_it_alone():
    assert groups_of(text=["a cat"] * 5) == (5, None, True)
    assert groups_of(text=["a cat"] * 5, group=list("gghhh")) == (2, [0, 0, 1, 1, 1], True)
    summary = compared(seeded(prompts=1)).summary
    assert any("All 25 queries are 1 group" in caveat for caveat in summary.caveats)


def test_few_groups_get_both_answers_and_a_forecast_in_groups():
    found = compared(labelled_votes(np.random.default_rng(0), [3, 2, 2, 1, 1, 0, -1, -2], [""] * 8, seeds=25))
    (row,) = found.tables["preference"].itertuples()
    assert (row.verdict, row.these_verdict) == ("not significant", "worse")
    assert found.summary.answer.claim.startswith("On queries like these, the votes do not settle")
    assert found.summary.also[0].claim == "On these 200 queries alone, people prefer new to old."
    assert abs(row.more_queries - 25 * row.more_groups) < 25
    assert f"{row.more_groups:,} more groups" in found.summary.next_step


@pytest.mark.parametrize(
    ("names", "stems", "marked"),
    [
        ("cat_seed1 cat_seed2 dog_seed7", 2, True),
        ("seed0/cat seed1/cat seed0/dog", 2, True),
        ("0801_s001 0801_s002 0802_s001", 2, True),
        ("00012_0 00012_1 00013_0 00013_1", 2, False),
        ("sample_0_seed0 sample_0_seed1 sample_1_seed0", 2, True),
        ("sample_0_0 sample_0_1 sample_0_2 sample_1_0 sample_1_1 sample_1_2", 2, False),
        ("a_0 a_1 b_0 b_1 c_0 c_1 d_0", 4, False),
        ("sample_1 sample_2 sample_3", 0, None),
        ("img_001 img_002 img_003", 0, None),
        ("2008_000123 2008_000456 2009_000001", 0, None),
        ("linseed1 linseed2 oats1", 0, None),
    ],
)
def test_names_that_look_like_seeds_or_crops(names, stems, marked):
    found = unexplained_namesakes(pd.Series(names.split()), [], Groups(0))
    assert ((found.stems.nunique(), found.marked) if found else (0, None)) == (stems, marked)


def test_loose_votes_with_such_names_and_no_groups_say_so_beside_the_answer():
    votes = seeded()
    votes["query"] = "p" + votes["group"] + "_seed" + votes["query"]
    assert "count as independent" in " ".join(compared(votes.drop(columns="group")).summary.caveats)
    assert "count as independent" not in " ".join(compared(votes).summary.caveats)


def test_in_a_pooled_study_a_group_counts_once_across_queries(tmp_path):
    votes, rankings, *_ = planted(queries=list("abcde"))
    votes = votes.drop(columns="worker", errors="ignore")
    queries = pd.DataFrame({"query": list("abcde"), "target": "", "text": list("abcde")})

    def with_copies(table):
        copies = [table[table["query"] == "a"].assign(query=f"a{copy}") for copy in range(6)]
        return pd.concat([table, *copies], ignore_index=True)

    once = evalkit.Evidence(votes, rankings, queries=queries)
    copied = replace(
        once, votes=with_copies(votes), rankings=with_copies(rankings), queries=with_copies(queries)
    )
    expected, found = evaluate(once, QUICK).tables, evaluate(copied, QUICK).tables
    for name, effect in (("overall", "effect"), ("comparisons", "difference"), ("curves", "ndcg")):
        assert set(found[name]["queries"]) == {11} and set(found[name]["groups"]) == {5}
        assert found[name][effect].tolist() == pytest.approx(expected[name][effect].tolist())
    assert found["overall"]["p"].tolist() == pytest.approx(expected["overall"]["p"].tolist())

    found["ground_truth"].to_csv(tmp_path / "truth.csv", index=False)
    plain = found["ground_truth"].drop(columns="query_group")
    for truth, table in ((tmp_path / "truth.csv", None), (plain, copied.queries)):
        scored = evalkit.score(truth, copied.rankings, queries=table, ks=[10]).comparisons
        assert scored[["groups", "p"]].iloc[0].tolist() == pytest.approx(
            found["comparisons"][["groups", "p"]].iloc[-1].tolist()
        )


@pytest.mark.slow
def test_a_study_of_equal_generators_stops_for_a_winner_only_if_its_seeds_pass_for_prompts():
    def winners(told):
        return sum(names_a_winner(np.random.default_rng(seed), 8, 25, told=told) for seed in range(8))

    assert winners(told=True) == 0 and winners(told=False) >= 3


@pytest.mark.parametrize("seed", range(5))
def test_the_corrections_are_those_of_statsmodels(seed):
    p = np.random.default_rng(seed).random((3, 12)) ** 4
    for family, adjusted in zip(p, benjamini_hochberg(p), strict=True):
        assert adjusted == pytest.approx(stats.false_discovery_control(family))
    assert holm_rejects(p[0], 0.05).tolist() == multipletests(p[0], 0.05, "holm")[0].tolist()


def test_wilsons_interval_is_the_same_in_log_odds():
    share, votes = np.array([0.2, 0.5, 0.9]), 30
    low, high = (np.log(end / (1 - end)) for end in wilson(share, 1.96**2 / votes))
    assert (high - low) / 2 == pytest.approx(wilson_in_log_odds(1.96 / np.sqrt(votes * share * (1 - share))))


def test_a_constant_question_or_a_missing_value_joins_no_queries():
    votes = seeded()
    prompts = votes[["query", "group"]].drop_duplicates().rename(columns={"group": "text"})
    found = compared(votes.drop(columns="group").assign(question="Which is better?"), queries=prompts)
    assert found.groups == 8 and "1 group" not in str(found)
    assert compared(votes.assign(group=votes["group"].replace({"0": "n/a", "1": "NA"}))).groups == 56


def test_seeds_in_a_column_of_their_own_stay_with_their_prompt():
    votes = seeded(seeds=10, workers=3).rename(columns={"group": "prompt"})
    votes["seed"] = votes.pop("query").astype(int) % 10
    assert compared(votes).groups == compared(votes, columns={"query": ["prompt", "seed"]}).groups == 8
