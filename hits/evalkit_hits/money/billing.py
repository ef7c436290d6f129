"""Work out who is owed what, from our records, the ledger and what each platform says it has paid."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from evalkit_analysis.errors import EvalkitError, some
from evalkit_hits.money.syncing import count_strays, unmatched
from evalkit_hits.records import FINISHED, Assignment, Batch, Launched
from evalkit_hits.recruiters import prices
from evalkit_hits.recruiters.base import Platform, Submission
from evalkit_hits.recruiters.choose import platform_for
from evalkit_hits.recruiters.prices import money
from evalkit_hits.recruiters.settings import NAMES
from evalkit_hits.store import batches, ledger, reading
from evalkit_hits.store.database import Store
from evalkit_hits.store.ledger import Entry
from evalkit_hits.wages import minutes_taken

_ZERO = Decimal(0)


@dataclass(frozen=True)
class Wishes:
    """What to pay besides finishers' rewards. ``bonus`` is a total a finisher, so a rerun adds nothing."""

    also: Collection[str] = ()
    top_up: bool = False
    bonus: Decimal = _ZERO
    by_hand: bool = False


@dataclass(frozen=True)
class Payment:
    """One sum that is due. Its entry's action says how it can be paid; ``cost`` is with fees."""

    batch: Batch = field(repr=False)
    assignment: Assignment = field(repr=False)
    submission: Submission | None = field(repr=False)
    entry: Entry
    cost: Decimal

    @property
    def amount(self) -> Decimal:
        """What the worker gets."""
        return self.entry.reward + self.entry.bonus


@dataclass
class Dues:
    """The payments that are due, and what else the researcher should know."""

    payments: list[Payment] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def dues(store: Store, study: Launched, wishes: Wishes, *, until: float) -> Dues:
    """Bring the ledger up to date with the platforms, and list what is due for work finished by ``until``.

    Nothing is paid. The caller holds the paying lock.
    """
    every = batches.list_batches(store, study.id)
    listed = {
        batch.id: platform.submissions(batch)
        for batch in every
        if "id" in batch.remote and (platform := platform_for(batch.terms.recruit))
    }
    work = reading.list_assignments(store, study.id)[::-1]
    paid = {batch.id for batch in every if batch.cost_per_place}
    known = {each.reference for each in work if each.batch_id in paid and each.state != "erased"}
    if unknown := sorted(set(wishes.also) - known):
        raise EvalkitError(
            f"{study.name} has no paid assignment {some(unknown)}. Give the worker's reference, such as A12."
        )
    history: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in ledger.entries(store, study.id):
        history[entry.assignment_id].append(entry)
    found = Dues()
    for batch in (batch for batch in every if batch.id in paid):
        submissions = listed.get(batch.id, [])
        by_visitor = {(each.id, each.worker): each for each in submissions}
        platform = platform_for(batch.terms.recruit)
        accounts = [
            _Account(store, batch, platform, each, by_visitor.get(_who(each)), history[each.id])
            for each in work
            if each.batch_id == batch.id and each.state != "erased"
        ]
        finishers = [account for account in accounts if (account.assignment.finished or until + 1) <= until]
        top_up = _top_up(batch, prices.fair_hourly(every[-1].terms.recruit), finishers, wishes, found)
        bonus = max(wishes.bonus, top_up if wishes.top_up else _ZERO)
        in_time = {account.assignment.id for account in finishers}
        for account in accounts:
            account.reconcile(found)
            if account.assignment.id in in_time:
                account.claim(bonus, found)
            elif account.assignment.reference in wishes.also:
                account.claim(_ZERO, found)
        if platform:
            batches.update_batch(store, batch, remote={"strays": count_strays(batch, submissions, work)})
            found.notes += _strays(batch, unmatched(batch, submissions, work), accounts, wishes)
        if batch.state == "draft":
            found.notes.append(
                f"The launch of batch {batch.number} was interrupted. Launch it again, or close it."
            )
    return found


def _who(assignment: Assignment) -> tuple[str, str]:
    return assignment.visitor.submission, assignment.visitor.worker


@dataclass
class _Account:
    """One assignment's money."""

    store: Store
    batch: Batch
    platform: Platform | None
    assignment: Assignment
    submission: Submission | None
    entries: list[Entry]

    @property
    def done(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.state == "done"]

    @property
    def bonuses(self) -> Decimal:
        return sum((entry.bonus for entry in self.done), _ZERO)

    @property
    def minutes(self) -> float:
        """The time taken, by the platform's clock where that is longer, since the platform judges by it."""
        return max(minutes_taken(self.assignment), ((self.submission and self.submission.seconds) or 0) / 60)

    def reconcile(self, found: Dues) -> None:
        """Settle unknown outcomes by what the platform shows, and note an approval that was made there."""
        platform, submission = self.platform, self.submission
        for at, entry in enumerate(self.entries):
            if entry.state != "intended" or not (platform and submission):
                continue
            approval = entry.action == "approve"
            worked = (
                submission.state == "approved" if approval else platform.bonuses(submission) >= entry.target
            )
            if worked or approval or self.store.clock() >= entry.intended + platform.bonus_delay:
                ledger.settle(self.store, entry, "done" if worked else "failed")
                self.entries[at] = replace(entry, state="done" if worked else "failed")
            else:
                hours = (entry.intended + platform.bonus_delay - self.store.clock()) / 3600
                found.notes.append(
                    f"{self.assignment.reference}: a bonus may be under way; {NAMES[self.batch.recruiter]} "
                    f"does not show it yet. If it is missing in {hours:.0f} h, it will be offered again."
                )
        unsettled = any(entry.reward and entry.state != "failed" for entry in self.entries)
        if submission and submission.state == "approved" and not unsettled and not self._waiting:
            self._note(Entry("approve", self.assignment.id, self.batch.terms.recruit.reward))

    @property
    def _waiting(self) -> bool:
        return any(entry.state == "intended" for entry in self.entries)

    def _note(self, entry: Entry) -> None:
        self.entries.append(ledger.record(self.store, self.batch, replace(entry, state="done")))

    def claim(self, bonus: Decimal, found: Dues) -> None:
        """Add to ``found`` the reward, if it is unpaid, and what brings the bonuses to ``bonus``."""
        reward = _ZERO if any(entry.reward for entry in self.done) else self.batch.terms.recruit.reward
        bonus = max(_ZERO, bonus - self.bonuses)
        state, reference = self.submission and self.submission.state, self.assignment.reference
        if self._waiting or not (reward or bonus):
            return
        if state == "working":
            found.notes.append(
                f"{reference} has not submitted yet. Run this again once they have, or time out."
            )
            return
        if state in (None, "rejected"):
            if self.platform:
                why = "was rejected on" if state else "has submitted nothing to"
                found.notes.append(
                    f"{reference} {why} {NAMES[self.batch.recruiter]}, so evalkit cannot pay them."
                )
            found.payments.append(self._payment(self._entry("by hand", reward, bonus)))
            return
        if reward and state == "submitted":
            approval = Entry("approve", self.assignment.id, reward)
            found.payments.append(self._payment(approval))
            reward = _ZERO
        if reward or bonus:
            self._claim_bonus(reward, bonus, found)

    def _claim_bonus(self, reward: Decimal, bonus: Decimal, found: Dues) -> None:
        """Claim a bonus, which also carries the reward of work that can no longer be approved."""
        assert self.platform and self.submission
        booked = max((entry.target for entry in self.done), default=_ZERO)
        shown = max(booked, self.platform.bonuses(self.submission))
        # What was paid on the platform's own site, or is missing from a restored ledger, is not paid again.
        if elsewhere := shown - booked:
            covered = reward if elsewhere >= reward else _ZERO
            self._note(replace(self._entry("bonus", covered, elsewhere - covered), target=shown))
            reward, bonus = reward - covered, max(_ZERO, bonus - (elsewhere - covered))
        if reward or bonus:
            entry = replace(self._entry("bonus", reward, bonus), target=shown + reward + bonus)
            found.payments.append(self._payment(entry))

    def _with_fee(self, amount: Decimal) -> Decimal:
        recruit = self.batch.terms.recruit
        if recruit.recruiter == "prolific":  # the account's own rate, as it was quoted at launch
            return prices.round_up(amount * self.batch.cost_per_place / recruit.reward)
        return prices.with_fee(recruit, amount)

    def _entry(self, action: ledger.Action, reward: Decimal, bonus: Decimal) -> Entry:
        unplanned = bonus if self.assignment.state in FINISHED else reward + bonus
        return Entry(action, self.assignment.id, reward, bonus, self._with_fee(unplanned))

    def _payment(self, entry: Entry) -> Payment:
        approval = entry.action == "approve"
        cost = self.batch.cost_per_place if approval else self._with_fee(entry.reward + entry.bonus)
        return Payment(self.batch, self.assignment, self.submission, entry, cost)


def _top_up(
    batch: Batch, fair: Decimal, finishers: Sequence[_Account], wishes: Wishes, found: Dues
) -> Decimal:
    """State a batch's real wage, and return the bonus a finisher that lifts it to ``fair``."""
    if not finishers:
        return _ZERO
    recruit, minutes = batch.terms.recruit, statistics.median(account.minutes for account in finishers)
    top_up = max(_ZERO, prices.round_up(fair * Decimal(f"{minutes * 60:.3f}") / 3600) - recruit.reward)
    least = min(account.bonuses for account in finishers)
    wage = money(prices.hourly(recruit.reward + least, minutes), recruit.currency)
    found.notes.append(
        f"Batch {batch.number}: the median HIT took {minutes:.1f} min, which makes {wage} an hour."
    )
    if top_up > least and not wishes.top_up:
        found.notes.append(
            f"A bonus of {money(top_up, recruit.currency)} each makes that {money(fair, recruit.currency)}. "
            "To pay it, add --top-up."
        )
    return top_up


def _strays(
    batch: Batch, strays: Sequence[Submission], accounts: Sequence[_Account], wishes: Wishes
) -> list[str]:
    begun = {account.submission: account.assignment for account in accounts}
    notes = []
    for stray in (each for each in strays if each.state == "submitted"):
        own = begun.get(stray)
        if own is None:
            story = "never began a HIT"
        elif own.reference in wishes.also:
            continue
        else:
            stopped = "did not pass the practice" if own.state == "screened" else "did not finish"
            story = f"{stopped}; to pay it, add --also {own.reference}"
        notes.append(f"Submission {stray.id} {story}.")
    name = NAMES[batch.recruiter]
    rule = f"evalkit rejects nothing. Review those on {name}, which approves them in the end if you do not."
    return [*notes, rule] if notes else []
