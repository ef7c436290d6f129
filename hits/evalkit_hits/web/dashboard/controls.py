"""What the dashboard asks of the layer above, which reads experiments.yaml and runs analyses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from evalkit_hits.records import BatchState, Launched
from evalkit_hits.settings import Terms
from evalkit_hits.store.database import Store


@dataclass(frozen=True)
class Proposal:
    """What a launch would do. ``seal`` confirms just that, and is empty if there is nothing to do."""

    sentences: Sequence[str]
    warnings: Sequence[str]
    freezes: bool
    seal: str


@dataclass(frozen=True)
class Report:
    """A study's report: the ``folder`` of the latest, if there is one, and how the next is getting on."""

    folder: Path | None
    making: bool
    failure: str
    votes: int | None
    """The votes that the study had when the latest was begun, if that is known."""
    votes_now: int
    answer: str
    """The latest report's first sentence, unless the votes or the settings have changed since."""
    fault: str
    """Why the file cannot be read, so that the next report takes the settings that were last read."""


class Controls(Protocol):
    """One project's experiments.yaml, as it is at each call."""

    def outline(self) -> tuple[Sequence[str], Sequence[str]]:
        """List the studies of the file, and its faults."""

    def rehearse(self, study: str, scratch: Store) -> tuple[Launched, Terms]:
        """Freeze a study in a scratch store, and return it with the terms of its next launch."""

    def launch(self, study: str, workers: int | None, seal: str) -> Proposal:
        """Say what a launch would do. With that proposal's ``seal``, do it, unless anything has changed."""

    def switch(self, study: str, state: BatchState) -> None:
        """Pause, resume or close every batch, whatever faults the file has."""

    def start_report(self, study: str) -> None:
        """Begin to analyse the real votes so far, and return at once."""

    def report(self, study: str) -> Report:
        """Say how a study's report stands."""
