"""A search study that the first version launched keeps its dealing. Never regenerate `first_search/`.

`extended.json` has the HITs that the first version dealt when it extended the study from 3 workers to 8.
"""

import json
import shutil
from pathlib import Path

import sqlalchemy as sql

import evalkit
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_hits.store import schema, studies
from tests.support.workers import complete, take


def test_it_is_extended_as_before_and_analysed_with_no_automatic_outcome(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("first_search"), tmp_path / "study")
    (checked,) = evalkit.check(file=folder)
    assert (checked.problems, checked.votes) == ((), 12)
    batch = evalkit.launch("s", file=folder, workers=8)
    with load_project(folder).store() as store:
        with store.reading() as connection:
            dealt = connection.scalars(sql.select(schema.hits.c.pairs).order_by("number")).all()
        assert dealt == json.loads((folder / "extended.json").read_text())
        study = studies.find_study(store, "s")
        hit = take(store, study, batch, "ann")
        done = complete(store, study, hit, choose=lambda trial: trial.correct or "left", seconds=2)
        assert done.state == "counted"
        assert take(store, study, batch, "ann", another=True) is None
    evidence, _ = load_evidence("s", file=folder)
    assert sorted(evidence.votes["query"]) == ["blue", "green", "red", "same"]
    assert evidence.notes == ()
