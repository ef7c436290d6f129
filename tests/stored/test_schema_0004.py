"""A compare study with schema 0004, and its bundle and results. Never regenerate `schema_0004/`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import evalkit
from evalkit.studies.loading import load_evidence, read_evidence
from evalkit.studies.project import load_project
from evalkit_hits.store import batches, reading, studies
from tests.support.workers import Clock, complete, take

STORED = Path(__file__).with_name("schema_0004")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "study")


def test_its_votes_and_results_are_what_they_were(folder):
    bundle = evalkit.export("s", file=folder, out=folder / "again")
    assert (bundle / "votes.csv").read_text() == (STORED / "bundle" / "votes.csv").read_text()
    was = pd.read_csv(STORED / "preference.csv").select_dtypes("number").dropna(axis="columns")
    for results in (evalkit.analyze("s", file=folder), evalkit.analyze(bundle=STORED / "bundle")):
        now, widened = results.tables["preference"][list(was)], was.filter(regex="low|high|largest").columns
        pd.testing.assert_frame_equal(now.drop(columns=widened), was.drop(columns=widened))
        assert (now["low"] < was["low"]).all() and (now["high"] > was["high"]).all()
        assert any("can favour the worse list" in caveat for caveat in results.summary.caveats)


def test_a_hit_that_was_under_way_is_finished_and_every_vote_says_what_was_shown(folder):
    assert evalkit.check(file=folder)[0].problems == ()
    with load_project(folder).store() as store:
        study = studies.find_study(store, "s")
        hit = take(store, study, batches.list_batches(store, study.id)[0], "cat")
        assert complete(store, study, hit, choose=lambda trial: trial.correct or "left").state == "counted"
    votes = load_evidence("s", file=folder)[0].human_votes
    ranks = pd.read_csv(STORED / "rankings.csv").set_index(["query", "method", "item"])["rank"]
    left, right = (
        ranks[pd.MultiIndex.from_frame(votes[["query", side, f"{side}_item"]])] for side in ("left", "right")
    )
    assert len(votes) == 24 and set(left) == {1, 2, 3}
    assert left.tolist() == right.tolist()


def test_reading_the_evidence_writes_nothing_even_where_a_hold_has_run_out(folder):
    def rows():
        with closing(sqlite3.connect(folder / "study.db")) as database:
            return list(database.iterdump())

    project = load_project(folder)
    with project.store() as store:
        store.clock, before = Clock(), rows()
        store.clock.now *= 2
        study = studies.find_study(store, "s")
        assert (
            len(read_evidence(project, store, study, project.study("s"), simulated=False).human_votes) == 16
        )
        assert rows() == before and reading.progress(store, study.id).counts["active"] == 1


def test_entries_of_one_name_become_one_person(folder):
    with closing(sqlite3.connect(folder / "study.db")) as database, database:
        database.execute("UPDATE identities SET worker = 'Ann Lee-0123456789ab' WHERE assignment_id = 1")
        database.execute("UPDATE identities SET worker = 'ANN  lee-ba9876543210' WHERE assignment_id = 2")
    assert pd.read_csv(STORED / "bundle" / "votes.csv")["worker"].nunique() == 2
    assert evalkit.analyze("s", file=folder).workers == 1
    assert evalkit.forget("ann lee", file=folder) == 2


@pytest.mark.parametrize("line", ["ours: new", "questions: {sharp: Sharper}"])
def test_a_setting_that_came_later_cannot_be_added_to_its_design(folder, line):
    with (folder / "experiments.yaml").open("a") as file:
        file.write(f"    {line}\n")
    assert f"{line.partition(':')[0]} was " in evalkit.check("s", file=folder)[0].problems[0]
