"""One test's outcome in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from evalkit_analysis.report import numbers
from evalkit_analysis.statistics.verdicts import COMPARED, LEVEL, NO_VERDICT, NO_VOTES, ONE_STAR

Row = Mapping[Any, Any]
Strength = Literal["verdict", "suggestive", "undecided", "withheld", "description"]
"""How firmly the votes bear a statement out. A description is no test."""


@dataclass(frozen=True)
class Statement:
    """A claim, and the figures behind it."""

    claim: str
    figures: str = ""
    strength: Strength = "description"

    def __str__(self) -> str:
        return f"{self.claim} {self.figures}".strip()


class Claims(NamedTuple):
    """What a test asks, and what it may find. The findings begin with "people"."""

    question: str
    favour: str
    against: str


_CLAIMS = {
    "H1": Claims(
        "whether people prefer {method} or {baseline}",
        "people prefer the results of {method} to those of {baseline}",
        "people prefer the results of {baseline} to those of {method}",
    ),
    "H2/H3": Claims(
        "whether people agree with how {method} orders its {top}",
        "people agree with how {method} orders its {top}",
        "people contradict how {method} orders its {top}",
    ),
    "retrieval": Claims(
        "whether {method} finds closer images than chance",
        "people find what {method} retrieves closer than random images",
        "people find random images closer than what {method} retrieves",
    ),
    "H4": Claims(
        "whether {method} or {baseline} orders its {top} better",
        "people agree more with how {method} orders its {top} than with how {baseline} does",
        "people agree more with how {baseline} orders its {top} than with how {method} does",
    ),
}


def strength_of(p_adjusted: float, verdict: str = "") -> Strength:
    """Grade a test by its adjusted p, unless its verdict was withheld."""
    if verdict in (NO_VERDICT, NO_VOTES):
        return "withheld"
    if p_adjusted <= LEVEL:
        return "verdict"
    return "suggestive" if p_adjusted <= ONE_STAR else "undecided"


def clause_of(claims: Claims, strength: Strength, *, in_favour: bool = True) -> str:
    """Say what a test found, as firmly as it found it."""
    finding = claims.favour if in_favour else claims.against
    if strength == "verdict":
        return finding
    if strength == "suggestive":
        return f"there is suggestive evidence, short of a verdict, that {finding}"
    if strength == "undecided":
        return f"the votes do not settle {claims.question}"
    return f"there is no verdict on {claims.question}"


def claim_of(claims: Claims, strength: Strength, *, in_favour: bool = True) -> str:
    """Make a sentence of `clause_of`."""
    return sentence(clause_of(claims, strength, in_favour=in_favour))


def sentence(clause: str) -> str:
    """Make a sentence of a clause, which must not begin with a user's name for something."""
    return f"{clause[0].upper()}{clause[1:]}."


@dataclass(frozen=True)
class Answer:
    """The answer to a study's main question.

    Attributes
    ----------
    figure
        The name of the figure that shows it.
    also
        What else is worth a place on the first screen.
    methods
        The methods, best first, except that the leader's rival in the answer comes second.
    """

    statement: Statement
    figure: str
    also: tuple[Statement, ...] = ()
    caveats: tuple[str, ...] = ()
    next_step: str = ""
    methods: tuple[str, ...] = ()


def turned(row: Row, effect: str, null: float) -> Row:
    """Return a comparison as seen from its other method. ``effect`` names a column."""
    other = {**row, "method": row["baseline"], "baseline": row["method"], effect: 2 * null - row[effect]}
    for low, high in ("low", "high"), ("these_low", "these_high"):
        if low in row:
            other[low], other[high] = 2 * null - row[high], 2 * null - row[low]
    better, worse = COMPARED
    other["verdict"] = {better: worse, worse: better}.get(row["verdict"], row["verdict"])
    return other


def for_the_leader(row: Row, effect: str, null: float) -> Row:
    """Turn a comparison round if need be, so that ``method`` is the one ahead."""
    return row if row[effect] >= null else turned(row, effect, null)


def sureness(interval: str, p_adjusted: float) -> str:
    """Write the brackets that follow an effect."""
    return f"(95% interval {interval}, adjusted {numbers.p_equals(p_adjusted)})"


def overall_statement(row: Row) -> Statement:
    """Put one row of the overall table into words."""
    top = f"top {row['top']}"
    if row.get("smallest_pool", row["top"]) < row["top"]:
        top += " (or all of a smaller pool)"
    names = {"method": row["method"], "baseline": row["baseline"], "top": top}
    claims = Claims(*(words.format_map(names) for words in _CLAIMS[row["hypothesis"]]))
    if row["verdict"] == NO_VOTES:
        return Statement(f"No votes bear on {claims.question}.", strength="withheld")
    strength = strength_of(row["p_adjusted"], row["verdict"])
    claim = claim_of(claims, strength, in_favour=row["effect"] > numbers.TESTED[row["hypothesis"]].null)
    if strength == "withheld":
        return Statement(claim, row["note"], strength)
    scope = "In the one query" if row["queries"] == 1 else f"Over {numbers.queries(row['queries'])}"
    figures = [f"{scope}, {_effect(row)}.", _query_by_query(row), row["note"]]
    return Statement(claim, " ".join(filter(None, figures)), strength)


def _effect(row: Row) -> str:
    quantity = numbers.TESTED[row["hypothesis"]]
    if row["baseline"]:
        row = for_the_leader(row, "effect", quantity.null)
    effect = quantity.show(row["effect"])
    sure = sureness(quantity.interval(row["low"], row["high"]), row["p_adjusted"])
    if row["hypothesis"] == "H4":
        return f"{row['method']} leads in agreement by {effect} points {sure}"
    if row["hypothesis"] == "H1":
        return f"{row['method']} wins {effect} of the comparisons {sure}"
    if row["hypothesis"] == "retrieval":
        return f"its candidates win {effect} of the votes against random ones {sure}"
    return f"its agreement, the share of votes that go its way, averages {effect} {sure}"


def _query_by_query(row: Row) -> str:
    won, lost = row["queries_for"], row["queries_against"]
    if row["queries"] == 1 or not won + lost:
        return ""
    if row["baseline"]:
        return f"Query by query, {row['method']} wins {won:,} and {row['baseline']} wins {lost:,}."
    return f"Query by query, the verdict is for it in {won:,} and against it in {lost:,}."
