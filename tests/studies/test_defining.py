"""A study that is given as a dict."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.studies.project import load_project
from evalkit_hits.store import batches, studies
from tests.support.researcher import Researcher
from tests.support.workers import complete, take, write_study

SETTINGS = {"task": "similarity", "images": Path("images"), "rankings": "rankings.csv", "workers": 2}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with a study's files and no experiments.yaml."""
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, items=8, side=16).unlink()
    return tmp_path


def test_a_dict_gives_the_settings_and_the_design_of_the_same_file(folder):
    more = {"pool": {"nearest": np.int64(5)}, "cant_tell": True, "title": "no", "question": "007: é\n1.50?"}
    more |= {"quality": False, "recruit": {"reward": Decimal("0.10"), "budget": 1e3}, "queries": None}
    evalkit.define("d", SETTINGS | more)
    same = more | {"pool": {"nearest": 5}, "recruit": {"reward": 0.1, "budget": 1000}, "workers": 2}
    write_study(folder, items=8, side=16, **same)
    project = load_project()
    assert project.study("d") == project.study("s")
    assert list(evalkit.status()) == ["d", "s"]


def test_the_commands_pay_and_analyse_it_with_the_dict_gone(cli, folder, monkeypatch):
    recruit = {"reward": 1.5, "budget": 10}
    name = evalkit.define(
        "s", SETTINGS | {"quality": False, "recruit": recruit, "contact": "lab@example.org"}
    )
    evalkit.launch(name, confirmation=lambda quote: True)
    with load_project().store() as store:
        study = studies.find_study(store, name)
        (batch,) = batches.list_batches(store, study.id)
        for worker in "ann", "bob":
            complete(store, study, take(store, study, batch, worker), choose=lambda trial: "left", seconds=0)
    monkeypatch.chdir(folder / "images")
    assert "3.00" in cli("pay", "s", "--dry-run", "-f", folder)
    cli("analyze", "s", "--resamples", 20, "-f", folder)
    cli("export", "s", "-f", folder)
    assert (folder / "reports/s/report.html").exists()
    assert (folder / "exports/s/votes.csv").exists()
    assert not (folder / "experiments.yaml").exists()

    (folder / "experiments.d/s.yaml").write_text("task: [")
    assert "3.00" in cli("pay", "s", "--dry-run", "-f", folder)


def test_a_launched_design_stays_and_its_size_may_change():
    evalkit.launch(evalkit.define("s", SETTINGS))
    with pytest.raises(evalkit.EvalkitError, match=r"pool\.nearest was 40 and is now 5"):
        evalkit.define("s", SETTINGS | {"pool": {"nearest": 5}})
    assert evalkit.check("s")[0].problems == ()
    assert evalkit.launch(evalkit.define("s", SETTINGS | {"workers": 5})).places == 3


def test_the_dashboard_launches_it_as_it_was_quoted():
    evalkit.define("s", SETTINGS)
    Researcher(evalkit.create_app(), evalkit.dashboard_path()).launch()
    assert evalkit.status()["s"].progress.hits == 2


def test_a_users_own_files_are_left_as_they_are(folder):
    text = "# mine\ndatabase: lab.db\nstudies:\n  s: {task: similarity, images: images}  # first\n"
    (folder / "experiments.yaml").write_text(text)
    with pytest.raises(evalkit.EvalkitError, match="already has a study 's'"):
        evalkit.define("s", SETTINGS)
    evalkit.launch(evalkit.define("d", SETTINGS))
    assert (folder / "experiments.yaml").read_text() == text
    assert not (folder / ".evalkit/evalkit.db").exists()

    (folder / "experiments.d/d.yaml").write_text("task: [")
    with pytest.raises(evalkit.EvalkitError, match="would be lost"):
        evalkit.define("d", SETTINGS)
    assert evalkit.check(evalkit.define("d", SETTINGS, overwrite=True))[0].problems == ()


def endless():
    inner = {}
    inner["pool"] = inner
    return inner


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("s", {"worker": 3}, r"^s\.worker: this is not a setting.*workers"),
        ("s", {"pool": {"nearest": -1}}, r"^s\.pool\.nearest: '-1' will not do"),
        ("s", {"workers": True}, r"^s\.workers: 'True' will not do"),
        ("s", {"queries": pd.DataFrame()}, r"^s\.queries: a DataFrame cannot be a setting"),
        ("s", endless(), "levels deep"),
        ("../s", {}, "name a study with"),
    ],
)
def test_a_fault_names_its_field_and_saves_nothing(folder, name, change, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        evalkit.define(name, SETTINGS | change)
    assert not list(folder.rglob("*.yaml"))


@pytest.mark.parametrize("function", ["check", "launch", "simulate", "status", "pause", "analyze"])
def test_a_dict_in_place_of_a_name_or_a_file_is_pointed_to_define(function):
    for _ in "without a project", "with one":
        for name, options in (SETTINGS, {}), ("s", {"file": SETTINGS}):
            with pytest.raises(evalkit.EvalkitError, match=r"evalkit\.define"):
                getattr(evalkit, function)(name, **options)
        evalkit.define("s", SETTINGS)
