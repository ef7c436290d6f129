"""Sync every study that needs it, for as long as the site is served."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import sleep

from evalkit.api.recruiting import sync
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.batches.syncing import is_due
from evalkit_hits.store.database import Store
from evalkit_hits.store.studies import study_ids

log = logging.getLogger("evalkit")
_SECONDS = 30


def watch(file: Path, store: Store) -> None:
    """Sync without end, and log what is new. One study's trouble holds up no other."""
    logged: dict[str, tuple[str, ...]] = {}
    while True:
        with _logging_failure("Studies"):
            for name, study_id in study_ids(store).items():
                with _logging_failure(name):
                    said = sync(name, file=file).sentences if is_due(store, study_id) else ()
                    for sentence in said:
                        if sentence not in logged.get(name, ()):
                            log.info("%s: %s", name, sentence)
                    logged[name] = said
        sleep(_SECONDS)


@contextmanager
def _logging_failure(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        unexpected = not isinstance(error, EvalkitError)
        log.error("%s could not be synced: %s (Still watching.)", name, error, exc_info=unexpected)
