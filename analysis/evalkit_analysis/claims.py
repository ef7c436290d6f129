"""What a report's first screen says, as data. The report words a claim, and decides nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evalkit_analysis.statistics.verdicts import BETTER, WORSE, Strength

Row = Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Claim:
    """One thing that was found, with the rows that show it.

    Attributes
    ----------
    finding
        What was found of ``method``. Each analysis lists its findings in its module `claims`.
    table, rows
        The name of one of the result tables, and some of its rows under the index that they have there.
    these
        Whether it holds for these queries alone, by the rows' ``these_`` columns.
    details
        The lesser claims that are said with it.
    """

    finding: str
    table: str
    rows: pd.DataFrame = field(repr=False)
    method: str = ""
    against: tuple[str, ...] = ()
    strength: Strength = "description"
    these: bool = False
    details: tuple["Claim", ...] = ()

    @property
    def criterion(self) -> str:
        """The criterion that all the rows are on. It is empty if there are none, or several."""
        names = self.rows["criterion"].unique() if "criterion" in self.rows else []
        return str(names[0]) if len(names) == 1 else ""

    @property
    def row(self) -> Row:
        """The first of the rows."""
        return self.rows.iloc[0].to_dict()


@dataclass(frozen=True)
class Answer:
    """The claims that answer a study's main question.

    Attributes
    ----------
    also, caveats
        What else is worth a place on the first screen, and what qualifies the answer.
    unsettled
        The comparison that more votes or queries should go to.
    methods
        The methods, best first, except that the leader's rival in the answer comes second.
    """

    main: Claim
    also: tuple[Claim, ...] = ()
    caveats: tuple[Claim, ...] = ()
    unsettled: Claim | None = None
    methods: tuple[str, ...] = ()

    @property
    def claims(self) -> tuple[Claim, ...]:
        """Every claim, each followed by its details."""
        outermost = filter(None, (self.main, *self.also, *self.caveats, self.unsettled))
        return tuple(each for claim in outermost for each in _with_details(claim))


def _with_details(claim: Claim) -> Iterator[Claim]:
    yield claim
    for detail in claim.details:
        yield from _with_details(detail)


def turned(row: Row, effect: str, null: float) -> Row:
    """Return a comparison as seen from its other method. ``effect`` names a column."""
    other = {**row, "method": row["baseline"], "baseline": row["method"], effect: 2 * null - row[effect]}
    for low, high in ("low", "high"), ("these_low", "these_high"):
        if low in row:
            other[low], other[high] = 2 * null - row[high], 2 * null - row[low]
    if "people_share" in row:
        other["people_share"], other["forfeits"] = 1 - row["people_share"], -row["forfeits"]
    if "on_left" in row:
        other["on_left"] = 1 - row["on_left"]
    other["verdict"] = {BETTER: WORSE, WORSE: BETTER}.get(row["verdict"], row["verdict"])
    return other


def for_the_leader(row: Row, effect: str, null: float) -> Row:
    """Turn a comparison round if need be, so that ``method`` is the one ahead."""
    return row if row[effect] >= null else turned(row, effect, null)
