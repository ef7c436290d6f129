"""The first screen: the answer, what could undermine it, and what to do next."""

from dataclasses import dataclass, field
from html import escape

from evalkit_analysis.claims import Claim
from evalkit_analysis.report.sentences import Statement


@dataclass(frozen=True)
class Summary:
    """The few lines that `analyze` prints, a notebook shows and report.html opens with.

    Attributes
    ----------
    notes
        What is worth knowing, but would not change the answer.
    figure
        The name of the figure that shows the answer.
    methods, claims
        As in `Answer`: the data that the words rest on.
    """

    answer: Statement
    figure: str
    also: tuple[Statement, ...] = ()
    caveats: tuple[str, ...] = ()
    next_step: str = ""
    notes: tuple[str, ...] = ()
    simulated: bool = False
    methods: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = field(default=(), repr=False, compare=False)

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
