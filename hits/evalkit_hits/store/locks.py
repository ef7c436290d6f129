"""Let one run at a time recruit or pay for a study. A lock dies with its process, however that ends."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

import sqlalchemy as sql
from sqlalchemy import exc

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.store.database import Store

_WAIT_SECONDS = 60


@contextmanager
def alone(store: Store, study_id: int, job: Literal["recruiting", "paying"]) -> Iterator[None]:
    """Wait for any other run of this job to end. Workers' votes are not held up."""
    with ExitStack() as stack:
        try:
            if store.is_sqlite:
                # An empty database beside the real one is a file lock that works on every system.
                path = f"{Path(str(store.engine.url.database)).resolve()}-{job}-{study_id}.lock"
                lock = stack.enter_context(closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)))
                lock.execute("BEGIN EXCLUSIVE")
            else:
                connection = stack.enter_context(store.engine.connect())
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
                key = zlib.crc32(f"evalkit {job}".encode()) >> 1
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(key, study_id)))
        except (sqlite3.OperationalError, exc.DBAPIError) as error:
            cause = getattr(error, "orig", error)
            if "lock" not in str(cause):
                raise store.unavailable(cause) from None
            raise EvalkitError(
                f"Another evalkit is {job} for this study. Try again when it has ended."
            ) from None
        yield
