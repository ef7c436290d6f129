import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import evalkit
from evalkit.demo import scenes
from evalkit.studies.loading import load_evidence
from evalkit.studies.settings import Study
from evalkit.studies.sources.swap import rank_by_each, rank_queries
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.progress import silent


def ranked(files, table=None, **settings):
    return list(
        rank_queries(Study(task="swap", images=".", swap=settings, **files), files["features"], table)
    )


def test_a_study_ranks_as_the_evaluation_does(files, results):
    queries = ranked(files, queries=6, methods=("caption-ridge",))
    assert [query.text for query in queries] == ["− cat + dog", "− dog + cat"] * 3
    for query in queries:
        assert list(query.scores) == ["cosine", "caption-ridge"]
        assert len(query.items) == len(query.text_similarity) == 80
        expected = results.tables["rankings"].query("query == @query.target and method == 'caption-ridge'")
        assert query.items[query.scores["caption-ridge"].argmax()] == expected["item"].iloc[0]


def test_the_default_methods_import_nothing_slow():
    program = "import sys, evalkit.studies.sources.swap; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120).split()
    assert not {"sklearn", "scipy.stats", "scipy.optimize"}.intersection(imported)


def test_each_of_several_features_files_ranks_as_it_would_alone(files, tmp_path):
    with np.load(files["features"]) as whole:
        np.savez(tmp_path / "half.npz", items=whole["items"], values=whole["values"][:, :64])
    paths, swap = {"whole": files["features"], "half": tmp_path / "half.npz"}, {"methods": ("cosine",)}
    both = next(rank_by_each(Study(task="swap", images=".", swap=swap, **files), paths, None, silent))
    for name, path in paths.items():
        alone = ranked(files | {"features": path}, **swap)[0]
        assert np.array_equal(both.scores[f"{name} cosine"], alone.scores["cosine"])


def test_named_targets_become_test_images(files):
    table = pd.DataFrame(
        {"query": ["00004", "q", "r"], "target": ["", "00007.jpg", "00004"], "text": ["", "Cats?", ""]}
    )
    first, second, third = ranked(files, table, methods=("cosine",))
    assert (first.name, first.target, second.text, third.target) == (
        "00004",
        "00004.jpg",
        "Cats?",
        "00004.jpg",
    )
    assert second.target in first.items and first.target in second.items
    with pytest.raises(EvalkitError, match="nobody"):
        ranked(files, table.assign(target="nobody"))


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    scenes.write_scenes(folder, seed=0)
    return folder, {
        "features": folder / "features.npz",
        **{n: folder / f"{n}.csv" for n in ("captions", "labels")},
    }


def test_in_the_demo_captions_and_pixels_both_follow_the_planted_traits(drawn):
    folder, files = drawn
    likeness, queries = scenes.perceive(folder), ranked(files)
    assert len(queries) == 50 and len(queries[0].items) >= 50

    def agreement(scores):
        return np.mean([np.corrcoef(likeness(q.target, q.text, q.items), scores(q))[0, 1] for q in queries])

    assert agreement(lambda query: query.text_similarity) > 0.8
    assert (
        agreement(lambda query: query.scores["caption-ridge"]) > agreement(lambda q: q.scores["cosine"]) > 0.4
    )


def test_evaluate_writes_tables_figures_and_example_pictures(drawn, tmp_path, cli):
    folder, files = drawn
    options = [f"--{name}={path}" for name, path in {**files, "images": folder / "images"}.items()]
    output = cli(
        "swap", "evaluate", *options, "--classes=dog,cat", "--methods=caption-ridge", "--out", tmp_path
    )
    ndcg = pd.read_csv(tmp_path / "tables" / "ndcg.csv").query("k == 10").groupby("method")["ndcg"]
    assert ndcg.size().to_dict() == {"caption-ridge": 200, "cosine": 200}
    assert f"{ndcg.mean()['cosine']:.3f}" in output and "better" in output
    figures = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert figures == {"methods", "standard", "cutoffs", "difficulty", "examples"}
    with Image.open(tmp_path / "figures" / "examples.png") as sheet:
        assert np.asarray(sheet.convert("RGB").convert("HSV"))[..., 1].mean() > 20


def test_the_swap_methods_meet_head_to_head_on_every_test_image(drawn, tmp_path):
    folder, files = drawn
    settings = {name: str(path) for name, path in (files | {"images": folder / "images"}).items()}
    study = {"task": "compare", "swap": {"methods": ["caption-ridge"]}, "classes": ["cat", "dog"], **settings}
    (tmp_path / "experiments.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    evalkit.simulate("s", file=tmp_path, workers=2, perceive=scenes.perceive(folder))
    evidence, _ = load_evidence("s", file=tmp_path)
    label = pd.read_csv(files["labels"], index_col="item")["label"]
    assert len(evidence.queries) == 200 and "situation" in evidence.study.question
    for side in "left_item", "right_item":
        assert (label[evidence.votes[side]].to_numpy() != label[evidence.votes["query"]].to_numpy()).all()
