"""Store votes durably and once. This is the hot path, so it uses the driver directly."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Self

from sqlalchemy import exc

from evalkit_hits.design import Answer
from evalkit_hits.records import Assignment
from evalkit_hits.store.assignments import carry_on
from evalkit_hits.store.database import Store, Unavailable
from evalkit_hits.store.studies import study_by_id

_INSERT = (
    "INSERT INTO votes (assignment_id, position, choice, seconds, received, "
    "kind, query, left_side, right_side, left_item, right_item, criterion) "
    "SELECT sent.* FROM (VALUES {rows}) AS sent CROSS JOIN assignments "
    "WHERE id = sent.column1 AND state IN ({states}){lock} ON CONFLICT DO NOTHING"
)
_RETURNING_STATE = " RETURNING (SELECT state FROM assignments WHERE id = assignment_id)"
_STORED = "SELECT choice FROM votes WHERE assignment_id = {0} AND position = {0}"
_MOST_ROWS = 1000  # of one statement, whose parameters SQLite limits to 32,766
_Row = tuple[object, ...]


@dataclass
class _Request:
    answers: Sequence[Answer]
    rows: Sequence[_Row]
    refused: list[int] = field(default_factory=list)
    lapsed: bool = False
    outcome: bool | Exception = False
    called: SimpleQueue[None] = field(default_factory=SimpleQueue)
    """Wakes its thread, once it has an outcome or is first in the queue."""


class VoteWriter:
    """Commits votes. Those that arrive during one sync share the next, so a slow disk costs less.

    Requests form a queue. The first commits for all, then wakes them and the next first (group commit).
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue: list[_Request] = []
        self._queue_lock = threading.Lock()
        self._connection: Any = None
        self._mark, self._lock = ("?", "") if store.is_sqlite else ("%s", " FOR SHARE OF assignments")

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
        request = _Request(answers, list(self._rows(assignment, answers)))
        with self._queue_lock:
            self._queue.append(request)
            is_first = len(self._queue) == 1
        if not is_first:
            request.called.get()
        if not request.outcome:
            self._lead()
        if isinstance(request.outcome, Unavailable):
            raise request.outcome
        if isinstance(request.outcome, Exception):
            raise self._store.unavailable(request.outcome)
        if request.lapsed:
            carry_on(self._store, assignment)
        return request.refused

    def _rows(self, assignment: Assignment, answers: Sequence[Answer]) -> Iterator[_Row]:
        task, now = study_by_id(self._store, assignment.study_id).task, self._store.clock()
        for answer in answers:
            trial = assignment.trials[answer.position]
            shown = (*trial[:4], *task.items_shown(trial), trial.criterion)
            yield (assignment.id, answer.position, answer.choice, answer.seconds, now, *shown)

    def _lead(self) -> None:
        group = self._queue[:1]
        outcome: bool | Exception = RuntimeError("the commit was cut short")
        driver: Any = self._store.engine.dialect.loaded_dbapi
        try:
            with self._store.turn:
                group = self._queue.copy()
                self._commit(group)
            outcome = True
        except (driver.Error, exc.SQLAlchemyError, Unavailable) as error:
            outcome = getattr(error, "orig", None) or error
        finally:
            if outcome is not True:
                self.__exit__()
            for request in group:
                request.outcome = outcome
            with self._queue_lock:
                del self._queue[: len(group)]
                for request in self._queue[:1] + group:
                    request.called.put(None)

    def _commit(self, group: list[_Request]) -> None:
        self._store.check_file()
        self._connection = self._connection or self._store.engine.raw_connection()
        cursor = self._connection.cursor()
        if not self._write_at_once(cursor, [row for request in group for row in request.rows]):
            if self._store.is_sqlite:
                cursor.execute("BEGIN IMMEDIATE")
            for request in group:
                self._write_each(cursor, request)
        self._connection.commit()
        self._store.check_file()

    def _write_at_once(self, cursor: Any, rows: Sequence[_Row]) -> bool:
        """Store the new votes of active workers, and tell whether that was all, as it nearly always is.

        It is one statement, since after each call of the driver a busy server makes us wait for the GIL.
        SQLite commits it at once, as no transaction is open.
        """
        if not 0 < len(rows) <= _MOST_ROWS:
            return False
        cursor.execute(self._insert(rows, "'active'"), [value for row in rows for value in row])
        return bool(cursor.rowcount == len(rows))

    def _write_each(self, cursor: Any, request: _Request) -> None:
        """Store what is still missing, and note lapsed holds and answers that differ from the stored."""
        for answer, row in zip(request.answers, request.rows, strict=True):
            cursor.execute(self._insert([row], "'active', 'lapsed'") + _RETURNING_STATE, row)
            if inserted := cursor.fetchall():
                request.lapsed = inserted[0][0] == "lapsed"
            else:
                cursor.execute(_STORED.format(self._mark), row[:2])
                if cursor.fetchall() != [(answer.choice,)]:
                    request.refused.append(answer.position)

    def _insert(self, rows: Sequence[_Row], states: str) -> str:
        marks = f"({', '.join([self._mark] * len(rows[0]))})"
        return _INSERT.format(rows=", ".join([marks] * len(rows)), states=states, lock=self._lock)
