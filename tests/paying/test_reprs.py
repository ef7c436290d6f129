"""A notebook prints the repr of whatever a cell returns, and notebooks get shared. No repr holds a secret."""

import dataclasses
import os
from collections.abc import Mapping

import pytest
from pydantic import BaseModel

import evalkit
from evalkit.studies.project import load_project
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.store.personal_links import personal_id
from tests.paying.mturk import MTurk
from tests.paying.prolific import Prolific

CREDENTIALS = ("PROLIFIC_API_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def records_in(value):
    """Yield every record that can be reached from a value, also through the fields that its repr hides."""
    if dataclasses.is_dataclass(value) or isinstance(value, BaseModel):
        yield value
        parts = vars(value).values()
    elif isinstance(value, Mapping):
        parts = value.values()
    else:
        parts = value if isinstance(value, list | tuple) else ()
    for part in parts:
        yield from records_in(part)


@pytest.mark.parametrize("kind", [None, MTurk, Prolific])
def test_no_repr_shows_a_secret(new_lab, kind):
    lab = new_lab(kind)
    if kind is None:
        lab.edit(recruit={"completion_url": "https://panel.test/?credit_token=panel-token"})
    returned = [evalkit.check(file=lab.file), lab.quote_launch(), lab.launch()]
    worker = "ann" if kind else personal_id(lab.store, lab.study, "ann")
    done, (batch,) = lab.work(worker), lab.batches
    returned += [lab.sync(), lab.quote_pay(), lab.pay(by_hand=kind is None)]
    returned += [evalkit.status(file=lab.file), evalkit.ledger("s", file=lab.file)]
    returned += [lab.pause(), lab.resume(), lab.close(), evalkit.analyze("s", file=lab.file)]
    way_out = recruiter_for(batch.recruit).exit(batch, done.visitor, "finished", done.code)
    project = dataclasses.replace(load_project(lab.file), database="postgresql://lab:db-password@127.0.0.1/x")
    returned += [lab.study, way_out, project]

    secrets = {*lab.store.keys.values(), lab.study.mark, batch.secret, done.code, way_out.code}
    secrets |= {"panel-token", "db-password", "" if kind else worker, *map(os.environ.get, CREDENTIALS)}
    records = list(records_in(returned))
    assert {"Batch", "Assignment", "Visitor", "RecruitSettings"} <= {type(each).__name__ for each in records}
    for record in (*records, lab.store):
        shown = repr(record)
        assert [secret for secret in secrets if secret and secret in shown] == [], type(record)
