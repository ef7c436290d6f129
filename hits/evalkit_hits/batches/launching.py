"""Open the batch that was quoted. On a platform it is a draft first, so that a rerun can finish it."""

from decimal import Decimal

from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.batches.quoting import Quote
from evalkit_hits.batches.switching import set_state, with_platform_id
from evalkit_hits.budget import money, per_place
from evalkit_hits.progress.stopping import stop_decided
from evalkit_hits.records import Batch, Launched
from evalkit_hits.recruiters import platform_for
from evalkit_hits.recruiters.address import check_address
from evalkit_hits.recruiters.base import Offer, Platform
from evalkit_hits.recruiters.calls import Refusal
from evalkit_hits.store import batches, ledger
from evalkit_hits.store.database import Store
from evalkit_hits.store.locks import exclusive


def launch(store: Store, study: Launched, quoted: Quote, *, workers: int) -> Batch | None:
    """Open the batch that was quoted, or finish opening it. Returns None if another run has done so."""
    recruit = quoted.terms.recruit
    if recruit.public_url:
        check_address(study, recruit)
    platform = platform_for(recruit)
    with exclusive(store, study.id, "recruiting"):
        batch = next((each for each in batches.list_batches(store, study.id) if each.state == "draft"), None)
        if batch and (batch.terms, batch.places) != (quoted.terms, quoted.places):
            raise EvalkitError(f"Another launch of {study.name} was interrupted just now. Launch it again.")
        if quoted.new_rule:
            stop_decided(store, study, new_rule=quoted.new_rule)
        batch = batch or batches.open_batch(
            store,
            study,
            quoted.terms,
            workers=workers,
            places=quoted.places,
            cost_per_place=quoted.cost_per_place,
        )
        stop_decided(store, study)  # an extension's HITs spare the decided pairs too
        if batch is None or platform is None:
            return batch
        batch = with_platform_id(store, study, batch, platform)
        if not batch.platform_id:
            batch = _create(store, study, batch, platform)
        _check_draft(store, batch, platform, quoted)
        return set_state(store, study, batch, "open")


def _create(store: Store, study: Launched, batch: Batch, platform: Platform) -> Batch:
    minutes = study.task.minutes(batch.terms)
    earlier = [
        each.platform_id
        for each in batches.list_batches(store, study.id)
        if each.recruiter == batch.recruiter and ledger.attempts(store, each, "open")
    ]
    offer = Offer(
        tag=study.tag(batch),
        url=platform.link(study.name, batch),
        description=f"A research study of about {minutes} min. {study.task.instructions}",
        minutes=minutes,
        allowed_minutes=study.allowed_minutes(batch),
        earlier=tuple(earlier),
    )
    try:
        with ledger.recorded(store, batch, ledger.Entry("create", target=Decimal(batch.places))):
            return batches.update_batch(store, batch, platform_id=platform.create(batch, offer))
    except Refusal:
        # If nothing exists, the next launch may use mended settings.
        if not ledger.attempts(store, batch, "create"):
            batches.update_batch(store, batch, state="closed")
        raise


def _check_draft(store: Store, batch: Batch, platform: Platform, quoted: Quote) -> None:
    """Refuse to publish a draft that costs more than was confirmed, and keep its price for the next quote."""
    cost = platform.draft_cost(batch)
    if cost is not None and round(cost, 2) > quoted.total:
        batches.update_batch(store, batch, cost_per_place=per_place(round(cost, 2), batch.places))
        raise EvalkitError(
            f"{platform.title} prices the draft at {money(cost, quoted.currency)}, above the "
            f"{money(quoted.total, quoted.currency)} that was confirmed, so it was not published. "
            "Launch again to confirm that price, or close the batch."
        )
