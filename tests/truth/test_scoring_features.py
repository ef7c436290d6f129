"""`score` with features or a model, against rankings made by hand and against a study's own report."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from tests.support.workers import write_study
from tests.swap.test_image_model import saved  # noqa: F401 (a fixture)

ITEMS = [f"disc{at}" for at in range(260)]
VALUES = dict(zip("ab", np.random.default_rng(0).normal(size=(2, len(ITEMS), 4)), strict=True))
FIGURES = ["ndcg", "judged", "random"]


def frame(method):
    return pd.DataFrame(VALUES[method]).add_prefix("f").assign(item=[f"{item}.png" for item in ITEMS])


def by_hand(method, queries):
    unit = VALUES[method] / np.linalg.norm(VALUES[method], axis=1, keepdims=True)
    rows = [
        (query, method, f"{item}.png", unit[at] @ unit[ITEMS.index(query)])
        for query in queries
        for at, item in enumerate(ITEMS)
        if item != query
    ]
    return pd.DataFrame(rows, columns=["query", "method", "item", "score"])


@pytest.fixture
def truth():
    rng = np.random.default_rng(1)
    rows = [(query, item, rng.integers(4)) for query in ITEMS[:6] for item in rng.permutation(ITEMS[6:])[:90]]
    return pd.DataFrame(rows, columns=["query", "item", "relevance"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for method, values in VALUES.items():
        np.savez(f"{method}.npz", items=[f"{item}.png" for item in ITEMS], values=values)


@pytest.mark.parametrize("ks", [(5, 30), (5, 150)])
def test_features_score_as_their_cosines_do(truth, ks):
    a, b = (by_hand(method, ITEMS[:6]) for method in "ab")
    expected = evalkit.score(truth, [a, b], ks=ks)
    for given in (
        {"features": ["a.npz", "b.npz"]},
        {"features": {"a": frame("a"), "b": "b.npz"}},
        {"features": "a.npz", "rankings": b},
    ):
        found = evalkit.score(truth, ks=ks, **given)
        pd.testing.assert_frame_equal(found.ndcg, expected.ndcg)
        assert (found.conclusions, found.notes) == (expected.conclusions, expected.notes)


def reported(tmp_path, items=260, **settings):
    write_study(tmp_path, items=items, side=16, rankings=None, workers=4, quality=False, **settings)
    evalkit.simulate("s")
    evalkit.analyze("s", out="report", settings={"resamples": 20})
    evalkit.export("s", out="bundle")
    return "report/tables/ndcg.csv"


def assert_same(found, expected):
    found, expected = (pd.read_csv(path).set_index(["query", "method", "k"]) for path in (found, expected))
    assert len(found) >= 12
    np.testing.assert_allclose(found[FIGURES], expected.loc[found.index, FIGURES], atol=1e-4)


@pytest.mark.parametrize("task", ["similarity", "swap"])
def test_features_score_as_in_their_studys_report(cli, tmp_path, task):
    frame("b")[:-20].to_csv("b.csv", index=False)
    (tmp_path / "asked.csv").write_text("query,target\ndisc9,disc0\nq,disc1.png\nr,disc2\n")
    pd.DataFrame({"item": ITEMS, "label": ["cat", "dog"] * 130}).to_csv("labels.csv", index=False)
    swap = {"labels": "labels.csv"} if task == "swap" else {}
    expected = reported(tmp_path, task=task, features=["a.npz", "b.csv"], queries="asked.csv", **swap)
    methods = ["--features=a.npz", "--features=b.csv", "--out=ndcg.csv"]
    if swap:
        for truth in "bundle", "report", "report/tables/ground_truth.csv", "report/tables/ground_truth.qrels":
            assert "Add its --labels" in cli("score", f"--truth={truth}", *methods, fails=True)
        methods += ["--labels=labels.csv", "--classes", "dog", "cat"]
    for source in ["--truth=report", "--queries=asked.csv"], ["--truth=bundle"]:
        assert "b.csv has no features for them" in cli("score", *source, *methods)
        assert_same("ndcg.csv", expected)


@pytest.mark.slow
def test_a_model_scores_as_in_its_studys_report(cli, tmp_path, saved):  # noqa: F811
    saved("ViTModel")
    (tmp_path / "asked.csv").write_text("query\ndisc0\ndisc7\ndisc12\n")
    expected = reported(tmp_path, items=20, models="model", queries="asked.csv")
    cli("score", "--truth=report", "--model=model", "--images=images", "--out=ndcg.csv")
    assert_same("ndcg.csv", expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Say what to score"),
        ({"features": VALUES["a"]}, "a DataFrame with ids"),
        ({"model": "m"}, "Give both"),
        ({"features": "a.npz", "images": "images"}, "Give both"),
        ({"features": "a.npz", "classes": ("cat", "dog")}, "--classes with --labels"),
        ({"features": [frame("a"), frame("b")]}, "Two methods would be named"),
        ({"features": "a.npz", "rankings": by_hand("a", ITEMS[:6])}, "Two methods would be named 'a'"),
        ({"features": frame("a")[1:]}, "the target 'disc0' has no features"),
        ({"features": frame("a").replace({"disc77.png": "Disc_077"})}, "look like other spellings"),
        ({"features": "a.npz", "queries": pd.DataFrame({"query": ["disc0"], "text": "red"})}, "no target"),
        ({"features": "a.npz", "out": "a.npz", "overwrite": True}, "one of the inputs"),
    ],
)
def test_what_cannot_be_scored_is_refused(truth, given, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        evalkit.score(truth, **given)
