"""Quote a batch, open it, and pause, resume or close it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.design import Design
from evalkit_hits.money.booking import booked, fingerprint
from evalkit_hits.records import Batch, BatchState, Launched
from evalkit_hits.recruiters import prices
from evalkit_hits.recruiters.address import check_address, workers_link
from evalkit_hits.recruiters.base import Offer, Platform
from evalkit_hits.recruiters.calls import Refusal, missing_credentials
from evalkit_hits.recruiters.choose import platform_for
from evalkit_hits.recruiters.prices import money
from evalkit_hits.recruiters.settings import NAMES, RecruitSettings
from evalkit_hits.settings import Terms
from evalkit_hits.store import batches, ledger
from evalkit_hits.store.database import Store
from evalkit_hits.store.locks import alone
from evalkit_hits.store.states import expire_holds


@dataclass(frozen=True)
class Quote:
    """What a launch would do. With no ``places`` there is nothing to add.

    ``confirmation`` lets `launch` open this very batch and no other. It is empty where nothing can be spent.
    """

    sentences: tuple[str, ...]
    terms: Terms
    places: int = 0
    cost_per_place: Decimal = Decimal(0)
    confirmation: str = ""

    @property
    def total(self) -> Decimal:
        """The cost of every place, with fees."""
        return round(self.cost_per_place * self.places, 2)

    @property
    def currency(self) -> str:
        return self.terms.recruit.currency


def quote(
    store: Store, name: str, design: Design, terms: Terms, *, study: Launched | None, workers: int
) -> Quote:
    """Price the batch that brings a study to ``workers`` HITs a query, or raise the reason to refuse it.

    ``study`` is None until the design is frozen. An interrupted launch is quoted as it was begun.
    """
    if study:
        expire_holds(store, study.id)
    every = batches.list_batches(store, study.id) if study else []
    recruit = terms.recruit
    draft = every.pop() if every and every[-1].state == "draft" else None
    if draft:
        batches.check_budget(every, terms.recruit, draft.committed)
        terms, places, cost = draft.terms, draft.places, draft.cost_per_place
        recruit = terms.recruit.model_copy(update={"budget": recruit.budget})
        notes = [
            f"The launch of batch {draft.number} was interrupted. This finishes it as it was begun; "
            f"`evalkit close {name} --batch {draft.number}` gives it up."
        ]
    else:
        places = batches.shortfall(store, study, workers=workers) if study else workers * len(design.strands)
        if not places:
            paused = f" Some are paused: run `evalkit resume {name}`." * any(
                b.state == "paused" for b in every
            )
            nothing = f"Nothing to add: {name} has places for {workers:,} HITs a query.{paused}"
            return Quote((nothing, "To extend the study, raise `workers` and launch again."), terms)
        if faults := prices.faults(terms, design.minutes(terms)) + _clashes(every, terms.recruit):
            raise EvalkitError("\n  ".join([f"{name} cannot launch until this is put right:", *faults]))
        cost, notes = _price(every, terms.recruit, places)
    sentences = _describe(name, recruit, design.minutes(terms), places, cost, batches.committed(every))
    facts = name, len(every), design.model_dump_json(), terms.model_dump_json(), places, cost.normalize()
    payable = cost and not missing_credentials(terms.recruit.recruiter)
    return Quote((*sentences, *notes), terms, places, cost, fingerprint(*facts) if payable else "")


def _clashes(every: Sequence[Batch], recruit: RecruitSettings) -> list[str]:
    # A batch that was given up before anyone came leaves nothing to clash with.
    earlier = [batch.terms.recruit for batch in every if batch.state != "closed" or batch.counts]
    found = {
        "recruit: trial runs in MTurk's sandbox and real workers cannot share a study, because their "
        "votes would mix. Give this one a new name.": any(
            other.sandbox != recruit.sandbox for other in earlier
        ),
        "recruit.currency: earlier batches were paid in another currency, and a study has one budget. "
        "Change it back.": any(other.reward and other.currency != recruit.currency for other in earlier),
    }
    return [fault for fault, present in found.items() if present]


def _price(every: Sequence[Batch], recruit: RecruitSettings, places: int) -> tuple[Decimal, list[str]]:
    """Return a place's cost, from the platform where it can be asked, within the budget and the funds."""
    missing = missing_credentials(recruit.recruiter)
    platform = None if missing else platform_for(recruit)
    cost = platform.price(places) if platform else prices.price_of_hit(recruit, places=places)
    batches.check_budget(every, recruit, cost * places)
    if platform and (funds := platform.funds()) < cost * places:
        raise EvalkitError(
            f"This costs {money(cost * places, recruit.currency)}, but the {NAMES[recruit.recruiter]} "
            f"account holds {money(funds, recruit.currency)}. Add funds, or ask for fewer workers."
        )
    return cost, [f"The fees are an estimate. {missing}"] if missing else []


def _describe(
    name: str, recruit: RecruitSettings, minutes: int, places: int, cost: Decimal, before: Decimal
) -> list[str]:
    def amount(value: Decimal) -> str:
        return money(value, recruit.currency)

    through = "MTurk's sandbox, with no real money" if recruit.sandbox else NAMES[recruit.recruiter]
    opening = f"{name}: {places:,} place{'s' * (places > 1)} of about {minutes} min, through {through}."
    if not cost:
        return [opening, "The study is unpaid."]
    wage, fair, rewards = (
        prices.hourly(recruit.reward, minutes),
        prices.fair_hourly(recruit),
        recruit.reward * places,
    )
    low = f", which is under the {amount(fair)} that `evalkit pay` offers to top up to" * (wage < fair)
    by = "" if recruit.recruiter == "local" else f" by `evalkit sync {name}`"
    return [
        opening,
        f"Each pays {amount(recruit.reward)}, or {amount(wage)} an hour{low}.",
        f"Total: {amount(cost * places)}, of which {amount(cost * places - rewards)} is fees.",
        "There is no recruit.budget, so HITs that fail the checks are replaced only if you launch again."
        if recruit.budget is None
        else f"That leaves {amount(recruit.budget - before - cost * places)} of the {amount(recruit.budget)} "
        f"budget. HITs that fail the checks are replaced{by} out of that, without asking again.",
    ]


def launch(store: Store, study: Launched, quoted: Quote, *, workers: int) -> Batch | None:
    """Open the batch that was quoted, or finish opening it. Returns None if another run has done so."""
    recruit = quoted.terms.recruit
    if recruit.public_url:
        check_address(study, recruit)
    platform = platform_for(recruit)
    with alone(store, study.id, "recruiting"):
        batch = next((each for each in batches.list_batches(store, study.id) if each.state == "draft"), None)
        if batch and (batch.terms, batch.places) != (quoted.terms, quoted.places):
            raise EvalkitError(f"Another launch of {study.name} was interrupted just now. Launch it again.")
        batch = batch or batches.open_batch(
            store,
            study,
            quoted.terms,
            workers=workers,
            places=quoted.places,
            cost_per_place=quoted.cost_per_place,
            state="draft" if platform else "open",
        )
        if batch is None or platform is None:
            return batch
        batch = _recover(store, study, batch, platform)
        if "id" not in batch.remote:
            batch = _create(store, study, batch, platform)
        _check_draft(store, batch, platform, quoted)
        return move(store, study, batch, "open")


def _check_draft(store: Store, batch: Batch, platform: Platform, quoted: Quote) -> None:
    """Refuse to publish a draft that costs more than was confirmed, and keep its price for the next quote."""
    cost = platform.draft_cost(batch)
    if cost is not None and round(cost, 2) > quoted.total:
        batches.update_batch(store, batch, cost_per_place=prices.per_place(round(cost, 2), batch.places))
        raise EvalkitError(
            f"{NAMES[batch.recruiter]} prices the draft at {money(cost, quoted.currency)}, above the "
            f"{money(quoted.total, quoted.currency)} that was confirmed, so it was not published. "
            "Launch again to confirm that price, or close the batch."
        )


def tag(study: Launched, batch: Batch) -> str:
    """Name a batch among everything on a platform's account, the same way in every run."""
    return f"evalkit-{study.mark}-{batch.number}"


def allowed_minutes(study: Launched, batch: Batch) -> int:
    """Return the time that a platform gives a worker: at least Prolific's minimum, and longer than a hold."""
    minutes = study.design.minutes(batch.terms)
    return math.ceil(2 * minutes + max(2 + 2 * math.sqrt(minutes), batch.terms.hold_minutes))


def _attempts(store: Store, batch: Batch, action: ledger.Action) -> list[ledger.Entry]:
    entries = ledger.entries(store, batch.study_id, batch_id=batch.id, assignment_id=None)
    return [entry for entry in entries if entry.action == action and entry.state != "failed"]


def _recover(store: Store, study: Launched, batch: Batch, platform: Platform) -> Batch:
    """Look for a batch whose creation was begun but whose id was never stored."""
    begun = "id" not in batch.remote and _attempts(store, batch, "create")
    found = platform.find(tag(study, batch)) if begun else None
    return batches.update_batch(store, batch, remote={"id": found}) if found else batch


def _create(store: Store, study: Launched, batch: Batch, platform: Platform) -> Batch:
    minutes = study.design.minutes(batch.terms)
    offer = Offer(
        tag=tag(study, batch),
        url=workers_link(study.name, batch),
        description=f"A research study of about {minutes} min. {study.design.instructions}",
        minutes=minutes,
        allowed_minutes=allowed_minutes(study, batch),
    )
    try:
        with booked(store, batch, ledger.Entry("create", target=Decimal(batch.places))):
            return batches.update_batch(store, batch, remote={"id": platform.create(batch, offer)})
    except Refusal:
        # If nothing exists, the next launch may use mended settings.
        if not _attempts(store, batch, "create"):
            batches.update_batch(store, batch, state="closed")
        raise


def confirm_attempts(store: Store, batch: Batch, action: ledger.Action) -> None:
    """Settle earlier tries at a step that is now known to stand. However many there were, it stands once."""
    for entry in _attempts(store, batch, action):
        if entry.state == "intended":
            ledger.settle(store, entry, "done")


def move(store: Store, study: Launched, batch: Batch, state: BatchState) -> Batch:
    """Change a batch's state on its platform and then here. The caller holds the recruiting lock."""
    if platform := platform_for(batch.terms.recruit):
        batch = _recover(store, study, batch, platform)
        if "id" in batch.remote and state != "draft":
            with booked(store, batch, ledger.Entry(state)):
                platform.set_state(batch, state)
            confirm_attempts(store, batch, "create")
            confirm_attempts(store, batch, state)
    return batches.update_batch(store, batch, state=state)


def change_state(store: Store, study: Launched, state: BatchState, *, number: int | None) -> list[Batch]:
    """Pause, resume or close one batch, or every one that is not closed, and return those."""
    with alone(store, study.id, "recruiting"):
        every = batches.list_batches(store, study.id)
        chosen = [batch for batch in every if number in (None, batch.number)]
        if not chosen and number is not None:
            raise EvalkitError(f"{study.name} has no batch {number}. `evalkit status` lists its batches.")
        live = [batch for batch in chosen if batch.state != "closed"]
        if not live and state != "closed":
            which = f"Batch {number} of {study.name} is" if number else f"Every batch of {study.name} is"
            raise EvalkitError(f"{which} closed, which is final. To go on, run: evalkit launch {study.name}")
        if state == "open" and any(batch.state == "draft" for batch in live):
            raise EvalkitError(f"A launch was interrupted. To finish it, run: evalkit launch {study.name}")
        if state == "open":
            for recruit in (batch.terms.recruit for batch in live if batch.recruiter != "local"):
                check_address(study, recruit)
        moved, problems = [], []
        for batch in live:  # one platform's trouble must not keep another batch recruiting
            try:
                if batch.state == "draft" and state == "paused":
                    raise EvalkitError("its launch was interrupted. Launch it again first, or close it.")
                moved.append(move(store, study, batch, state))
            except EvalkitError as error:
                problems.append(f"Batch {batch.number} is unchanged: {error}")
        if problems:
            raise EvalkitError("\n".join([*(f"Batch {b.number} is {b.state}." for b in moved), *problems]))
        return moved
