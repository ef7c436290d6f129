"""Keep a study's batches in step with their platforms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.money.booking import booked
from evalkit_hits.money.launching import allowed_minutes, confirm_attempts, move
from evalkit_hits.money.spending import spend
from evalkit_hits.records import FINISHED, Assignment, Batch, BatchState, Launched, Visitor
from evalkit_hits.recruiters.address import check_address
from evalkit_hits.recruiters.base import Listing, Platform, Submission
from evalkit_hits.recruiters.choose import platform_for
from evalkit_hits.recruiters.prices import money
from evalkit_hits.recruiters.settings import NAMES
from evalkit_hits.store import batches, ledger, reading, states
from evalkit_hits.store.database import Store
from evalkit_hits.store.locks import alone
from evalkit_hits.store.unsubmitted import exclude_unsubmitted


@dataclass(frozen=True)
class Synced:
    """What a sync did, and whether some platform's batch is still open or paused.

    ``waiting`` counts the MTurk finishers who have not submitted, and still have time to.
    """

    sentences: tuple[str, ...]
    recruiting: bool
    waiting: int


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
    said: list[str] = []
    problems: list[str] = []
    waiting = 0
    with alone(store, study.id, "recruiting"):
        for batch in reversed(batches.list_batches(store, study.id)):
            platform = platform_for(batch.terms.recruit)
            if platform is None or batch.state == "draft" or "id" not in batch.remote:
                continue
            try:
                step = _Step(store, study, batch, platform, dry_run)
                overdue, in_time = step.unsubmitted()
                waiting += in_time
                for sentence in step.run(overdue):
                    said.append(f"Batch {batch.number}: {sentence}")
            except EvalkitError as error:  # one platform's trouble must not hold up another's batch
                (said if batch.state == "closed" else problems).append(f"Batch {batch.number}: {error}")
        every = batches.list_batches(store, study.id)
    if problems:
        raise EvalkitError("\n".join([*said, *problems]))
    summary = spend(store, study.id)
    recruiting = any(batch.recruiter != "local" and batch.state in ("open", "paused") for batch in every)
    if waiting and not recruiting:
        said.append(f"MTurk has yet to confirm {waiting:,} of the finishers. Sync again before you analyse.")
    return Synced(tuple(filter(None, [*said, summary.words, summary.stopped])), recruiting, waiting)


@dataclass(frozen=True)
class _Step:
    """One sync of one batch. Its methods yield what they did."""

    store: Store
    study: Launched
    batch: Batch
    platform: Platform
    dry_run: bool

    def unsubmitted(self) -> tuple[list[int], int]:
        """List the counted work that can no longer be submitted, and count that which still can.

        MTurk cannot vouch for an arrival, so a submission is the only proof that a worker's id is real.
        """
        if self.batch.recruiter != "mturk":
            return [], 0
        latest_start = self.store.clock() - 60 * allowed_minutes(self.study, self.batch)
        entries = ledger.entries(self.store, self.study.id, batch_id=self.batch.id)
        paid = {entry.assignment_id for entry in entries if entry.reward and entry.state == "done"}
        work = [
            each
            for each in reading.list_assignments(self.store, self.study.id)
            if each.batch_id == self.batch.id and each.state == "counted" and each.id not in paid
        ]
        listed = {Visitor(s.worker, s.id) for s in self.platform.submissions(self.batch)} if work else set()
        missing = [each for each in work if each.visitor not in listed]
        overdue = [each.id for each in missing if each.started < latest_start]
        return overdue, len(missing) - len(overdue)

    def run(self, overdue: Sequence[int]) -> Iterator[str]:
        store, batch, name = self.store, self.batch, NAMES[self.batch.recruiter]
        if overdue:
            if not self.dry_run:
                exclude_unsubmitted(store, batch, overdue)
            hits = f"{len(overdue):,} HIT{'s' * (len(overdue) > 1)}"
            yield f"{self._did('excluded', 'exclude')} {hits} finished here but never submitted to {name}."
        listing = self.platform.listing(batch)
        # A full study cannot be paused or stopped, and starts again by itself when a place is given back.
        if batch.state != "open" and listing.state == "open":
            yield self._move(batch.state, f"it was recruiting again on {name}")
        if batch.state == "closed":
            return
        # Our records are read last, so whoever finishes meanwhile can only make us ask for too few places.
        submissions = self.platform.submissions(batch)
        work = reading.list_assignments(store, self.study.id)
        gone = {each.id for each in submissions if each.state == "gone"}
        if freed := sum(each.state == "active" and each.visitor.submission in gone for each in work):
            if not self.dry_run:
                states.release(store, batch, gone)
            yield f"{self._did('reopened', 'reopen')} {freed:,} HIT{'s' * (freed > 1)} given back."
        strays = count_strays(batch, submissions, work)
        if not self.dry_run:
            batches.update_batch(store, batch, remote={"strays": strays})
        progress = reading.progress(store, self.study.id)
        if progress.done >= progress.hits:
            yield self._move("closed", "no HIT is left")
        elif listing.state == "stopped" and len(submissions) - len(gone) < listing.places:
            yield self._move("closed", f"it was stopped on {name}")  # more places would start it again
        elif batch.state == "open" and listing.state == "paused":
            yield self._move("paused", f"it is paused or has expired on {name}")
        elif batch.state == "open":
            used = sum(each.state not in ("working", "gone") for each in submissions)
            yield from self._fit(listing, used, strays)

    def _fit(self, listing: Listing, used: int, strays: int) -> Iterator[str]:
        """Leave as many places to fill on the platform as the study needs and can afford."""
        store, recruit = self.store, self.batch.terms.recruit
        batch = batches.fit_places(
            store, self.study, self.batch, strays=strays, most=listing.most_places, dry_run=self.dry_run
        )
        to_fill = batch.places - batch.finished
        if to_fill <= 0:
            yield self._move("closed", "it can have no more places")
        elif (more := used + to_fill - listing.places) > 0:
            if not self.dry_run:
                check_address(self.study, recruit)
                with booked(store, batch, ledger.Entry("places", target=Decimal(listing.places + more))):
                    self.platform.set_places(batch, listing.places + more)
            cost = money(batch.cost_per_place * more, recruit.currency)
            yield f"{self._did('added', 'add')} {more:,} place{'s' * (more > 1)}, for {cost}."
        if not self.dry_run:
            confirm_attempts(store, batch, "places")

    def _move(self, state: BatchState, reason: str) -> str:
        if not self.dry_run:
            move(self.store, self.study, self.batch, state)
        return f"{self._did(state, f'be {state}')}, because {reason}."

    def _did(self, done: str, would: str) -> str:
        return f"would {would}" if self.dry_run else done
