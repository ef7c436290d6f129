"""What the voting pages need from a recruiter."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from evalkit_hits.records import Batch, Visitor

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


def plain_id(value: str | None) -> str:
    """Return an id from an address, or nothing if it is missing or a placeholder that was never filled in."""
    value = (value or "").strip()
    return value if re.fullmatch(r"\w[\w .@+'\-]{0,127}", value) else ""
