"""The display conditions: what is asked of a screen, and what is kept of it."""

import mimetypes

import pytest
from pydantic import ValidationError

import evalkit
from evalkit.files.bundle import read_bundle
from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure
from evalkit_hits.store import displays, reading, upkeep
from evalkit_hits.store.database import Store
from evalkit_hits.tasks import task_of
from evalkit_hits.web.app import create_app
from tests.support.site import write_study
from tests.support.workers import join, open_study, vote

SHOWN = {"width": 437.3, "scale": 0.97, "zoomed": 0.5, "flipped": 0, "touch": True}


def finish(client, worker, display):
    state = join(client, f"/s/s?worker={worker}")
    vote(client, state, 0)
    for _ in range(2):
        assert client.post("/api/finish", json={"token": state["token"], "display": display}).json["code"]


def test_only_rounded_sizes_are_kept_and_erasing_removes_them(database):
    with Store(database) as store:
        study, _ = open_study(store, workers=1, pairs=1)
        finish(create_app(store).test_client(), "ann", SHOWN | {"screen": "1512x982"})
        kept = [display.model_dump() for display in displays.of_counted(store, study.id)]
        assert kept == [SHOWN | {"width": 450, "scale": 0.9}]
        upkeep.erase(store, *reading.list_assignments(store, study.id))
        with store.reading() as connection:
            assert connection.exec_driver_sql("SELECT * FROM displays").all() == []


@pytest.mark.parametrize("display", [None, "wide", SHOWN | {"width": None}, SHOWN | {"scale": float("nan")}])
def test_a_faulty_display_never_costs_a_worker_their_finish(tmp_path, display):
    with Store(tmp_path / "store.db", durable=False) as store:
        study, _ = open_study(store, workers=1, pairs=1)
        finish(create_app(store).test_client(), "ann", display)
        assert (reading.progress(store, study.id).done, displays.of_counted(store, study.id)) == (1, [])


@pytest.mark.parametrize("size", ["1280x720", "1280 × 720", [1280, 720]])
def test_the_least_screen_is_a_width_and_a_height(size):
    assert Procedure(task="swap", min_screen=size).min_screen == (1280, 720)
    with pytest.raises(ValidationError, match="such as 1280x720"):
        Procedure(task="swap", min_screen=1280)


def test_scripts_and_styles_have_their_types_whatever_the_system_says(tmp_path):
    for suffix in ".js", ".css":
        mimetypes.add_type("text/plain", suffix)
    with Store(tmp_path / "store.db", durable=False) as store:
        client = create_app(store).test_client()
        types = [client.get(f"/static/hit.{suffix}").mimetype for suffix in ("js", "css")]
    assert types == ["text/javascript", "text/css"]


def test_the_conditions_reach_the_analysis_through_a_bundle(tmp_path):
    file = write_study(tmp_path, workers=4, pairs=1, quality=False, min_screen="1280x720")
    evalkit.launch("s", file=file)
    client = evalkit.create_app(file).test_client()
    finish(client, "ann", SHOWN)
    finish(client, "bob", {"width": 160, "scale": 0.31, "zoomed": 1, "flipped": 0.75, "touch": True})
    finish(client, "cat", {"width": 910, "scale": 2, "zoomed": 0, "flipped": 0, "touch": False})
    finish(client, "dan", None)
    evalkit.export("s", file=file, out=tmp_path / "bundle")
    facts = read_bundle(tmp_path / "bundle")[0].study.display
    assert (facts.min_screen, facts.hits, facts.touch_hits) == ((1280, 720), 3, 2)
    assert (facts.least_width, facts.width, facts.most_width, facts.scale) == (150, 450, 900, 0.9)
    assert (facts.zoomed, facts.flipped) == (0.5, 0.25)


def task_for(task, words, version=3):
    query = Query(name="q", target="t", text=words, lists={"m": ("a",), "n": ("b",)})
    procedure = Procedure(task=task, list_length=1)
    return task_of(Design(procedure=procedure, queries=[query], methods=("m", "n"), version=version))


@pytest.mark.parametrize("task", ["swap", "compare"])
@pytest.mark.parametrize(
    ("words", "version", "legend"),
    [
        ("− cat + sea lion", 3, "(the same situation, with sea lion in place of cat)"),
        ("− cat + dog", 2, "(the same situation, with + in place of −)"),
        ("a dog at play", 3, ""),
    ],
)
def test_the_words_of_a_swap_are_explained(task, words, version, legend):
    assert task_for(task, words, version).legend(words) == legend


@pytest.mark.parametrize(
    ("task", "words", "place", "launched_by_0_2"),
    [
        ("compare", "", "the reference", "Which image looks more like the one on top?"),
        (
            "compare",
            "− cat + dog",
            "the reference",
            "Which image shows a situation more like the one on top?",
        ),
        ("search", "a kite", "on top", "Which set of images fits the description better?"),
    ],
)
def test_a_target_is_named_as_it_is_shown_and_older_studies_keep_their_words(
    task, words, place, launched_by_0_2
):
    new, old = task_for(task, words), task_for(task, words, version=2)
    assert place in new.question and place in new.instructions
    assert ("top" in new.instructions) != new.zoomable
    assert old.question == launched_by_0_2 and place not in old.instructions
