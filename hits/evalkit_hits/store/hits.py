"""Deal a study's HITs and store them.

HITs belong to the study and places to a batch. Any batch's workers take the earliest open HIT, so what one
batch leaves undone the next one finishes, and the balances of the design hold.
"""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_hits.records import Launched
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import blocks, hits, studies

_DEALT_AFRESH = 2000
"""Blocks of one shape get dealings of their own up to so many HITs in all. Further ones reuse those."""
_ROWS_AT_ONCE = 1000
# The pairs come as JSON already, since many rows share them.
_ADD = sql.table("hits", *map(sql.column, ("study_id", "block", "number", "state", "pairs"))).insert()


def count_hits(connection: Connection, study_id: int) -> int:
    """Count a study's HITs, other than those that were dropped."""
    return int(connection.execute(sql.select(studies.c.hits).filter_by(id=study_id)).scalar_one())


def missing_hits(connection: Connection, study: Launched, workers: int) -> dict[str, range]:
    """Return the HIT numbers that bring the study to ``workers`` a block, shared among those still going."""
    counts = sql.select(hits.c.block, sql.func.count(), sql.func.count().filter(hits.c.state != "dropped"))
    rows = connection.execute(counts.filter_by(study_id=study.id).group_by(hits.c.block)).all()
    made = Counter({block: count for block, count, _ in rows})
    stopped = set(connection.scalars(sql.select(blocks.c.name).filter_by(study_id=study.id, stopped=True)))
    going = sorted((name for name in study.task.blocks if name not in stopped), key=made.__getitem__)
    wanted = max(0, workers * len(study.task.blocks) - sum(kept for _, _, kept in rows))
    return {
        name: range(made[name], made[name] + len(range(at, wanted, len(going))))
        for at, name in enumerate(going)
    }


def add_hits(connection: Connection, study: Launched, workers: int) -> None:
    """Bring the study to ``workers`` HITs a block, inside a transaction."""
    _insert(connection, study, _deal(connection, study, workers))


def add_hits_gradually(store: Store, study: Launched, workers: int) -> None:
    """Do as `add_hits` without holding up any vote: deal first, then store a few rounds at a time.

    HITs with no places cost nothing, so an interrupted call does no harm, and the next one carries on.
    """
    while True:
        with store.reading() as connection:
            rows = _deal(connection, study, workers)
        parts = [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
        try:
            return store.write_gradually(parts, lambda into, part: _insert(into, study, part), study.id)
        except sql.exc.IntegrityError:
            with store.reading() as connection:  # only another run that took these numbers is expected
                if _deal(connection, study, workers) == rows:
                    raise


def _deal(connection: Connection, study: Launched, workers: int) -> list[dict[str, Any]]:
    """Return the rows of the missing HITs, in the order in which they will be taken."""
    rows = []
    dealings: dict[Hashable, list[str]] = {}
    seen: Counter[Hashable] = Counter()
    for block, numbers in missing_hits(connection, study, workers).items():
        if not numbers:
            continue
        so_far = sql.select(sql.cast(hits.c.pairs, sql.Text)).filter_by(study_id=study.id, block=block)
        earlier = tuple(connection.scalars(so_far.order_by(hits.c.number))) if numbers.start else ()
        alike = study.task.shape(block), numbers, earlier
        which = alike, seen[alike] % max(1, _DEALT_AFRESH // len(numbers))
        seen[alike] += 1
        if which not in dealings:
            dealings[which] = _dealing(study, block, numbers, earlier)
        rows += [
            {"study_id": study.id, "block": block, "number": number, "state": "open", "pairs": pairs}
            for number, pairs in zip(numbers, dealings[which], strict=True)
        ]
    return sorted(rows, key=lambda row: row["number"])


def _dealing(study: Launched, block: str, numbers: range, earlier: Sequence[str]) -> list[str]:
    """Return the pairs of a block's next HITs, as JSON. An adaptive HIT starts with none."""
    from evalkit_analysis.base.seeds import generator

    procedure = study.design.procedure
    if procedure.adaptive:
        return ["[]" for _ in numbers]
    rng = generator(procedure.seed, "pairs", block, numbers.start)
    dealer = study.task.deal(block, rng, earlier=[json.loads(pairs) for pairs in earlier])
    return [json.dumps(hit.tolist(), separators=(",", ":")) for hit in islice(dealer, len(numbers))]


def _insert(connection: Connection, study: Launched, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(_ADD, rows)
        connection.execute(studies.update().filter_by(id=study.id).values(hits=studies.c.hits + len(rows)))
