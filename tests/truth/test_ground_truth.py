from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, spearmanr

import evalkit
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import StudyFacts
from evalkit_analysis.ndcg import gains, ndcg
from evalkit_analysis.pooled.truth.qrels import qrels_text
from evalkit_analysis.report.pooled.ndcg_sentences import caption_statements
from evalkit_analysis.report.pooled.notes import truth_notes
from tests.truth.kit import analysed, listed, names, ranked, simulated


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_unanimous_votes_give_finite_scores_and_are_reported():
    found = analysed(listed(("A", "B", "left", 10)))
    assert found.ground_truth[["item", "rank"]].values.tolist() == [["A", 1], ["B", 2]]
    assert found.reliability["unanimous"].tolist() == [2]
    assert any("never lost" in note.text for note in truth_notes(found))


def test_even_votes_give_equal_scores_and_the_ties_are_counted():
    found = analysed(listed(("A", "B", "left", 10), ("A", "B", "right", 10), ("B", "A", "tie", 5)))
    columns = ["score", "bradley_terry", "rank", "rank_low", "rank_high", "votes", "ties"]
    assert found.ground_truth[columns].values.tolist() == [[0, 0, 1.5, 1, 2, 25, 5]] * 2
    assert found.ground_truth["relevance"].nunique() == 1
    assert any("5 of 25" in note.text for note in truth_notes(found))


def test_groups_never_compared_are_named_and_get_no_joint_order():
    found = analysed(listed(("A", "B", "left", 3), ("C", "D", "left", 9)), ranked([4, 3, 2, 1], items="ABCD"))
    assert found.ground_truth[["group", "rank"]].values.tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]
    assert any("(A, B), (C, D)" in note.text for note in truth_notes(found))
    assert any("NDCG is undefined" in note.text for note in truth_notes(found))
    assert found.ndcg.empty
    assert qrels_text(found.ground_truth) == ""


def test_votes_of_an_item_against_itself_join_no_groups():
    votes = listed(("A", "B", "left", 1), ("C", "D", "left", 1), ("A", "A", "left", 1), ("E", "E", "tie", 1))
    assert analysed(votes).ground_truth["group"].tolist() == [1, 1, 2, 2]


def test_the_five_sharpening_scenes_are_five_groups(data):
    rows = pd.read_csv(data / "sharpening/pairs.csv", dtype=str)
    votes = rows.rename(columns={"asset_id": "left", "other_asset_id": "right", "observer": "worker"})
    truth = analysed(votes.assign(query="q", winner="left")).ground_truth
    both = truth.merge(rows, left_on="item", right_on="asset_id")
    assert truth["group"].nunique() == len(both[["group", "content_id"]].drop_duplicates()) == 5


@pytest.mark.parametrize("rows", [0, 1, 2])
@pytest.mark.parametrize("winner", ["left", "tie"])
def test_next_to_no_votes_give_a_defined_result(rows, winner):
    votes = listed(("A", "B", winner, 2)).assign(worker=["v", "w"]).iloc[:rows]
    found = analysed(votes, pd.concat([ranked([1, 2], items="AB"), ranked([1], items="Z", method="n")]))
    assert found.ndcg.empty
    assert found.comparisons.empty
    if rows:
        assert found.ground_truth[["rank_low", "rank_high"]].values.tolist() == [[1, 2]] * 2


def test_a_search_study_has_no_ground_truth():
    assert analysed(
        listed(("m", "n", "left", 5)), study=StudyFacts("s", "search"), compares="methods"
    ).ground_truth.empty


def test_a_querys_results_ignore_row_order_other_queries_and_item_names(rng):
    strength = rng.normal(size=20)
    votes, rankings = simulated(strength, rng), ranked(strength + rng.normal(size=20))
    alone = analysed(votes, rankings)
    mixed = analysed(
        pd.concat([votes, simulated(strength, rng, query="z")]).sample(frac=1, random_state=0), rankings
    )
    pd.testing.assert_frame_equal(mixed.ground_truth.head(20), alone.ground_truth)
    pd.testing.assert_frame_equal(mixed.ndcg.head(30), alone.ndcg)
    other = dict(zip(names(20), rng.permutation(names(20)), strict=True))
    renamed = analysed(votes.replace(other), rankings.replace(other))
    assert renamed.ndcg["ndcg"].to_numpy() == pytest.approx(alone.ndcg["ndcg"].to_numpy())


def test_intervals_cover_the_planted_ranks_and_ndcg(rng):
    strengths = rng.normal(size=(60, 40))
    methods = strengths + rng.normal(0, 0.3, strengths.shape)
    votes = [
        simulated(row, rng, votes=4000, workers=40, query=f"{at:02}") for at, row in enumerate(strengths)
    ]
    found = analysed(
        pd.concat(votes), pd.concat(ranked(row, query=f"{at:02}") for at, row in enumerate(methods))
    )
    truth, at_ten = found.ground_truth.sort_values(["query", "item"]), found.ndcg.query("k == 10")
    ranks, scores = rankdata(-strengths, axis=1).ravel(), ndcg(gains(strengths), methods, [10])[:, 0]
    assert 0.93 <= ((truth["rank_low"] <= ranks) & (ranks <= truth["rank_high"])).mean() <= 0.98
    assert ((at_ten["low"] <= scores) & (scores <= at_ten["high"])).mean() >= 0.9
    assert (at_ten["high"] - at_ten["low"]).mean() < 0.15


def test_workers_with_tastes_of_their_own_widen_the_intervals(rng):
    shared = rng.normal(size=15)
    each = [simulated(shared + rng.normal(0, 2, 15), rng, votes=400).assign(worker=str(w)) for w in range(12)]
    by_worker, by_vote = analysed(pd.concat(each)), analysed(pd.concat(each).drop(columns="worker"))
    wide, narrow = (found.ground_truth.eval("rank_high - rank_low").mean() for found in (by_worker, by_vote))
    assert wide > 2 * narrow
    assert [found.reliability["resampled"][0] for found in (by_worker, by_vote)] == ["workers", "votes"]


def test_split_half_reliability_is_that_of_two_independent_crowds(rng):
    strength = rng.normal(size=50)
    crowds = [simulated(strength, rng, votes=2000, workers=50) for _ in range(2)]
    one, other = (analysed(votes).ground_truth.sort_values("item")["score"] for votes in crowds)
    crowds[1]["worker"] += "b"
    row = analysed(pd.concat(crowds)).reliability.iloc[0]
    assert row["split_half"] == pytest.approx(spearmanr(one, other).statistic, abs=0.04)
    assert row["ceiling"] == pytest.approx(ndcg(gains(one), other, [10])[0, 0], abs=0.06)
    assert abs(analysed(simulated(np.zeros(50), rng)).reliability["split_half"][0]) < 0.3


def test_features_help_where_votes_are_few_whatever_their_units(rng):
    features = pd.DataFrame(rng.normal(size=(60, 2)), names(60))
    strength = features[0].to_numpy() * 2
    votes = simulated(strength, rng, votes=250)
    plain, helped, scaled = (
        analysed(votes, features=table).ground_truth.sort_values("item")["score"].to_numpy()
        for table in (None, features, features * 1000)
    )
    assert spearmanr(helped, strength).statistic > spearmanr(plain, strength).statistic
    assert scaled == pytest.approx(helped, abs=1e-6)
    with pytest.raises(EvalkitError, match="i0059"):
        analysed(votes, features=features.iloc[:-1])


def test_thousands_of_items_with_few_votes_each_are_ranked(rng):
    strength = rng.normal(0, 2, 1500)
    found = analysed(simulated(strength, rng, votes=8000, workers=28))
    assert spearmanr(found.ground_truth.sort_values("item")["score"], strength).statistic > 0.7


def test_the_target_is_no_candidate_and_unjudged_items_lower_the_judged_share():
    votes = listed(("A", "B", "left", 5), ("B", "C", "left", 5))
    rankings = ranked([9, 4, 3, 2, 1], items=["t", "A", "X", "B", "C"])
    found = analysed(votes, rankings, queries=pd.DataFrame({"query": ["q"], "target": "t", "text": ""}))
    assert found.ndcg["judged"].head(5).tolist() == pytest.approx([1, 1 / 2, 2 / 3, 3 / 4, 3 / 4])
    assert found.ndcg["ndcg"].iloc[:2].tolist() == pytest.approx(
        [1, 1 / (1 + (2 ** (29 / 30) - 1) / np.log2(3))]
    )


def test_a_random_order_is_of_the_whole_collection_only_where_no_method_picked_the_pool():
    votes, rankings = listed(("A", "B", "left", 5), ("B", "C", "left", 5)), ranked([3, 2, 1], items="ABC")
    neutral, shaped = (
        analysed(votes, rankings, study=StudyFacts("s", "swap", pool_from=pool_from, candidates={"q": 700}))
        for pool_from in ((), ("m",))
    )
    total = sum(2 ** (grade / 30) - 1 for grade in (30, 29, 28))
    assert (neutral.ndcg["random"][0], shaped.ndcg["random"][0]) == pytest.approx((total / 700, total / 3))


def test_a_random_order_has_the_methods_own_unjudged_places():
    votes = listed(("A", "B", "left", 5), ("B", "C", "left", 5))
    orders = [
        ranked([5, 4, 3, 2, 1], items=[first, "x", "y", second, "z"], method=first + second)
        for first, second in permutations("ABC", 2)
    ]
    table = analysed(votes, pd.concat(orders)).ndcg
    assert table["random"].tolist() == pytest.approx(table.groupby("k")["ndcg"].transform("mean").tolist())


def test_two_candidates_get_agreement_and_no_ndcg():
    votes = pd.concat(listed(("A", "B", "left", 5)).assign(query=query) for query in "pqrs")
    scores = {"p": [2, 1], "q": [2, 1], "r": [1, 2], "s": [1, 1]}
    rankings = pd.concat(ranked(pair, items="AB", query=query) for query, pair in scores.items())
    found = analysed(votes, rankings)
    assert found.ndcg.empty
    assert evalkit.score(found.ground_truth, rankings).conclusions == (
        "m agrees with the crowd's choice in 62.5% of 4 queries with two candidates; chance is 50%.",
    )


def swap_study(rng, *, crowd_follows_text):
    """Text similarity picks 20 of 100 candidates, and five easy random ones join them."""
    parts = []
    for query in "abcdefgh":
        text = np.sort(rng.normal(size=100))[::-1]
        strength = np.r_[3 * text[:20] if crowd_follows_text else rng.normal(4, 1, 20), np.zeros(5)]
        good, poor = ranked(text, query=query, method="good"), ranked(rng.random(100), query=query)
        pool = pd.DataFrame({"query": query, "item": names(25), "retrieved": np.arange(25) < 20})
        parts.append((simulated(strength, rng, query=query), pd.concat([good, poor]), pool, good))
    votes, rankings, pools, text = map(pd.concat, zip(*parts, strict=True))
    return analysed(votes, rankings, pools=pools, text_truth=text, study=StudyFacts("s", "swap"))


def test_a_swap_study_is_scored_against_text_too(rng):
    found = swap_study(rng, crowd_follows_text=True)
    curves = found.curves.query("k == 10").set_index(["truth", "method"])
    assert curves.loc[("text", "good"), "ndcg"] == pytest.approx(1)
    assert curves.loc[("human", "good"), "ndcg"] > 0.95
    assert curves.loc[("human", "m"), "ndcg"] == pytest.approx(curves.loc[("human", "m"), "random"], abs=0.08)
    assert set(found.text_agreement["verdict"]) == {"consistent"}
    assert set(found.comparisons["verdict"]) == {"worse"}  # though little of its top was judged
    assert found.text_matrix["text_rank"].tolist() == [*range(1, 21)] * 8
    assert "order follows caption" in next(caption_statements(found.text_mean)).claim


def test_easy_random_candidates_do_not_pass_for_agreement_with_text(rng):
    found = swap_study(rng, crowd_follows_text=False)
    assert set(found.text_agreement["verdict"]) == {"not significant"}
    assert "do not settle" in next(caption_statements(found.text_mean)).claim
