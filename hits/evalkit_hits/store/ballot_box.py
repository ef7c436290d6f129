"""Store votes durably and once. This is the hot path, so it uses the driver directly."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sqlalchemy import exc

from evalkit_hits.records import Answer, Assignment
from evalkit_hits.store.database import Store

_INSERT = (
    "INSERT INTO votes "
    "(assignment_id, position, kind, query, left_side, right_side, choice, seconds, received) "
    "SELECT id, ?, ?, ?, ?, ?, ?, ?, ? FROM assignments WHERE id = ? AND state IN ('active', 'lapsed'){lock} "
    "ON CONFLICT DO NOTHING"
)
_STORED = "SELECT choice FROM votes WHERE assignment_id = ? AND position = ?"


@dataclass
class _Envelope:
    assignment: Assignment
    answers: Sequence[Answer]
    refused: list[int] = field(default_factory=list)
    outcome: bool | Exception = False


class BallotBox:
    """Commits votes. Those that arrive during one sync share the next, so a slow disk costs less."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[_Envelope] = []
        self._writer = threading.Lock()
        self._connection: Any = None
        mark, lock = ("?", "") if store.is_sqlite else ("%s", " FOR SHARE")
        self._insert, self._stored = _INSERT.format(lock=lock).replace("?", mark), _STORED.replace("?", mark)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection is not None:
            self._connection.invalidate()
        self._connection = None

    def cast(self, assignment: Assignment, answers: Sequence[Answer]) -> list[int]:
        """Return once the answers are committed, with the positions where a different answer already stands.

        Raises `Unavailable` if the commit is not certain. The same answers may then be sent again.
        """
        envelope = _Envelope(assignment, answers)
        self._waiting.append(envelope)
        with self._writer:
            if not envelope.outcome:
                self._commit([self._waiting.pop(0) for _ in range(len(self._waiting))])
        if envelope.outcome is not True:
            raise self._store.unavailable(envelope.outcome or RuntimeError("the commit was cut short"))
        return envelope.refused

    def _commit(self, envelopes: list[_Envelope]) -> None:
        outcome: bool | Exception = True
        driver: Any = self._store.engine.dialect.loaded_dbapi
        try:
            with self._store.turn:
                self._connection = self._connection or self._store.engine.raw_connection()
                cursor = self._connection.cursor()
                if self._store.is_sqlite:
                    cursor.execute("BEGIN IMMEDIATE")
                for envelope in envelopes:
                    self._write(cursor, envelope)
                self._connection.commit()
        except (driver.Error, exc.SQLAlchemyError) as error:
            outcome = getattr(error, "orig", error)
            self.__exit__()
        for envelope in envelopes:
            envelope.outcome = outcome

    def _write(self, cursor: Any, envelope: _Envelope) -> None:
        assignment, now = envelope.assignment, self._store.clock()
        for answer in envelope.answers:
            shown = assignment.trials[answer.position][:4]
            cursor.execute(
                self._insert, (answer.position, *shown, answer.choice, answer.seconds, now, assignment.id)
            )
            if cursor.rowcount != 1:
                cursor.execute(self._stored, (assignment.id, answer.position))
                if cursor.fetchall() != [(answer.choice,)]:
                    envelope.refused.append(answer.position)
