"""The first screen: the answer, what could undermine it, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from evalkit_analysis.claims import Answer, Claim
from evalkit_analysis.findings import Findings
from evalkit_analysis.report.notes import Note
from evalkit_analysis.report.sentences import Statement


class Worded(NamedTuple):
    """An `Answer` in words, with the name of the figure that shows it."""

    answer: Statement
    figure: str
    also: tuple[Statement, ...] = ()
    caveats: tuple[str, ...] = ()
    next_step: str = ""


@dataclass(frozen=True)
class Summary:
    """The few lines that `analyze` prints, a notebook shows and report.html opens with.

    Attributes
    ----------
    notes
        What is worth knowing, but would not change the answer.
    figure, methods
        As in `Worded` and `Answer`.
    claims
        The data that the words rest on.
    """

    answer: Statement
    also: tuple[Statement, ...]
    caveats: tuple[str, ...]
    next_step: str
    notes: tuple[str, ...]
    simulated: bool
    figure: str
    methods: tuple[str, ...]
    claims: tuple[Claim, ...] = field(repr=False, compare=False)

    @property
    def lines(self) -> list[str]:
        """The summary as plain text."""
        lines = ["SIMULATED: a program cast these votes."] if self.simulated else []
        lines += [self.answer.claim, self.answer.figures, *map(str, self.also)]
        lines += [f"Bear in mind: {caveat}" for caveat in self.caveats]
        if self.next_step:
            lines.append(f"Next: {self.next_step}")
        return [line for line in lines if line]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><strong>{escape(line)}</strong></p>"
            if line == self.answer.claim
            else f"<p>{escape(line)}</p>"
            for line in self.lines
        )


def summarise(found: Findings, answer: Answer, worded: Worded, notes: Sequence[Note]) -> Summary:
    """Sum the findings up for someone who has a minute."""
    return Summary(
        answer=worded.answer,
        also=worded.also,
        caveats=(*worded.caveats, *(note.text for note in notes if note.grave)),
        next_step=worded.next_step,
        notes=tuple(note.text for note in notes if not note.grave),
        simulated=found.study.simulated,
        figure=worded.figure,
        methods=answer.methods,
        claims=answer.claims,
    )
