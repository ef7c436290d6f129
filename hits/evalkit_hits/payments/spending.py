"""What a study has cost, and why it has stopped recruiting."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from evalkit_analysis.base.wording import counted
from evalkit_hits.budget import ALARM_EXCLUDED, ALARM_WINDOW, affords, committed, money, room, spent
from evalkit_hits.records import FINISHED, Assignment, Batch
from evalkit_hits.recruiters import platform_for, recruiter_for
from evalkit_hits.store import batches, ledger, reading
from evalkit_hits.store.database import Store
from evalkit_hits.store.looks import is_settled


@dataclass(frozen=True)
class Spend:
    """A study's money, with fees. ``spent`` is paid or owed; ``committed`` adds the places still to fill."""

    currency: str
    spent: Decimal
    committed: Decimal
    budget: Decimal | None
    sandbox: bool
    reason: str
    """Why no new worker is being recruited, or nothing while they are."""
    next_command: str = ""
    """The command that would set recruiting going again, where the dashboard has a button for it."""

    @property
    def stopped(self) -> str:
        """Why recruiting has stopped and how to go on, for a terminal."""
        if self.next_command:
            return f"{self.reason} To go on, run `evalkit {self.next_command}`."
        return self.reason

    @property
    def words(self) -> str:
        """One sentence, or nothing for an unpaid study."""
        if not self.committed:
            return ""
        budget = "no budget" if self.budget is None else f"a budget of {money(self.budget, self.currency)}"
        if self.sandbox:
            budget += " (sandbox: no real money)"
        return (
            f"{money(self.spent, self.currency)} spent or owed and {money(self.committed, self.currency)} "
            f"committed, with {budget}."
        )


def spend(store: Store, study_id: int) -> Spend:
    """Sum up a study's money, in a time that does not depend on its size."""
    progress = reading.progress(store, study_id)
    every = progress.batches
    if not every:
        return Spend("", Decimal(0), Decimal(0), None, False, "No batch has been opened.")
    recruit = every[-1].recruit
    last_paid = next((batch for batch in reversed(every) if batch.cost_per_place), every[-1])
    return Spend(
        last_paid.recruit.currency,
        spent(every),
        committed(every),
        recruit.budget,
        recruiter_for(recruit).sandbox,
        *(
            ("The methods are told apart, so no more votes are needed.", "")
            if is_settled(store, study_id)
            else _why_stopped(every, progress.hits - progress.done, progress.counts["excluded"])
        ),
    )


def _is_recruiting(every: Sequence[Batch], batch: Batch) -> bool:
    has_room = batch.free > 0 and affords(every, batch)
    return batch.state == "open" and (has_room or bool(batch.counts.get("active")))


def _why_stopped(every: Sequence[Batch], left: int, excluded: int) -> tuple[str, str]:
    """Return `Spend.reason` and `Spend.next_command`."""
    last, recruit = every[-1], every[-1].recruit
    if left <= 0:
        return "Every HIT is done.", ""
    for batch in every:
        if batch.state == "paused" and batch.paused_for_exclusions:
            why = (
                f"Batch {batch.number} paused itself, because {ALARM_EXCLUDED} HITs failed the checks within "
                f"{ALARM_WINDOW} in a row. The link may have spread, or a check may be unfair: look at the "
                "list of workers."
            )
            return why, "resume"
    if any(_is_recruiting(every, batch) for batch in every):
        return "", ""
    if last.state == "draft":
        return (
            f"The launch of batch {last.number} was interrupted, and launching again finishes it.",
            "launch",
        )
    if any(batch.state == "paused" for batch in every):
        return "Recruiting is paused.", "resume"
    undone = f"with {counted(left, 'HIT')} left"
    if excluded:
        undone += f" ({excluded:,} of the {sum(b.finished for b in every):,} finished failed the checks)"
    if left <= sum(batch.counts.get("active", 0) for batch in every):
        return "Recruiting is closed, and the last HITs are under way.", ""
    if last.cost_per_place and recruit.budget is not None and room(every, last) <= 0:
        budget = money(recruit.budget, recruit.currency)
        return (
            f"Recruiting stopped at the budget of {budget}, {undone}. More needs a higher recruit.budget.",
            "launch",
        )
    if last.state == "closed":
        return f"Recruiting is closed, {undone}.", "launch"
    if recruit.budget is not None and platform_for(recruit):
        return f"Every place is used, {undone}. To add places, run `evalkit sync`.", ""
    return f"Every place is used, {undone}.", "launch"


def unpaid(store: Store, assignment: Assignment) -> bool:
    """Tell whether a platform's worker still waits for money, which cannot be sent without their id."""
    batch = next(b for b in batches.list_batches(store, assignment.study_id) if b.id == assignment.batch_id)
    entries = ledger.entries(store, assignment.study_id, assignment_id=assignment.id)
    rewarded = any(entry.reward and entry.state == "done" for entry in entries)
    owed = platform_for(batch.recruit) is not None and assignment.state in FINISHED and not rewarded
    return owed or any(entry.state == "intended" for entry in entries)
