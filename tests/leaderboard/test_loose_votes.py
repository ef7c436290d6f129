"""Anyone's votes, from a file or a DataFrame, to a leaderboard or a 2AFC score."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.files.evidence import what_votes_compare
from evalkit_analysis.base.errors import EvalkitError
from tests.report.kit import drawn_figure
from tests.support.head_to_head import Contest


def simulated(**design):
    votes = Contest((1, 0, -1), **design).votes(np.random.default_rng(0))
    return votes[["query", "left", "right", "winner", "worker"]]


def every_pair(sides_by_query):
    rows = [(query, *pair) for query, sides in sides_by_query.items() for pair in combinations(sides, 2)]
    return pd.DataFrame(rows, columns=["query", "left", "right"]).astype(str)


@pytest.mark.parametrize(
    ("sides", "compared"),
    [
        ({query: range(1, 15) for query in range(1, 41)}, "methods"),
        ({f"q{at}": [at % 20, (at + 7) % 20] for at in range(400)}, "methods"),
        ({query: set(range(12)) - {query} for query in range(12)}, "items"),
        ({f"q{at}": range(8 * at, 8 * at + 10) for at in range(6)}, "items"),
        ({"q": range(5)}, "items"),
    ],
    ids=["numbered photos and methods", "two models a prompt", "triplets", "overlapping pools", "one query"],
)
def test_sides_are_methods_if_they_recur_and_are_no_triplets(sides, compared):
    assert what_votes_compare(every_pair(sides)) == compared


def test_methods_are_ranked_within_each_query_only_when_that_table_is_asked_for():
    results = evalkit.analyze(votes=simulated(queries=4, hits=6), task="compare")
    assert len(results.tables["leaderboard"]) == 3 and "categories" not in results.tables
    assert "truth" not in vars(results)
    assert len(results.tables["ground_truth"]) == 4 * 3
    assert {"ground_truth", "reliability", "ndcg"} <= dict(results.tables).keys()


def test_the_task_overrules_the_guess_and_changes_no_number():
    votes = simulated(queries=4, hits=6)
    guessed, told = (evalkit.analyze(votes=votes, task=task).tables for task in (None, "compare"))
    assert guessed.keys() == told.keys() >= {"leaderboard", "win_matrix", "preference"}
    for name, table in guessed.items():
        pd.testing.assert_frame_equal(table, told[name])
    assert evalkit.analyze(votes=votes, task="similarity").board is None
    with pytest.raises(EvalkitError, match="cannot be 'duel'"):
        evalkit.analyze(votes=votes, task="duel")


def test_too_many_sides_for_a_leaderboard_are_refused():
    votes = pd.DataFrame({"left": range(600), "right": range(1, 601), "winner": "left"})
    with pytest.raises(EvalkitError, match="601 different sides"):
        evalkit.analyze(votes=votes, task="compare")


def test_a_metric_is_scored_as_by_hand():
    rows = 3 * [("q", "a", "b")] + [("q", "b", "a"), ("q", "c", "a"), ("r", "a", "b"), ("r", "b", "a")]
    votes = pd.DataFrame(rows, columns=["query", "left", "right"]).assign(winner="left")
    rankings = pd.DataFrame(
        {"query": list("qqqrr"), "method": "metric", "item": list("abcab"), "score": [3, 2, 1, 1, 1]}
    )
    row = evalkit.analyze(votes=votes, rankings=rankings).tables["forced_choice"].iloc[0]
    assert (row.triplets, row.repeated, row.score) == (3, 2, pytest.approx((0.75 + 0 + 0.5) / 3))
    assert (row.human_ceiling, row.oracle) == pytest.approx(((0.625 + 1 + 0.5) / 3, (0.75 + 1 + 0.5) / 3))
    assert row.low < row.score < row.high


def test_features_are_scored_by_their_cosine_to_the_target():
    features = pd.DataFrame({"item": list("tabc"), "x": [1.0, 9, 1, 0], "y": [0.0, 1, 1, 1]})
    votes = pd.DataFrame({"query": "t", "left": list("abc"), "right": list("bca"), "winner": "left"})
    results = evalkit.analyze(votes=votes, features=features)
    assert results.forced_choice["score"].item() == pytest.approx(2 / 3)
    names = drawn_figure(results, "forced_choice").axes[0].get_yticklabels()
    assert [text.get_text() for text in names] == ["features (cosine)"]


def test_the_figures_show_the_tables_numbers():
    results = evalkit.analyze(votes=simulated(), task="compare", settings={"scale": "elo"})
    board = results.board
    points = drawn_figure(results, "leaderboard").axes[0].collections[-1].get_offsets()
    assert points[:, 0].tolist() == pytest.approx(board.leaderboard["elo"].tolist())
    cells = drawn_figure(results, "win_matrix").axes[0].texts
    assert [cell.get_text() for cell in cells] == [f"{share:.0%}" for share in board.win_matrix["share"]]


def test_arena_has_arena_ranks_ratings(data):
    found = evalkit.analyze(votes=data / "arena/human.json", task="compare", settings={"scale": "elo"})
    top = found.board.leaderboard.head(4)
    assert top["method"].tolist() == ["gpt-4", "claude-v1", "claude-instant-v1", "gpt-3.5-turbo"]
    assert top["elo"].tolist() == pytest.approx([1237.4, 1192.0, 1169.2, 1138.0], abs=0.05)


def test_deblurring_needs_no_option(data):
    found = evalkit.analyze(votes=data / "deblurring/votes_real_balance_all.csv", settings={"resamples": 20})
    ends = found.board.leaderboard.iloc[[0, 1, 2, -1]]
    assert ends["method"].tolist() == ["13", "5", "4", "1"]
    assert ends["score"].tolist() == pytest.approx([0.888, 0.541, 0.461, -1.159], abs=1e-3)


def test_llmfao_has_its_published_scores_and_its_prompts_as_queries(data):
    votes = data / "llmfao/crowd-comparisons.csv"
    found = evalkit.analyze(votes=votes, task="compare", settings={"resamples": 20})
    golden = pd.read_csv(data / "llmfao/llmfao-golden.csv").query("algorithm == 'bradley_terry'")
    strength = np.exp(found.board.leaderboard.set_index("method")["score"])
    assert (strength / strength.sum())[golden["item"]].tolist() == pytest.approx(
        golden["score"].tolist(), 1e-3
    )
    assert found.queries == 13


def test_tone_mapping_has_a_verdict_on_its_five_scenes(data, cli, tmp_path):
    cli("analyze", "--votes", data / "tone-mapping/ex3_tmo_cmp_data.csv", "--scale", "jod", "-o", tmp_path)
    assert pd.read_csv(tmp_path / "tables/leaderboard.csv")["jod"].is_monotonic_decreasing
    pairs = pd.read_csv(tmp_path / "tables/preference.csv", index_col=["method", "baseline"])
    row = pairs.loc["irawan05", "hateren06"]
    assert (row.share, row.these_verdict) == (pytest.approx(35 / 38), "better")
