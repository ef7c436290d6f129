"""Read assignments, and move them between states with their HIT and their batch's counts in step."""

from collections.abc import Collection
from typing import Any, Literal

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_hits.design import Trial
from evalkit_hits.records import FINISHED, PASSED, Assignment, AssignmentState, Batch, Visitor
from evalkit_hits.store.batches import read_batches
from evalkit_hits.store.database import Store
from evalkit_hits.store.looks import keep_stopped
from evalkit_hits.store.schema import assignments, batches, hits, identities, votes

WITH_IDENTITY = sql.select(assignments, identities.c.worker, identities.c.submission).outerjoin(identities)
_BY_ID = WITH_IDENTITY.where(assignments.c.id == sql.bindparam("id"))
_COUNTS = sql.select(batches.c.counts, batches.c.finished, batches.c.votes).where(
    batches.c.id == sql.bindparam("id")
)
_LAST_VOTE = sql.select(sql.func.max(votes.c.received)).where(votes.c.assignment_id == assignments.c.id)
_OVERDUE = sql.select(
    assignments.c.id, assignments.c.batch_id, _LAST_VOTE.scalar_subquery().label("heard")
).where(
    assignments.c.study_id == sql.bindparam("study"),
    assignments.c.state == "active",
    assignments.c.expires < sql.bindparam("now"),
)
_CHANGE = assignments.update().where(assignments.c.id == sql.bindparam("which"))
_RECOUNT = batches.update().where(batches.c.id == sql.bindparam("which"))
_CHANGE_HIT = hits.update().where(hits.c.id == sql.bindparam("which"))
_PLAIN = [name for name in Assignment.__dataclass_fields__ if name not in ("visitor", "trials", "practice")]


def as_assignment(row: sql.RowMapping) -> Assignment:
    """Build a record from a row of `WITH_IDENTITY`."""
    return Assignment(
        visitor=Visitor(row["worker"] or "", row["submission"] or ""),
        trials=tuple(Trial(*trial) for trial in row["trials"]),
        practice=tuple(row["practice"]),
        **{name: row[name] for name in _PLAIN},
    )


def read_assignment(connection: Connection, assignment_id: int) -> Assignment:
    """Return an assignment that is known to exist."""
    return as_assignment(connection.execute(_BY_ID, {"id": assignment_id}).mappings().one())


def find_assignment(store: Store, assignment_id: int) -> Assignment | None:
    """Return an assignment, unless it does not exist or was erased."""
    with store.reading() as connection:
        row = connection.execute(_BY_ID, {"id": assignment_id}).mappings().first()
    return as_assignment(row) if row and row["state"] != "erased" else None


def change(connection: Connection, assignment_id: int, **values: Any) -> None:
    """Set some of an assignment's columns, other than its state."""
    connection.execute(_CHANGE, {"which": assignment_id, **values})


def recount(connection: Connection, batch_id: int, old: str | None, new: str, *, pairs: int = 0) -> None:
    """Keep a batch's counts in step with one assignment's change of state."""
    counts, finished, counted = connection.execute(_COUNTS, {"id": batch_id}).one()
    counts[new] = counts.get(new, 0) + 1
    if old:
        counts[old] -= 1
    if new in FINISHED and old not in FINISHED:
        finished += 1
    if new == "counted":
        counted += pairs
    if old == "counted":
        counted -= pairs
    connection.execute(
        _RECOUNT, {"which": batch_id, "counts": counts, "finished": finished, "votes": counted}
    )


def give_hit(connection: Connection, hit_id: int, assignment_id: int, state: Literal["held", "done"]) -> None:
    """Make an assignment the holder of a HIT."""
    connection.execute(_CHANGE_HIT, {"which": hit_id, "state": state, "holder": assignment_id})


def move(connection: Connection, assignment: Assignment, state: AssignmentState, **values: Any) -> None:
    """Change an assignment's state. Its HIT is done if it has passed; otherwise it lets go of the HIT."""
    change(connection, assignment.id, state=state, **values)
    pairs = sum(trial.kind == "pair" for trial in assignment.trials)
    recount(connection, assignment.batch_id, assignment.state, state, pairs=pairs)
    if state in PASSED:
        give_hit(connection, assignment.hit_id, assignment.id, "done")
    else:
        own = hits.update().filter_by(id=assignment.hit_id, holder=assignment.id)
        connection.execute(own.values(state="open", holder=None))
        keep_stopped(connection, assignment.study_id)


def lapse_overdue(connection: Connection, study_id: int, now: float) -> bool:
    """Reopen the HITs of workers who have been silent for `hold_minutes`. Returns whether there were any."""
    overdue = connection.execute(_OVERDUE, {"study": study_id, "now": now}).all()
    if not overdue:
        return False
    lapsed = False
    holds = {batch.id: batch.terms.hold_minutes * 60 for batch in read_batches(connection, study_id)}
    for row in overdue:
        if row.heard is not None and row.heard + holds[row.batch_id] > now:
            change(connection, row.id, expires=row.heard + holds[row.batch_id])
        else:
            move(connection, read_assignment(connection, row.id), "lapsed")
            lapsed = True
    return lapsed


def expire_holds(store: Store, study_id: int) -> bool:
    """Run `lapse_overdue`, taking the write lock only if some hold has run out."""
    with store.reading() as connection:
        overdue = connection.execute(_OVERDUE, {"study": study_id, "now": store.clock()}).first()
    if not overdue:
        return False
    with store.writing(study_id) as connection:
        return lapse_overdue(connection, study_id, store.clock())


def confirm(store: Store, batch: Batch, assignment_ids: Collection[int]) -> None:
    """Count the unconfirmed among these assignments, whose workers are now known to be real."""
    with store.writing(batch.study_id) as connection:
        for assignment in (read_assignment(connection, each) for each in assignment_ids):
            if assignment.state == "unconfirmed":
                move(connection, assignment, "counted")


def exclude_unsubmitted(store: Store, batch: Batch, assignment_ids: Collection[int]) -> None:
    """Exclude work that its platform never received, and reopen its HITs. The rewards stay owed."""
    with store.writing(batch.study_id) as connection:
        for assignment in (read_assignment(connection, each) for each in assignment_ids):
            if assignment.state in PASSED:
                move(connection, assignment, "excluded", reason="never submitted")


def release(store: Store, batch: Batch, submissions: Collection[str]) -> bool:
    """Reopen the HITs held under submissions that the platform has taken back. Returns whether any were."""
    with store.writing(batch.study_id) as connection:
        held = WITH_IDENTITY.where(assignments.c.study_id == batch.study_id, assignments.c.state == "active")
        rows = connection.execute(held.where(assignments.c.batch_id == batch.id)).mappings()
        given_back = [row for row in rows if row["submission"] in submissions]
        for row in given_back:
            move(connection, as_assignment(row), "lapsed")
        return bool(given_back)
