"""What an adaptive study's sampler reads of the store, and the queries that it stops."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_hits.design import Trial
from evalkit_hits.records import Launched
from evalkit_hits.store.database import Store
from evalkit_hits.store.hits import add_hits, count_hits
from evalkit_hits.store.schema import assignments, blocks, hits, studies, votes

_STEERING = (
    assignments.c.study_id == sql.bindparam("study"),
    assignments.c.block == sql.bindparam("block"),
    # Written as an expression so that the database starts from the block, not from every counted HIT.
    (assignments.c.state + "").in_(sql.bindparam("states", expanding=True)),
)
_SIDES = (votes.c.left_side, votes.c.right_side, votes.c.choice)
_TALLY = (
    sql.select(*_SIDES, sql.func.count())
    .join(assignments)
    .where(*_STEERING, votes.c.kind == "pair", votes.c.query == sql.bindparam("query"))
    .group_by(*_SIDES)
)
_HANDED_OUT = sql.select(assignments.c.id, assignments.c.trials).where(*_STEERING)


def count_choices(
    connection: Connection, study: Launched, block: str, query: str, states: list[str]
) -> Sequence[Any]:
    """Count a query's votes in assignments of these states, as rows of left, right, choice and count."""
    which = {"study": study.id, "block": block, "query": query, "states": states}
    return connection.execute(_TALLY, which).all()


def unanswered(connection: Connection, study: Launched, block: str) -> list[Trial]:
    """List the trials that a block's active workers hold and have yet to answer."""
    active = dict(
        connection.execute(_HANDED_OUT, {"study": study.id, "block": block, "states": ["active"]}).all()
    )
    stored = sql.select(votes.c.assignment_id, votes.c.position).where(votes.c.assignment_id.in_(active))
    answered = set(map(tuple, connection.execute(stored)))
    return [
        Trial(*trial)
        for holder, trials in active.items()
        for position, trial in enumerate(trials)
        if (holder, position) not in answered
    ]


def is_stopped(connection: Connection, study: Launched, block: str) -> bool:
    """Tell whether a query has been found precise enough."""
    return bool(connection.scalar(sql.select(blocks.c.stopped).filter_by(study_id=study.id, name=block)))


def all_stopped(store: Store, study: Launched) -> bool:
    """Tell whether every query has been found precise enough."""
    with store.reading() as connection:
        return not connection.execute(sql.select(blocks).filter_by(study_id=study.id, stopped=False)).first()


def stop(connection: Connection, study: Launched, block: str) -> None:
    """Stop a query, and hand its open HITs to the queries that are still going."""
    connection.execute(blocks.update().filter_by(study_id=study.id, name=block).values(stopped=True))
    total = count_hits(connection, study.id)
    spare = hits.update().filter_by(study_id=study.id, block=block, state="open").values(state="dropped")
    dropped = connection.execute(spare).rowcount
    connection.execute(studies.update().filter_by(id=study.id).values(hits=total - dropped))
    add_hits(connection, study, total // len(study.task.blocks))
