"""A published study of real shoes is extended by someone who has only its bundle and the photos."""

import shutil

import numpy as np
import pandas as pd
import yaml
from PIL import Image

import evalkit
from evalkit_analysis.statistics.fit import ranking_svm
from evalkit_analysis.statistics.pair_counts import win_matrix


def test_a_study_of_shoes_under_two_models_is_extended_by_a_third_from_its_bundle(cli, data, tmp_path):
    photos, ours, theirs = data / "shoes/images", tmp_path / "ours", tmp_path / "theirs"
    triplets = np.loadtxt(data / "shoes/deconflicted_triplets.csv", int, delimiter=",")

    def as_the_real_crowd(target, text, items):
        rows = triplets[triplets[:, 0] == int(target)]
        wins = win_matrix(rows[:, 1], rows[:, 2], np.ones(len(rows)), 85)
        shown = np.array(items, int)
        return 4 * ranking_svm(wins[np.ix_(shown, shown)])

    def pixels(side):
        small = [
            np.asarray(Image.open(photos / f"{at}.jpg").convert("RGB").resize((side, side)))
            for at in range(85)
        ]
        return 255 - np.reshape(small, (85, -1)).astype(float)

    def run(folder, **study):
        (folder / "experiments.yaml").write_text(
            yaml.safe_dump({"studies": {"s": study | {"images": str(photos)}}})
        )
        checked = cli("check", "-f", folder)
        evalkit.simulate("s", file=folder / "experiments.yaml", perceive=as_the_real_crowd)
        cli("export", "s", "-f", folder / "experiments.yaml", "--out", folder / "bundle")
        return checked

    ours.mkdir()
    theirs.mkdir()
    np.save(ours / "colour.npy", pixels(1))
    np.save(ours / "layout.npy", pixels(8))
    small = {"pool": {"nearest": 20, "random": 4}, "analysis": {"resamples": 50, "rings": [10]}}
    run(ours, task="similarity", features=["colour.npy", "layout.npy"], targets=4, workers=8, **small)
    shutil.copytree(ours / "bundle", theirs / "published")
    shutil.rmtree(ours)

    run(theirs, extends="published", features={"alexnet": str(data / "shoes/cnn_feats.csv")})
    cli("analyze", "s", "-f", theirs / "experiments.yaml")

    votes = pd.read_csv(theirs / "bundle/votes.csv")["round"].value_counts()
    assert votes[1] == 3200 > 3 * votes[2]
    tables = theirs / "reports/s-simulated/tables"
    means = pd.read_csv(tables / "curves.csv").query("k == 10").set_index("method")
    assert means["judged"].to_dict() == {"alexnet": 1, "colour": 1, "layout": 1}
    assert means["ndcg"].idxmin() == "colour"
    assert "no verdict" not in pd.read_csv(tables / "comparisons.csv").query("k == 10")["verdict"].tolist()
