"""The whole road, on real photos."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from tests.support.workers import answer_in_browser, running


def test_a_study_of_real_shoes_is_launched_answered_in_chromium_and_analysed(cli, data, page, tmp_path):
    study = {
        "task": "similarity",
        "images": str(data / "shoes/images"),
        "features": str(data / "shoes/cnn_feats.csv"),
        "targets": 2,
        "quality": {"min_seconds": 0},
    }
    file = tmp_path / "experiments.yaml"
    file.write_text(yaml.safe_dump({"studies": {"shoes": study}}))
    cli("launch", "shoes", "-f", file)
    with running(file) as server:
        page.goto(f"{server.url}/s/shoes?worker=ann")
        answer_in_browser(page)
    cli("analyze", "shoes", "-f", file)
    cli("export", "shoes", "-f", file, "--out", tmp_path / "bundle")

    features = np.loadtxt(data / "shoes/cnn_feats.csv", delimiter=",")
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    cosine, votes = features @ features.T, pd.read_csv(tmp_path / "bundle/votes.csv")
    nearer_left = cosine[votes["query"], votes["left"]] > cosine[votes["query"], votes["right"]]
    agreement = pd.read_csv(tmp_path / "reports/shoes/tables/agreement.csv")
    assert (len(votes), nearer_left.sum()) == (100, 50)
    assert agreement["consistent"].sum() == (nearer_left == (votes["winner"] == "left")).sum()


def test_two_models_of_the_shoes_meet_head_to_head_in_chromium(cli, data, page, tmp_path):
    photos = [Image.open(data / f"shoes/images/{item}.jpg").convert("RGB") for item in range(85)]
    models = {
        "alexnet": np.loadtxt(data / "shoes/cnn_feats.csv", delimiter=","),
        "pixels": np.array([np.ravel(photo.resize((8, 8))) for photo in photos]) - 200.0,
    }
    for name, values in models.items():
        np.savez(tmp_path / f"{name}.npz", items=[f"{item}.jpg" for item in range(85)], values=values)
    study = {
        "task": "compare",
        "images": str(data / "shoes/images"),
        "features": [f"{name}.npz" for name in models],
        "pairs": 15,
        "quality": False,
    }
    file = tmp_path / "experiments.yaml"
    file.write_text(yaml.safe_dump({"studies": {"shoes": study}}))
    cli("launch", "shoes", "-f", file)
    with running(file) as server:
        for worker in "ann", "bob":
            page.goto(f"{server.url}/s/shoes?worker={worker}")
            answer_in_browser(page)
    cli("analyze", "shoes", "-f", file)
    cli("export", "shoes", "-f", file, "--out", tmp_path / "bundle")

    def rank(method, target, item):
        vectors = models[method] / np.linalg.norm(models[method], axis=1, keepdims=True)
        cosines = vectors @ vectors[int(Path(target).stem)]
        return (cosines > cosines[int(Path(item).stem)]).sum()

    votes = pd.read_csv(tmp_path / "bundle/votes.csv")
    assert votes["worker"].value_counts().tolist() == [15, 15]
    for vote in votes[~votes["automatic"]].itertuples():
        for method, other, item in (
            (vote.left, vote.right, vote.left_item),
            (vote.right, vote.left, vote.right_item),
        ):
            assert rank(method, vote.query, item) < min(rank(other, vote.query, item), 11)
    won = (votes["left"].where(votes["winner"] == "left", votes["right"]) == "alexnet").astype(float)
    board = pd.read_csv(tmp_path / "reports/shoes/tables/leaderboard.csv", index_col="method")
    assert board.loc["alexnet", "win_share"] == pytest.approx(won.mask(votes["winner"] == "tie", 0.5).mean())
