"""A study's groups and categories, from `check` to its bundle and a follow-up."""

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import evalkit
from evalkit import EvalkitError

NAMES = [f"{prompt}_seed{seed}" for prompt in ("ant", "bee", "cat", "dog") for seed in range(5)]
PROMPTS = [name[:3] for name in NAMES]


def draw(folder, seeds):
    folder.mkdir(parents=True)
    for name, seed in zip(NAMES, seeds, strict=True):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)).save(
            folder / f"{name}.png"
        )


def write(folder, table=None, more=None, **settings):
    study = {"task": "compare", "outputs": ["a", "b"], "workers": 6, "quality": False} | settings
    if table:
        pd.DataFrame({"query": NAMES, **table}).to_csv(folder / "queries.csv", index=False)
        study["queries"] = "queries.csv"
    (folder / "experiments.yaml").write_text(yaml.safe_dump({"studies": {"s": study, **(more or {})}}))
    return folder / "experiments.yaml"


@pytest.fixture
def folder(tmp_path):
    for at, method in enumerate("abc"):
        draw(tmp_path / method, range(100 * at, 100 * at + 20))
    return tmp_path


def test_check_asks_about_names_like_seeds_and_nothing_is_launched_until_it_is_answered(folder):
    (problem,) = evalkit.check(file=write(folder))[0].problems
    assert "Are ant_seed0, ant_seed1, ant_seed2 and 2 more seeds of one prompt" in problem
    with pytest.raises(EvalkitError, match="group_by_name"):
        evalkit.launch("s", file=folder)
    for answer, groups in ((True, 4), (False, 20)):
        (checked,) = evalkit.check(file=write(folder, group_by_name=answer))
        assert (checked.problems, checked.groups) == ((), groups)


@pytest.mark.parametrize("told_by", ["text", "group", "references"])
def test_check_the_report_and_the_bundle_count_the_groups(folder, told_by):
    if told_by == "references":  # a copy of the same file for every seed
        draw(folder / "truth", [500 + at // 5 for at in range(20)])
        file = write(folder, references="truth")
    else:
        file = write(folder, {told_by: PROMPTS})
    (checked,) = evalkit.check(file=file)
    assert checked.problems == () and checked.notes[0].startswith("Its 20 queries form 4 groups.")
    evalkit.simulate("s", file=file)
    found = evalkit.analyze("s", file=file)
    assert (
        found.tables["preference"]["groups"].item() == 4
        and "20 queries in 4 groups" in found.report.read_text()
    )
    again = evalkit.analyze(bundle=evalkit.export("s", file=file), out=folder / "again")
    assert again.report.read_bytes() == found.report.read_bytes()
    categories = pd.DataFrame({"query": NAMES, "category": [name[0] < "c" for name in NAMES]})
    labelled = evalkit.analyze(bundle=folder / "exports/s-simulated", queries=categories)
    assert labelled.tables["categories"]["groups"].tolist() == [2, 2]


def test_labels_may_be_added_after_launch_and_changed_groups_are_declared(folder):
    file = write(folder, group_by_name=False)
    evalkit.launch("s", file=file)
    evalkit.simulate("s", file=file)
    write(folder, {"group": PROMPTS, "category": ["insect"] * 10 + ["pet"] * 10, "source": "drawn"})
    assert evalkit.check(file=file)[0].problems == ()
    found = evalkit.analyze("s", file=file)
    assert found.tables["categories"]["category"].tolist() == ["insect", "pet"]
    assert "The groups were changed after launch, from 20 to 4." in " ".join(found.summary.caveats)
    write(folder, {"text": PROMPTS})
    assert "words that are shown differ" in evalkit.check(file=file)[0].problems[0]


def test_a_follow_up_has_the_earlier_groups_and_categories(folder):
    more = {"next": {"extends": "s", "outputs": ["a", "b", "c"], "workers": 6, "quality": False}}
    file = write(folder, {"group": PROMPTS, "category": ["insect"] * 10 + ["pet"] * 10}, more)
    for name in ("s", "next"):
        evalkit.simulate(name, file=file)
    tables = evalkit.analyze("next", file=file).tables
    assert tables["preference"]["groups"].tolist() == [4, 4, 4] and len(tables["categories"]) == 6


def test_a_plan_takes_its_power_from_the_groups(folder):
    grouped, apart = (
        evalkit.plan_study("s", file=write(folder, group_by_name=answer, workers=30), preference=0.75)
        for answer in (True, False)
    )
    assert grouped.written["H1"] < 0.2 < 0.9 < apart.written["H1"]
    assert grouped.recommended["queries"] == 5 * grouped.recommended["groups"]
