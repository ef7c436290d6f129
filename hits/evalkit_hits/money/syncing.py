"""Keep a study's batches in step with their platforms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from evalkit_hits.money.booking import booked
from evalkit_hits.money.launching import confirm_attempts, move
from evalkit_hits.money.spending import spend
from evalkit_hits.records import FINISHED, Assignment, Batch, BatchState, Launched
from evalkit_hits.recruiters.address import check_address
from evalkit_hits.recruiters.base import Platform, Submission
from evalkit_hits.recruiters.choose import platform_for
from evalkit_hits.recruiters.prices import money
from evalkit_hits.recruiters.settings import NAMES
from evalkit_hits.store import batches, ledger, reading, states
from evalkit_hits.store.database import Store
from evalkit_hits.store.locks import alone


@dataclass(frozen=True)
class Synced:
    """What a sync did, and whether some platform's batch is still open or paused."""

    sentences: tuple[str, ...]
    recruiting: bool


def unmatched(
    batch: Batch, submissions: Sequence[Submission], work: Sequence[Assignment]
) -> list[Submission]:
    """List what was submitted without a finished HIT. MTurk reuses ids, so the worker must match too."""
    finished = {
        (each.visitor.submission, each.visitor.worker)
        for each in work
        if each.batch_id == batch.id and each.state in FINISHED
    }
    costly = (each for each in submissions if each.state in ("submitted", "approved"))
    return [each for each in costly if (each.id, each.worker) not in finished]


def count_strays(batch: Batch, submissions: Sequence[Submission], work: Sequence[Assignment]) -> int:
    """Count the unmatched submissions that add to the cost: platforms approve what nobody reviews."""
    erased = sum(
        each.batch_id == batch.id and each.state == "erased" and bool(each.finished) for each in work
    )
    return max(0, len(unmatched(batch, submissions, work)) - erased)


def sync(store: Store, study: Launched, *, dry_run: bool) -> Synced:
    """Reopen what was given back, add places within the budget, and stop recruiting when it is time."""
    with alone(store, study.id, "recruiting"):
        said = [
            f"Batch {batch.number}: {sentence}"
            for batch in reversed(batches.list_batches(store, study.id))
            if batch.state in ("open", "paused") and (platform := platform_for(batch.terms.recruit))
            for sentence in _steps(store, study, batch, platform, dry_run)
        ]
        every = batches.list_batches(store, study.id)
    summary = spend(store, study.id)
    recruiting = any(batch.recruiter != "local" and batch.state in ("open", "paused") for batch in every)
    return Synced(tuple(filter(None, [*said, summary.words, summary.stopped])), recruiting)


def _steps(store: Store, study: Launched, batch: Batch, platform: Platform, dry_run: bool) -> Iterator[str]:
    def did(done: str, would: str) -> str:
        return f"would {would}" if dry_run else done

    name = NAMES[batch.recruiter]
    # Our records are read last, so whoever finishes meanwhile can only make us ask for too few places.
    listing, submissions = platform.listing(batch), platform.submissions(batch)
    work = reading.list_assignments(store, study.id)
    gone = {each.id for each in submissions if each.state == "gone"}
    if freed := sum(each.state == "active" and each.visitor.submission in gone for each in work):
        if not dry_run:
            states.release(store, batch, gone)
        yield f"{did('reopened', 'reopen')} {freed:,} HIT{'s' * (freed > 1)} that workers gave back."

    progress = reading.progress(store, study.id)
    used = sum(each.state in ("submitted", "approved", "rejected") for each in submissions)
    # Adding places would set a study going again that someone has stopped on the platform's own site.
    ended = listing.state == "stopped" and sum(each.state != "gone" for each in submissions) < listing.places
    state: BatchState = (
        "paused" if listing.state == "paused" else "open" if listing.state == "open" else batch.state
    )
    if state != batch.state:
        yield f"it is {state} on {name}."
    counted = replace(batch, remote={"strays": count_strays(batch, submissions, work)})
    if not dry_run:
        batches.update_batch(store, batch, state=state, remote=counted.remote)
    reason = "no HIT is left" if progress.done >= progress.hits else f"it was stopped on {name}" * ended
    if not reason and state == "open":
        batch = batches.fit_places(store, study, counted, most=listing.most_places, dry_run=dry_run)
        to_fill = batch.places - batch.finished
        if to_fill <= 0:
            reason = "it can have no more places"
        elif (more := used + to_fill - listing.places) > 0:
            if not dry_run:
                check_address(study, batch.terms.recruit)
                with booked(store, batch, ledger.Entry("places", target=Decimal(listing.places + more))):
                    platform.set_places(batch, listing.places + more)
            cost = money(batch.cost_per_place * more, batch.terms.recruit.currency)
            yield f"{did('added', 'add')} {more:,} place{'s' * (more > 1)} on {name}, for {cost}."
        if not dry_run:
            confirm_attempts(store, batch, "places")
    if reason:
        if not dry_run:
            move(store, study, batch, "closed")
        yield f"{did('closed', 'close')}, because {reason}."
