"""Work out who is owed what, from our records, the ledger and what each platform says it has paid."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf

from evalkit_analysis.errors import EvalkitError, some
from evalkit_hits.money.accounts import Account, Dues
from evalkit_hits.money.launching import allowed_minutes
from evalkit_hits.money.syncing import count_strays, unmatched
from evalkit_hits.records import Batch, Launched, Visitor
from evalkit_hits.recruiters import prices
from evalkit_hits.recruiters.base import Platform, Submission
from evalkit_hits.recruiters.choose import platform_for
from evalkit_hits.recruiters.prices import money
from evalkit_hits.recruiters.settings import NAMES
from evalkit_hits.store import batches, ledger, reading
from evalkit_hits.store.database import Store
from evalkit_hits.store.ledger import Entry

_ZERO = Decimal(0)


@dataclass(frozen=True)
class Wishes:
    """What to pay besides finishers' rewards. ``bonus`` is a total a finisher, so a rerun adds nothing."""

    also: Collection[str] = ()
    top_up: bool = False
    bonus: Decimal = _ZERO
    by_hand: bool = False


def dues(store: Store, study: Launched, wishes: Wishes, *, until: float) -> Dues:
    """Bring the ledger up to date with the platforms, and list what is due for work finished by ``until``.

    Nothing is paid. The caller holds the paying lock.
    """
    every = batches.list_batches(store, study.id)
    paid = {batch.id: batch for batch in every if batch.cost_per_place}
    work = reading.list_assignments(store, study.id)[::-1]
    known = {each.reference for each in work if each.batch_id in paid and each.state != "erased"}
    if unknown := sorted(set(wishes.also) - known):
        raise EvalkitError(
            f"{study.name} has no paid assignment {some(unknown)}. Give the worker's reference, such as A12."
        )
    found = Dues()
    for batch in paid.values():
        try:
            _add_batch(store, study, batch, prices.fair_hourly(every[-1].terms.recruit), wishes, until, found)
        except EvalkitError as error:  # one platform's trouble must not leave another's workers unpaid
            found.problems.append(f"Batch {batch.number}: {error}")
            # A platform may be gone for good, so those who are named can still be settled by hand.
            for each in work:
                if wishes.by_hand and each.batch_id == batch.id and each.reference in wishes.also:
                    entries = ledger.entries(store, study.id, assignment_id=each.id)
                    Account(store, batch, None, each, None, entries, 0).claim(_ZERO, found)
    if found.problems and not found.payments:
        raise EvalkitError("\n".join(found.problems))
    return found


def _add_batch(
    store: Store, study: Launched, batch: Batch, fair: Decimal, wishes: Wishes, until: float, found: Dues
) -> None:
    platform = platform_for(batch.terms.recruit)
    if batch.state == "draft":
        found.notes.append(f"The launch of batch {batch.number} was interrupted. Finish it, or close it.")
        if "id" not in batch.remote:  # its submissions cannot be read, and the platform will pay for them
            found.waiting += batch.finished
            return
    submissions = platform.submissions(batch) if platform and "id" in batch.remote else []
    by_visitor = {Visitor(each.worker, each.id): each for each in submissions}
    work = reading.list_assignments(store, study.id)[::-1]
    history: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in ledger.entries(store, study.id, batch_id=batch.id):
        history[entry.assignment_id].append(entry)
    allowed = allowed_minutes(study, batch)
    accounts = [
        Account(store, batch, platform, each, by_visitor.get(each.visitor), history[each.id], allowed)
        for each in work
        if each.batch_id == batch.id and each.state != "erased"
    ]
    for account in accounts:
        account.reconcile(found)
    finishers = {each.assignment.id: each for each in accounts if (each.assignment.finished or inf) <= until}
    top_up = _top_up(batch, fair, list(finishers.values()), wishes, found)
    for account in accounts:
        if account.assignment.id in finishers:
            account.claim(max(wishes.bonus, top_up * wishes.top_up), found)
        elif account.assignment.reference in wishes.also:
            account.claim(_ZERO, found)
    if platform and platform.bonus_delay:
        found.notes += _missing_bonuses(store, batch, platform, accounts)
    if platform:
        batches.update_batch(store, batch, remote={"strays": count_strays(batch, submissions, work)})
        found.notes += _strays(batch, unmatched(batch, submissions, work), accounts, wishes)


def _top_up(
    batch: Batch, fair: Decimal, finishers: Sequence[Account], wishes: Wishes, found: Dues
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
    if top_up > least:
        how = "" if wishes.top_up else " To pay it, add --top-up."
        found.notes.append(
            f"A bonus of {money(top_up, recruit.currency)} each makes that "
            f"{money(fair, recruit.currency)} an hour.{how}"
        )
    return top_up


def _missing_bonuses(
    store: Store, batch: Batch, platform: Platform, accounts: Sequence[Account]
) -> list[str]:
    """Point out bonuses that were accepted for payment in the background, and never arrived."""
    seen, overdue = batch.remote.get("bonuses_seen", 0), store.clock() - platform.bonus_delay
    notes, latest = [], seen
    for account in accounts:
        sent = [
            entry for entry in account.done if entry.target and entry.id > seen and entry.intended < overdue
        ]
        if not (sent and account.submission):
            continue
        latest = max(latest, sent[-1].id)
        if (missing := sent[-1].target - platform.bonuses(account.submission)) > 0:
            notes.append(
                f"{account.assignment.reference}: {NAMES[batch.recruiter]} accepted a bonus of "
                f"{money(missing, batch.terms.recruit.currency)} but does not show it. Look up "
                f"submission {account.submission.id} on its site, and pay it there if it is missing."
            )
    if latest > seen and not notes:  # each costs a call, so what has arrived is not looked for again
        batches.update_batch(store, batch, remote={"bonuses_seen": latest})
    return notes


def _strays(
    batch: Batch, strays: Sequence[Submission], accounts: Sequence[Account], wishes: Wishes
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
