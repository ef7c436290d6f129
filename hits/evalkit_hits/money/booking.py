"""Make a platform's call between its intent and its outcome, and bind a confirmation to a quote."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from evalkit_hits.records import Batch
from evalkit_hits.recruiters.calls import Refusal
from evalkit_hits.store import ledger
from evalkit_hits.store.database import Store


@contextmanager
def booked(store: Store, batch: Batch, entry: ledger.Entry) -> Iterator[None]:
    """Record the intent, then the outcome. A lost reply or a crash leaves the entry ``intended``."""
    entry = ledger.record(store, batch, entry)
    try:
        yield
    except Refusal:
        ledger.settle(store, entry, "failed")
        raise
    ledger.settle(store, entry, "done")


def fingerprint(*facts: object) -> str:
    """Name what was quoted, so that a confirmation holds for nothing else."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
