"""A paid study run from the dashboard, against each platform's stand-in and on each database."""

import pytest

from evalkit.api.dashboard_controls import ProjectControls
from evalkit.studies.project import load_project
from evalkit_hits.recruiters import RECRUITERS
from evalkit_hits.recruiters.calls import NoReply
from evalkit_hits.web.app import create_app
from tests.support.researcher import Researcher, hidden


@pytest.fixture
def lab(new_lab, kind, database):
    return new_lab(kind, database)


@pytest.fixture
def researcher(lab):
    app = create_app(lab.store, ProjectControls(load_project(lab.file), lab.store))
    return Researcher(app, f"/admin/?key={lab.store.keys['dashboard']}")


def test_a_study_is_launched_once_then_paused_resumed_and_closed_on_its_platform(lab, researcher):
    asked = researcher.press("launch").text
    assert "Each pays 0.60 USD" in asked and lab.platform.published() == []
    for _ in range(2):
        page = researcher.press("launch", seal=hidden("seal", asked)).text
    assert lab.platform.published() == [3] and "Workers come from" in page
    for action, recruiting in ("pause", False), ("resume", True), ("close", False):
        assert researcher.press(action).status_code == 200
        assert bool(lab.platform.recruiting()) == recruiting


def test_a_paused_study_is_not_extended_on_a_platform_which_would_recruit_at_once(lab, researcher):
    researcher.launch()
    researcher.press("pause")
    assert "Resume or close it first" in researcher.press("launch", workers="5").text
    researcher.press("resume")
    researcher.launch(workers="5")
    assert lab.platform.published() == [3, 2]


def test_a_price_that_changed_since_it_was_shown_spends_nothing(lab, researcher):
    seal = hidden("seal", researcher.press("launch").text)
    lab.edit(recruit={"reward": "0.90"})
    assert "changed after you were asked" in researcher.press("launch", seal=seal).text
    assert lab.platform.published() == [] and lab.study is None


def test_an_interrupted_launch_is_shown_and_finished_as_one_batch(lab, researcher, monkeypatch):
    platform = RECRUITERS[lab.platform.name]
    create = platform.create

    def lose_the_reply(*arguments):
        create(*arguments)
        raise NoReply("The reply was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(platform, "create", lose_the_reply)
        assert "The reply was lost." in researcher.launch().text
    page = researcher.read()
    assert "launch interrupted" in page and "`evalkit" not in page
    assert "launch interrupted" not in researcher.launch().text
    assert lab.platform.published() == [3] and [batch.state for batch in lab.batches] == ["open"]


def test_a_worker_is_found_by_id_code_or_reference(lab, researcher):
    lab.launch()
    ann, _ = lab.work("ann"), lab.work("bob")
    for search in "AN", ann.code.lower(), ann.reference, ann.visitor.submission:
        page = researcher.read(f"s/s/workers?search={search}")
        assert "<td>ann</td>" in page and "<td>bob</td>" not in page
    assert "Nobody matches" in researcher.read("s/s/workers?search=%25")
