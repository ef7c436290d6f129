"""Open a database, bring its schema up to date, and run transactions on it."""

import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection as Connection
from sqlalchemy import exc

from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.records import Launched
from evalkit_hits.store import schema

_Part = TypeVar("_Part")
_WAIT_SECONDS = 10
_LONGEST_TURN = 0.2
_GIVING_WAY = 0.06  # by then a writer that SQLite has kept waiting for a turn looks every 50 ms
_LOCKS = 0x6576616C  # evalkit's own range of PostgreSQL's advisory locks


class Unavailable(EvalkitError):
    """The database cannot be reached or written just now. The same call may be tried again."""


class Store:
    """One database. ``where`` is a URL, or the path of a SQLite file, which is made if need be.

    ``durable=False`` skips the sync at each commit, and is for simulated votes only.
    """

    def __init__(
        self, where: str | Path, *, clock: Callable[[], float] = time.time, durable: bool = True
    ) -> None:
        self.clock = clock
        self.engine = _engine(where, durable)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.file = Path(str(self.engine.url.database)).resolve() if self.is_sqlite else None
        self._opened_file = self.file.stat() if self.file else None
        self.frozen: dict[int, Launched] = {}  # designs never change, so each is parsed once
        # SQLite has one writer and makes the others sleep; a queue inside the process is much quicker.
        self.turn: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        with self.reading() as connection:
            current = _revision(connection) == schema.REVISION
        if not current:
            self._migrate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def unavailable(self, error: BaseException) -> Unavailable:
        """Describe a failure of the database without its password or anybody's data."""
        place = self.engine.url.database if self.is_sqlite else self.engine.url.set(query={})
        cause = str(error).strip().partition("\n")[0]
        return Unavailable(f"{place}: the database is not available ({cause}). Put that right and try again.")

    def check_file(self) -> None:
        """Raise `Unavailable` if the file was moved or deleted: SQLite would go on writing to it unseen."""
        if self.file is None or self._opened_file is None:
            return
        with suppress(OSError):
            if os.path.samestat(self.file.stat(), self._opened_file):
                return
        raise Unavailable(
            f"{self.file}: the database was moved, replaced or deleted while it was open. "
            "Stop evalkit, and start it again where the study now is."
        )

    @contextmanager
    def _transaction(self, sqlite_start: str, postgres_start: str) -> Iterator[Connection]:
        self.check_file()
        try:
            with self.engine.begin() as connection:
                if start := sqlite_start if self.is_sqlite else postgres_start:
                    connection.exec_driver_sql(start)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise self.unavailable(getattr(error, "orig", error)) from None
        self.check_file()

    def reading(self) -> AbstractContextManager[Connection]:
        """Read from one snapshot."""
        return self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def writing(self, study_id: int = 0) -> Iterator[Connection]:
        """Write all or nothing. Writers that name the same study, or none, take turns, across servers too."""
        with self.turn, self._transaction("BEGIN IMMEDIATE", "") as connection:
            if not self.is_sqlite:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_LOCKS, study_id)))
            yield connection

    def write_gradually(
        self, parts: Iterable[_Part], write: Callable[[Connection, _Part], object], study_id: int = 0
    ) -> None:
        """Write many parts in short transactions, between which other studies' votes get their turn."""
        remaining = iter(parts)
        for first in remaining:
            with self.writing(study_id) as connection:
                deadline = time.monotonic() + _LONGEST_TURN
                for part in chain([first], remaining):
                    write(connection, part)
                    if time.monotonic() > deadline:
                        break
                else:
                    return
            time.sleep(_GIVING_WAY)

    @cached_property
    def keys(self) -> dict[str, str]:
        """The secrets made with the database: ``signing`` for workers' tokens and ``dashboard``."""
        with self.reading() as connection:
            return {row.name: row.value for row in connection.execute(sql.select(schema.keys))}

    def _migrate(self) -> None:
        from alembic import command, config, util

        with self.writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", scripts.replace("%", "%%"))
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise EvalkitError(
                    f"{self.engine.url.database}: the database has schema {_revision(connection)}, "
                    "which this version does not know. Upgrade evalkit, or give it a database of its own."
                ) from None
            if connection.execute(sql.select(schema.keys)).first() is None:
                fresh = [
                    {"name": name, "value": secrets.token_urlsafe(32)} for name in ("signing", "dashboard")
                ]
                connection.execute(schema.keys.insert(), fresh)


def _revision(connection: Connection) -> str | None:
    if not sql.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _engine(where: str | Path, durable: bool) -> sql.Engine:
    try:
        url = (
            sql.URL.create("sqlite", database=str(where)) if isinstance(where, Path) else sql.make_url(where)
        )
    except (exc.ArgumentError, ValueError):
        url = sql.URL.create("unknown")
    options: dict[str, Any] = {
        "pool_size": 12,
        "max_overflow": 4,
        "pool_timeout": _WAIT_SECONDS,
        "hide_parameters": True,
    }
    if url.get_backend_name() in ("postgres", "postgresql"):
        limits = f"-c lock_timeout={_WAIT_SECONDS}s -c synchronous_commit=on {url.query.get('options', '')}"
        try:
            return sql.create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": _WAIT_SECONDS, "options": limits},
                **options,
            )
        except ImportError:
            raise EvalkitError(
                'PostgreSQL needs its driver. In a clone, run: pip install ".[postgres]"'
            ) from None
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise EvalkitError("database: write a file's path, or a URL such as postgresql://user@host/name.")
    if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING and DROP COLUMN
        raise EvalkitError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and evalkit needs 3.35 or later. "
            "Use a newer Python, such as one from uv or conda, or set `database:` to a PostgreSQL URL."
        )
    file = Path(str(url.database))
    if not file.exists():  # it holds secrets and workers' ids, so only its owner may read it
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
    engine = sql.create_engine(
        url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None}, **options
    )

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        sync = "FULL" if durable else "OFF"
        for pragma in (
            "journal_mode=WAL",
            f"synchronous={sync}",
            "fullfsync=ON",
            "foreign_keys=ON",
            "secure_delete=ON",
        ):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own knows ASCII only, so a search for émilie would miss Émilie.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine
