"""What the voting pages need from a recruiter, and what the books need from one that handles money."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, Protocol

from evalkit_hits.records import Batch, BatchState, Visitor

Outcome = Literal["finished", "screened", "declined", "full"]


@dataclass(frozen=True)
class Exit:
    """How a worker leaves: a code to copy, and a link to follow or, with ``fields``, a form to post."""

    code: str = ""
    url: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)


class Recruiter(Protocol):
    """One source of workers."""

    def visitor(self, batch: Batch, parameters: Mapping[str, str]) -> Visitor | None:
        """Read who has arrived from the address, with no network call. None means that the link is wrong."""

    def vouches_for(self, batch: Batch, visitor: Visitor) -> bool:
        """Confirm a new arrival with the platform. Raises EvalkitError if the platform cannot be asked."""

    def departed(self, batch: Batch) -> Collection[str]:
        """Return the submissions that were given back, so that their HITs can go to a new arrival."""

    def exit(self, batch: Batch, visitor: Visitor, outcome: Outcome, code: str) -> Exit:
        """Send a worker back. ``code`` is the assignment's own completion code, once it is finished."""


@dataclass(frozen=True)
class Offer:
    """What a platform shows to workers. ``tag`` is private, and names this batch and no other."""

    tag: str
    url: str
    description: str
    minutes: int
    allowed_minutes: int


@dataclass(frozen=True)
class Listing:
    """A batch as the platform has it. It is ``stopped`` once full, or when someone has ended it there."""

    state: Literal["draft", "open", "paused", "stopped"]
    places: int
    most_places: int | None = None


@dataclass(frozen=True)
class Submission:
    """One piece of work as the platform has it. It is ``gone`` once returned or timed out."""

    id: str
    worker: str
    state: Literal["working", "submitted", "approved", "rejected", "gone"]
    seconds: float | None = None


class Platform(Recruiter, Protocol):
    """A recruiter that handles money. Calls raise `calls.Refusal` or `calls.NoReply`.

    Every call may be repeated without harm, except `create` and the one that `prepare_bonus` returns.
    """

    bonus_delay: float
    """Seconds after which a bonus that the platform does not show can safely be sent again."""

    def funds(self) -> Decimal:
        """Return the account's balance, or refuse if it is in another currency than the study."""

    def price(self, places: int) -> Decimal:
        """Return the cost of one place, with fees, in a batch of this size."""

    def create(self, batch: Batch, offer: Offer) -> str:
        """Put a batch on the platform, and return its id there."""

    def draft_cost(self, batch: Batch) -> Decimal | None:
        """Return what publishing a batch would cost, with fees, or None if it is published already."""

    def find(self, tag: str) -> str | None:
        """Return the id of the batch that was created with this tag, if one was."""

    def listing(self, batch: Batch) -> Listing:
        """Read how a batch stands."""

    def set_state(self, batch: Batch, state: BatchState) -> None:
        """Publish, pause, resume or stop a batch, unless that is done already."""

    def set_places(self, batch: Batch, places: int) -> None:
        """Raise a batch's places to this total."""

    def submissions(self, batch: Batch) -> list[Submission]:
        """List a batch's submissions, each once."""

    def approve(self, submission: Submission) -> None:
        """Pay the reward for submitted work."""

    def bonuses(self, submission: Submission) -> Decimal:
        """Add up the bonuses paid on a submission, by evalkit or anyone else."""

    def prepare_bonus(
        self, batch: Batch, submission: Submission, amount: Decimal, *, token: str
    ) -> Callable[[], object]:
        """Do all that comes before paying a bonus, and return the one call that pays it."""


def plain_id(value: str | None) -> str:
    """Return an id from an address, or nothing if it is missing or a placeholder that was never filled in."""
    value = (value or "").strip()
    return value if re.fullmatch(r"\w[\w .@+'\-]{0,127}", value) else ""
