"""Add HITs to a study and open places for them.

HITs belong to the study and places to a batch. Any batch's workers take the earliest open HIT, so what one
batch leaves undone the next one finishes, and the balances of the design hold.
"""

import math
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.records import Batch, BatchState, Launched
from evalkit_hits.recruiters.prices import money, round_up
from evalkit_hits.recruiters.settings import RecruitSettings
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


def beyond_places(batch: Batch) -> Decimal:
    """Return what a batch costs besides its places: bonuses, and submissions with no finished HIT."""
    strays: int = batch.remote.get("strays", 0)
    return Decimal(batch.remote.get("extra", 0)) + batch.cost_per_place * strays


def committed(every: Sequence[Batch]) -> Decimal:
    """Return the most that a study's batches can come to cost, with what they have cost."""
    return sum((batch.committed + beyond_places(batch) for batch in every), Decimal(0))


def room(every: Sequence[Batch], batch: Batch) -> int:
    """Count the places that a paid batch may add within the budget; below zero it has too many.

    With no budget, the limit is the number of places that were confirmed at its launch.
    """
    budget = every[-1].terms.recruit.budget
    if budget is None or not batch.cost_per_place:
        return int(batch.remote["quoted"] - batch.places - batch.remote.get("strays", 0))
    return math.floor((budget - committed(every)) / batch.cost_per_place)


def check_budget(every: Sequence[Batch], recruit: RecruitSettings, cost: Decimal) -> None:
    """Refuse a further cost that would take the study past its budget."""
    before = committed(every)
    if cost and recruit.budget is not None and before + cost > recruit.budget:
        asked, earlier, budget, needed = (
            money(amount, recruit.currency)
            for amount in (cost, before, recruit.budget, round_up(before + cost))
        )
        raise EvalkitError(
            f"recruit.budget: this costs {asked}{f' on top of {earlier} committed' if before else ''}, "
            f"which is past the budget of {budget}. Raise the budget to {needed}, or ask for less."
        )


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
    from evalkit_hits.pairs import deal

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
            dealer = deal(design, strand, rng, earlier=earlier)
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
    call is refused if another launch has changed it since, or if they would cost more than the budget.
    """
    with store.writing(study.id) as connection:
        lacking = _shortfall(connection, study, workers)
        if not lacking:
            return None
        if places not in (None, lacking):
            raise EvalkitError(f"{study.name} now needs {lacking} places, not {places}. Launch it again.")
        earlier = read_batches(connection, study.id)
        check_budget(earlier, terms.recruit, cost_per_place * lacking)
        add_hits(connection, study, workers)
        connection.execute(
            batches.insert().values(
                study_id=study.id,
                number=len(earlier) + 1,
                state=state,
                places=lacking,
                cost_per_place=str(cost_per_place),
                terms=terms.model_dump(mode="json"),
                remote={"quoted": lacking, "secret": secrets.token_hex(16)},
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
    cost_per_place: Decimal | None = None,
    remote: Mapping[str, Any] | None = None,
) -> Batch:
    """Change what is given, and return the batch as it now stands. ``remote`` is merged, not replaced."""
    with store.writing(batch.study_id) as connection:
        now = read_batches(connection, batch.study_id)[batch.number - 1]
        changes = {
            "state": state or now.state,
            "cost_per_place": str(cost_per_place or now.cost_per_place),
            "remote": {**now.remote, **(remote or {})},
        }
        connection.execute(batches.update().where(batches.c.id == batch.id), changes)
        return read_batches(connection, batch.study_id)[batch.number - 1]


def fit_places(
    store: Store, study: Launched, batch: Batch, *, strays: int, most: int | None, dry_run: bool
) -> Batch:
    """Give a batch the places that the study lacks, as far as the budget goes, or take away those past it.

    ``strays`` counts submissions with no finished HIT, and ``most`` is the platform's limit, if it has one.
    """
    with store.writing(study.id) as connection:
        every = read_batches(connection, study.id)
        now = every[batch.number - 1]
        now = every[batch.number - 1] = replace(now, remote={**now.remote, "strays": strays})
        places = now.places + min(_shortfall(connection, study, 0), room(every, now))
        places = max(places if most is None else min(places, most - strays), now.places - now.free)
        if not dry_run:
            changes = {"places": places, "remote": now.remote}
            connection.execute(batches.update().where(batches.c.id == batch.id), changes)
        return replace(now, places=places)


def set_limits(store: Store, study_id: int, recruit: RecruitSettings) -> None:
    """Store an edited budget and least wage with the latest batch, whose limits are the study's."""
    with store.writing(study_id) as connection:
        for batch in read_batches(connection, study_id)[-1:]:
            if batch.terms.recruit.currency == recruit.currency:
                terms = batch.terms.model_dump(mode="json")
                terms["recruit"] |= recruit.model_dump(mode="json", include={"budget", "min_hourly"})
                connection.execute(batches.update().where(batches.c.id == batch.id), {"terms": terms})
