"""The records that the store hands out."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from evalkit_hits.design import Design, Trial
from evalkit_hits.settings import Terms

BatchState = Literal["draft", "open", "paused", "closed"]
AssignmentState = Literal["active", "lapsed", "screened", "counted", "excluded", "surplus", "erased"]
"""A HIT that was finished is ``counted``, ``excluded`` by a quality rule, or ``surplus`` if another worker
finished it first. A ``lapsed`` one lost its hold, but can still be finished."""

FINISHED = ("counted", "excluded", "surplus")


@dataclass(frozen=True)
class Launched:
    """A study as it was frozen. ``mark`` is random, and tells this study from any other of its name."""

    id: int
    name: str
    mark: str
    design: Design
    images: Mapping[str, str]
    """The meaningless name under which each item's image is served."""


@dataclass(frozen=True)
class Batch:
    """Places on one recruiter. ``counts`` has its assignments by state, and ``remote`` the platform's ids."""

    id: int
    study_id: int
    number: int
    state: BatchState
    places: int
    cost_per_place: Decimal
    """The reward with fees."""
    terms: Terms
    remote: Mapping[str, Any]
    counts: Mapping[str, int]
    finished: int
    """Assignments that earned the reward, erased ones included."""
    votes: int
    """Votes in the counted assignments, without checks."""
    opened: float

    @property
    def recruiter(self) -> str:
        return self.terms.recruit.recruiter

    @property
    def free(self) -> int:
        """Places neither used nor being used."""
        return self.places - self.finished - self.counts.get("active", 0)

    @property
    def committed(self) -> Decimal:
        """What the batch can still come to cost, with what it has cost."""
        taken = self.places - self.free
        return self.cost_per_place * (taken if self.state == "closed" else max(taken, self.places))


@dataclass(frozen=True)
class Visitor:
    """Someone at the door: the recruiter's id for them and, on a platform, for this piece of work."""

    worker: str
    submission: str = ""
    preview: bool = False


@dataclass(frozen=True)
class Assignment:
    """One worker's hold on one HIT. In an adaptive study ``trials`` grows to ``screens`` entries."""

    id: int
    study_id: int
    batch_id: int
    hit_id: int
    strand: str
    visitor: Visitor
    state: AssignmentState
    trials: tuple[Trial, ...]
    screens: int
    practice: tuple[bool, ...]
    code: str
    consent_version: str
    started: float
    finished: float | None
    reason: str
    """The quality rules that it broke."""
    missed: int
    """Copy and gold pairs answered wrongly."""
    comment: str

    @property
    def reference(self) -> str:
        """What a worker quotes when something goes wrong."""
        return f"A{self.id}"


@dataclass(frozen=True)
class Answer:
    """A choice at one position of a HIT."""

    position: int
    choice: str
    seconds: float
