"""Several features files or models, each of which is a method."""

import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics.pairwise import cosine_similarity

import evalkit
from evalkit import embedding
from evalkit.studies.freezing import draft_of
from evalkit.studies.project import load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.store import studies
from tests.support.workers import write_study

ITEMS = [f"disc{at}" for at in range(14)]


def study(folder, **settings):
    return write_study(folder, items=14, side=16, **{"rankings": None, "workers": 1} | settings)


def draft(file):
    project = load_project(file)
    return draft_of(project, "s", project.study("s"))


@pytest.fixture
def features(tmp_path):
    """Two files of other widths. The second is in another order, spells ids otherwise, and lacks an image."""
    rng = np.random.default_rng(0)
    values = {"dino": rng.normal(size=(14, 5)), "resnet": rng.normal(size=(14, 3))}
    np.savez(tmp_path / "dino.npz", items=ITEMS, values=values["dino"])
    np.savez(
        tmp_path / "resnet.npz", items=[f"{i}.png" for i in ITEMS[:0:-1]], values=values["resnet"][:0:-1]
    )
    return values


@pytest.mark.parametrize("task", ["similarity", "compare"])
def test_each_features_file_ranks_the_images_that_all_have(tmp_path, features, task):
    found = draft(study(tmp_path, task=task, features=["dino.npz", "resnet.npz"]))
    assert (found.problems, found.design.methods) == ([], ("dino", "resnet"))
    assert "resnet.npz has no features for them: disc0" in " ".join(found.notes)
    assert "disc0" not in found.design.items()
    for query, method, item, score in found.rankings:
        assert score == pytest.approx(
            cosine_similarity(features[method])[ITEMS.index(query), ITEMS.index(item)], abs=1e-5
        )


@pytest.mark.parametrize(
    ("settings", "methods"),
    [
        ({"features": "dino.npz"}, ("cosine",)),
        ({"features": {"ours": "dino.npz"}}, ("ours",)),
        ({"rankings": {"ours": "rankings.csv"}}, ("ours",)),
    ],
)
def test_methods_are_named_by_a_mapping(tmp_path, features, settings, methods):
    assert draft(study(tmp_path, **settings)).design.methods == methods


def test_a_file_of_several_methods_takes_no_name(tmp_path):
    assert (
        "holds several methods"
        in draft(study(tmp_path, methods=2, rankings={"a": "rankings.csv"})).problems[0]
    )


def test_renaming_a_launched_method_is_refused(tmp_path, features):
    evalkit.launch("s", file=study(tmp_path, features={"a": "dino.npz", "b": "resnet.npz"}))
    (checked,) = evalkit.check(file=study(tmp_path, features={"a": "dino.npz", "c": "resnet.npz"}))
    assert "features was" in checked.problems[0]


@pytest.fixture
def embedded(monkeypatch):
    """Stand in for every model, and list each one once for every picture that it embeds."""
    done = []

    def load(model, **_):
        if model.startswith("timm/"):
            raise EvalkitError(f"{model} needs timm.")

        def network(pictures):
            done.extend([model] * len(pictures))
            side = 2 + len(Path(model).name)
            return np.float32([np.ravel(each.resize((side, side))) for each in pictures]) - 200

        return network

    monkeypatch.setattr(embedding, "load_network", load)
    monkeypatch.setattr(embedding, "embed", partial(embedding.embed, load=load))
    return done


def test_every_model_is_checked_before_any_embeds(tmp_path, embedded):
    found = draft(study(tmp_path, task="compare", models=["a/b", "timm/c", "timm/d"]))
    assert re.findall("timm/. needs timm", found.problems[0]) == ["timm/c needs timm", "timm/d needs timm"]
    assert not embedded


def test_studies_share_features_where_photo_and_model_are_the_same(tmp_path, embedded):
    first = draft(study(tmp_path, task="compare", models=["a/b", "a/cc"]))
    Image.new("RGB", (16, 16), "red").save(tmp_path / "images" / "new.png")
    embedded.clear()
    second = draft(study(tmp_path, task="compare", models={"renamed": "a/cc", "x": "a/ddd"}))
    assert Counter(embedded) == {"a/cc": 1, "a/ddd": 15}
    scores = {(query, item): score for query, method, item, score in second.rankings if method == "renamed"}
    for query, method, item, score in first.rankings:
        assert method != "cc" or scores[query, item] == pytest.approx(score, abs=1e-5)


def test_photos_and_three_models_make_a_study_and_are_embedded_once(tmp_path, embedded):
    (tmp_path / "tuned").mkdir()
    file = study(tmp_path, task="compare", models=["facebook/dinov2-small", "microsoft/resnet-50", "tuned"])
    found = draft(file)
    evalkit.launch("s", file=file)
    assert found.design.methods == ("dinov2-small", "resnet-50", "tuned")
    models = ["facebook/dinov2-small", "microsoft/resnet-50", str(tmp_path / "tuned")]
    assert Counter(embedded) == dict.fromkeys(models, 14)
    scores = pd.DataFrame(found.rankings).pivot(index=[0, 2], columns=1, values=3)
    assert not scores.T.duplicated().any()
    assert not evalkit.check(file=file)[0].problems


@pytest.mark.parametrize("launched_before", [True, False])
def test_only_a_study_launched_with_legacy_embeddings_keeps_them(tmp_path, monkeypatch, launched_before):
    def load(model, legacy, **_):
        side = len(model) + legacy
        return lambda pictures: np.float32([np.ravel(each.resize((side, side))) for each in pictures]) - 200

    embed, freeze = partial(embedding.embed, load=load), studies.freeze
    monkeypatch.setattr(embedding, "load_network", load)

    def freeze_as_released(store, name, design, **stored):
        return freeze(store, name, design.model_copy(update={"version": 2}), **stored)

    file = study(tmp_path, task="compare", models=["a/b", "a/ccc"], queries="asked.csv")
    (tmp_path / "asked.csv").write_text("query,target\nq,disc0\nr,disc1\n")
    with monkeypatch.context() as released:
        released.setattr(
            embedding, "embed", lambda *given, **named: embed(*given, **named | {"legacy": True})
        )
        released.setattr(studies, "freeze", freeze_as_released)
        old = draft(file).rankings
        if launched_before:
            evalkit.launch("s", file=file)
    monkeypatch.setattr(embedding, "embed", embed)
    assert (draft(file).rankings == old) == launched_before

    evalkit.launch("s", file=file)
    shutil.rmtree(load_project(file).home / "features")
    (tmp_path / "asked.csv").write_text("query,target,category\nq,disc0,x\nr,disc1,y\n")
    assert not evalkit.check(file=file)[0].problems
