"""Store votes durably and once. This is the hot path, so it uses the driver directly."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sqlalchemy import exc

from evalkit_hits.design import Answer
from evalkit_hits.records import Assignment
from evalkit_hits.store.assignments import carry_on
from evalkit_hits.store.database import Store, Unavailable
from evalkit_hits.store.studies import study_by_id

_INSERT = (
    "INSERT INTO votes "
    "(assignment_id, position, kind, query, left_side, right_side, left_item, right_item, criterion, "
    "choice, seconds, received) SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? "
    "FROM assignments WHERE id = ? AND state IN ('active', 'lapsed'){lock} "
    "ON CONFLICT DO NOTHING RETURNING (SELECT state FROM assignments WHERE id = assignment_id)"
)
_STORED = "SELECT choice FROM votes WHERE assignment_id = ? AND position = ?"


@dataclass
class _Request:
    assignment: Assignment
    answers: Sequence[Answer]
    shown: Sequence[tuple[object, ...]]
    refused: list[int] = field(default_factory=list)
    lapsed: bool = False
    outcome: bool | Exception = False


class VoteWriter:
    """Commits votes. Those that arrive during one sync share the next, so a slow disk costs less."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[_Request] = []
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

    def save(self, assignment: Assignment, answers: Sequence[Answer]) -> list[int]:
        """Return once the answers are committed, with the positions where a different answer already stands.

        Raises `Unavailable` if the commit is not certain. The same answers may then be sent again.
        Raises `Refused`, with the answers stored, if the worker has lost their place and cannot have it back.
        """
        task = study_by_id(self._store, assignment.study_id).task
        trials = (assignment.trials[answer.position] for answer in answers)
        shown = [(*trial[:4], *task.items_shown(trial), trial.criterion) for trial in trials]
        request = _Request(assignment, answers, shown)
        self._waiting.append(request)
        with self._writer:
            if not request.outcome:
                self._commit([self._waiting.pop(0) for _ in range(len(self._waiting))])
        if isinstance(request.outcome, Unavailable):
            raise request.outcome
        if request.outcome is not True:
            raise self._store.unavailable(request.outcome or RuntimeError("the commit was cut short"))
        if request.lapsed:
            carry_on(self._store, assignment)
        return request.refused

    def _commit(self, requests: list[_Request]) -> None:
        outcome: bool | Exception = True
        driver: Any = self._store.engine.dialect.loaded_dbapi
        try:
            with self._store.turn:
                self._store.check_file()
                self._connection = self._connection or self._store.engine.raw_connection()
                cursor = self._connection.cursor()
                if self._store.is_sqlite:
                    cursor.execute("BEGIN IMMEDIATE")
                for request in requests:
                    self._write(cursor, request)
                self._connection.commit()
                self._store.check_file()
        except (driver.Error, exc.SQLAlchemyError, Unavailable) as error:
            outcome = getattr(error, "orig", error)
            self.__exit__()
        for request in requests:
            request.outcome = outcome

    def _write(self, cursor: Any, request: _Request) -> None:
        assignment, now = request.assignment, self._store.clock()
        for answer, shown in zip(request.answers, request.shown, strict=True):
            cursor.execute(
                self._insert, (answer.position, *shown, answer.choice, answer.seconds, now, assignment.id)
            )
            if inserted := cursor.fetchall():
                request.lapsed = inserted[0][0] == "lapsed"
            else:
                cursor.execute(self._stored, (assignment.id, answer.position))
                if cursor.fetchall() != [(answer.choice,)]:
                    request.refused.append(answer.position)
