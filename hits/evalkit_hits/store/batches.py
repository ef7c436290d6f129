"""Add HITs to a study and open places for them.

HITs belong to the study and places to a batch. Any batch's workers take the earliest open HIT, so what one
batch leaves undone the next one finishes, and the balances of the design hold.
"""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.records import Batch, BatchState, Launched
from evalkit_hits.settings import Terms
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import batches, hits, strands, studies

_OF_STUDY = sql.select(batches).where(batches.c.study_id == sql.bindparam("study")).order_by(batches.c.number)


def read_batches(connection: Connection, study_id: int) -> list[Batch]:
    """List a study's batches inside a transaction, oldest first."""
    return [
        Batch(
            **{
                **row,
                "terms": Terms.model_validate(row["terms"]),
                "cost_per_place": Decimal(row["cost_per_place"]),
            }
        )
        for row in connection.execute(_OF_STUDY, {"study": study_id}).mappings()
    ]


def list_batches(store: Store, study_id: int) -> list[Batch]:
    """List a study's batches, oldest first."""
    with store.reading() as connection:
        return read_batches(connection, study_id)


def _missing_hits(connection: Connection, study: Launched, workers: int) -> dict[str, range]:
    """Return the HIT numbers that bring the study to ``workers`` a query, shared among those still going."""
    rows = connection.execute(
        sql.select(hits.c.strand, hits.c.state).where(hits.c.study_id == study.id)
    ).all()
    made = Counter(row.strand for row in rows)
    stopped = set(connection.scalars(sql.select(strands.c.name).filter_by(study_id=study.id, stopped=True)))
    going = sorted((name for name in study.design.strands if name not in stopped), key=made.__getitem__)
    wanted = max(0, workers * len(study.design.strands) - sum(row.state != "dropped" for row in rows))
    return {
        name: range(made[name], made[name] + len(range(at, wanted, len(going))))
        for at, name in enumerate(going)
    }


def _shortfall(connection: Connection, study: Launched, workers: int) -> int:
    total = connection.execute(sql.select(studies.c.hits).where(studies.c.id == study.id)).scalar_one()
    total += sum(map(len, _missing_hits(connection, study, workers).values()))
    for batch in read_batches(connection, study.id):
        total -= batch.counts.get("counted", 0) + batch.counts.get("active", 0)
        total -= 0 if batch.state == "closed" else max(0, batch.free)
    return max(0, int(total))


def shortfall(store: Store, study: Launched, *, workers: int = 0) -> int:
    """Count the places that must be opened to finish every HIT, with at least ``workers`` a query."""
    with store.reading() as connection:
        return _shortfall(connection, study, workers)


def add_hits(connection: Connection, study: Launched, workers: int) -> None:
    """Deal the HITs that bring the study to ``workers`` a query. An adaptive HIT starts with no pairs."""
    from evalkit_analysis.seeds import generator
    from evalkit_hits.pairs import deal_lists, deal_pairs

    design, procedure = study.design, study.design.procedure
    added = 0
    for strand, numbers in _missing_hits(connection, study, workers).items():
        if not numbers:
            continue
        dealt: list[Any] = [[]] * len(numbers)
        if not procedure.adaptive:
            so_far = (
                sql.select(hits.c.pairs).filter_by(study_id=study.id, strand=strand).order_by(hits.c.number)
            )
            earlier = connection.scalars(so_far).all()
            rng = generator(procedure.seed, "pairs", strand, numbers.start)
            dealer = (
                deal_pairs(len(design.by_name[strand].pool), procedure.pairs, rng, earlier=earlier)
                if strand
                else deal_lists(len(design.queries), len(design.methods), rng, earlier=earlier)
            )
            dealt = [hit.tolist() for hit in islice(dealer, len(numbers))]
        connection.execute(
            hits.insert().values(study_id=study.id, strand=strand, state="open"),
            [{"number": number, "pairs": pairs} for number, pairs in zip(numbers, dealt, strict=True)],
        )
        added += len(numbers)
    connection.execute(studies.update().where(studies.c.id == study.id).values(hits=studies.c.hits + added))


def open_batch(
    store: Store,
    study: Launched,
    terms: Terms,
    *,
    workers: int,
    places: int | None = None,
    cost_per_place: Decimal = Decimal(0),
    state: BatchState = "open",
) -> Batch | None:
    """Bring the study to ``workers`` HITs a query, and open a batch with the places that are then lacking.

    Returns None if none are, so a second call adds nothing. ``places`` is the number that was quoted; the
    call is refused if another launch has changed it since.
    """
    with store.writing(study.id) as connection:
        lacking = _shortfall(connection, study, workers)
        if not lacking:
            return None
        if places not in (None, lacking):
            raise EvalkitError(f"{study.name} now needs {lacking} places, not {places}. Launch it again.")
        add_hits(connection, study, workers)
        connection.execute(
            batches.insert().values(
                study_id=study.id,
                number=len(read_batches(connection, study.id)) + 1,
                state=state,
                places=lacking,
                cost_per_place=str(cost_per_place),
                terms=terms.model_dump(mode="json"),
                remote={},
                counts={},
                opened=store.clock(),
            )
        )
        return read_batches(connection, study.id)[-1]


def update_batch(
    store: Store,
    batch: Batch,
    *,
    state: BatchState | None = None,
    places: int | None = None,
    remote: Mapping[str, Any] | None = None,
) -> Batch:
    """Change what is given, and return the batch as it now stands."""
    changes = {"state": state, "places": places, "remote": remote}
    with store.writing(batch.study_id) as connection:
        given = {name: value for name, value in changes.items() if value is not None}
        connection.execute(batches.update().where(batches.c.id == batch.id), given)
        return read_batches(connection, batch.study_id)[batch.number - 1]
