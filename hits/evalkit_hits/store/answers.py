"""Read the answers of a HIT, and of its worker's earlier ones."""

from collections.abc import Iterator

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_hits.design import Answer
from evalkit_hits.records import FINISHED, Assignment, Batch, Visitor
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import votes
from evalkit_hits.store.standing import read_history
from evalkit_hits.store.states import read_assignment

_ANSWERS = (
    sql.select(votes.c.position, votes.c.choice, votes.c.seconds)
    .where(votes.c.assignment_id == sql.bindparam("id"))
    .order_by(votes.c.position)
)


def read_answers(connection: Connection, assignment_id: int) -> list[Answer]:
    """Return an assignment's stored answers, in order."""
    return [Answer(*row) for row in connection.execute(_ANSWERS, {"id": assignment_id})]


def earlier_work(
    connection: Connection, batch: Batch, visitor: Visitor
) -> Iterator[tuple[Assignment, list[Answer]]]:
    """Yield a worker's finished HITs of the batch's study with their answers, the latest first."""
    for row in reversed(read_history(connection, batch, visitor)):
        if row["state"] in FINISHED:
            yield read_assignment(connection, row["id"]), read_answers(connection, row["id"])


def answered(store: Store, assignment_id: int) -> list[int]:
    """List the positions that have a stored vote."""
    with store.reading() as connection:
        return [answer.position for answer in read_answers(connection, assignment_id)]
