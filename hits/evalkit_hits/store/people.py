"""Which ids are one person: all that were made from the same name at a plain link."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_hits.records import Batch
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.recruiters.names import ID_LIKE, folded, name_in
from evalkit_hits.store.batches import read_batches
from evalkit_hits.store.schema import assignments, identities

_WORK = sql.select(
    *identities.c["recruiter", "worker"], *assignments.c["study_id", "batch_id", "pseudonym"]
).join_from(identities, assignments)
_MAY_BE_NAMED = identities.c.worker.like(ID_LIKE)
# SQL cannot fold the case of every script, so it only narrows the search.
_BY_INITIAL = sql.select(identities.c.worker).where(
    sql.func.substr(identities.c.worker, 1, 1).in_(sql.bindparam("initials", expanding=True)), _MAY_BE_NAMED
)
_WORK_OF = _WORK.where(identities.c.worker.in_(sql.bindparam("workers", expanding=True)))


def ids_of_name(connection: Connection, name: str) -> set[str]:
    """Return the ids, in every study, of those who entered this name."""
    person = folded(name)
    initials = [name[:1], person[:1], person[:1].upper()]
    candidates = connection.scalars(_BY_INITIAL, {"initials": initials}).all()
    alike = [worker for worker in set(candidates) if folded(name_in(worker)) == person]
    return set(_entered_names(connection, connection.execute(_WORK_OF, {"workers": alike}).all()))


def ids_of_person(connection: Connection, batch: Batch, worker: str) -> set[str]:
    """Return the id of a visitor to a batch, with the other ids of the name that they entered."""
    if name := name_in(worker):
        ids = ids_of_name(connection, name)
        if worker in ids or recruiter_for(batch.recruit).takes_names:
            return ids | {worker}
    return {worker}


def first_pseudonyms(connection: Connection) -> dict[str, str]:
    """Map each pseudonym to the first that its person had in any study."""
    return _first_pseudonyms(connection, _WORK)


def joined_pseudonyms(connection: Connection, study_id: int) -> dict[str, str]:
    """Map a name's later pseudonyms in a study to its first. Earlier releases gave each entry its own."""
    first = _first_pseudonyms(connection, _WORK.where(assignments.c.study_id == study_id, _MAY_BE_NAMED))
    return {later: earliest for later, earliest in first.items() if later != earliest}


def _first_pseudonyms(connection: Connection, work: sql.Select[Any]) -> dict[str, str]:
    rows = connection.execute(work.order_by(assignments.c.id)).all()
    names = _entered_names(connection, rows)
    first: dict[tuple[str, str], str] = {}
    pseudonyms = {}
    for row in rows:
        person = ("name", names[row.worker]) if row.worker in names else (row.recruiter, row.worker)
        pseudonyms[row.pseudonym] = first.setdefault(person, row.pseudonym)
    return pseudonyms


def _entered_names(connection: Connection, work: Sequence[sql.Row[Any]]) -> dict[str, str]:
    """Map ids to the folded names that they were made from. A panel's ids hold none, whatever their form."""
    asked_for_a_name = {
        batch.id
        for study_id in {row.study_id for row in work}
        for batch in read_batches(connection, study_id)
        if recruiter_for(batch.recruit).takes_names
    }
    names = {row.worker: name_in(row.worker) for row in work if row.batch_id in asked_for_a_name}
    return {worker: folded(name) for worker, name in names.items() if name}
