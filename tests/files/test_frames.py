"""Whatever reads a table reads a DataFrame to the same result as its file."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.files.matrix import read_matrix
from evalkit.files.queries import read_queries
from evalkit.files.rankings import read_rankings, read_truth
from evalkit.swap.split import split_corpus

ITEMS = [f"i{n:03}" for n in range(300)]
SCORES = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)).round(3), ITEMS, ["red", "round"])


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def test_votes_rankings_truths_and_queries(tmp_path):
    votes = pd.DataFrame({"query": 5, "left": [6.0, 7.0], "right": [7, 8], "winner": [7, 7]}, index=[7, 7])
    assert evalkit.read_votes(votes).votes.to_numpy().tolist() == [
        ["5", "6", "7", "right"],
        ["5", "7", "8", "left"],
    ]
    ranked = pd.DataFrame({"query": "q", "method": "m", "item": ["007", "7"], "rank": [2, 1]})
    path = saved(ranked, tmp_path / "r.csv")
    for read in (read_rankings, read_truth):
        pd.testing.assert_frame_equal(read(ranked), read(path))
        pd.testing.assert_frame_equal(read(ranked.set_index(["query", "item"])), read(path))
    assert read_queries(pd.DataFrame({"query": ["q"], "text": [None]})).to_numpy().tolist() == [["q", "", ""]]
    with pytest.raises(evalkit.EvalkitError, match="DataFrame, row 2, column 'item'"):
        read_rankings(ranked.assign(item=["a", None]))


@pytest.mark.parametrize("index", [["b", "a"], [205, 101], [0, 1]])
@pytest.mark.parametrize("columns", [None, ["x", "y"]])
def test_a_matrix_keeps_its_index_as_ids(index, columns):
    matrix = read_matrix(pd.DataFrame([[0.5, 1.5], [2.5, 3.5]], index, columns))
    assert matrix.items.tolist() == list(map(str, index))
    assert matrix.values.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_attribute_scores_and_labels(tmp_path):
    table = SCORES.reset_index(names="item")
    labels = table[["item"]].assign(red=table["red"] > 0)

    def found(space, labels):
        return list(evalkit.search(space, "red", method="gaussian", labels=labels).items)

    expected = found(evalkit.calibrate(saved(table, tmp_path / "s.csv")), saved(labels, tmp_path / "l.csv"))
    assert expected == SCORES["red"].nlargest(10).index.tolist()
    for space in (
        evalkit.calibrate(table),
        evalkit.calibrate(SCORES),
        evalkit.calibrate(SCORES, items=ITEMS),
    ):
        assert found(space, labels) == expected


def test_a_swap_corpus_and_its_split():
    table = pd.DataFrame({"item": ITEMS, "label": ["cat", "dog"] * 150, "caption": "on grass"})
    corpus = evalkit.load_corpus(features=SCORES, captions=table, labels=[table[:9], table[9:]])
    assert corpus.images.items.tolist() == ITEMS
    assert corpus.images.labels.tolist() == [0, 1] * 150
    _, test = split_corpus(corpus, seed=0, table=table.assign(split=["test"] * 20 + ["train"] * 280))
    assert test.tolist() == list(range(20))
