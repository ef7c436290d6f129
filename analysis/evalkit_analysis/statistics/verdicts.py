"""From p-values to verdicts: the levels, the stars and the words."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalkit_analysis.base.errors import EvalkitError, some, suggestion
from evalkit_analysis.statistics.corrections import benjamini_hochberg

LEVEL = 0.01
"""The adjusted p-value that a verdict and ``**`` need."""
ONE_STAR = 0.05

CONSISTENT = ("consistent", "contradicted")
BETTER, WORSE = COMPARED = ("better", "worse")
NOT_SIGNIFICANT = "not significant"
NO_VOTES = "no votes"
NO_VERDICT = "no verdict"
TOO_FEW_QUERIES = 6
ADD_QUERIES = "So few queries can hardly show what holds for others; add queries."
"""The note on an undecided test across fewer than `TOO_FEW_QUERIES`."""
VERDICT_COLUMNS = {"p": float, "p_adjusted": float, "stars": str, "verdict": str}

Strength = Literal["verdict", "suggestive", "undecided", "withheld", "description"]
"""How firmly the votes bear a claim out. A description is no test."""


def judge(
    p: ArrayLike,
    lead: ArrayLike,
    words: tuple[str, str] = COMPARED,
    withheld: ArrayLike | None = None,
    *,
    alpha_spent: ArrayLike = 1.0,
) -> dict[str, NDArray[Any]]:
    """Return the columns ``p``, ``p_adjusted``, ``stars`` and ``verdict`` for one family of two-sided tests.

    Parameters
    ----------
    lead
        Each effect's distance from the null. A positive one earns ``words[0]``, a negative one ``words[1]``.
    withheld
        For each test, empty text or the verdict that stands in for one. Such tests are no part of the
        family, and their adjusted p is 1.
    alpha_spent
        The part of the level that this look at a growing study gets, from `looks`. It divides ``p``.
    """
    values = np.minimum(np.asarray(p, np.float64) / np.asarray(alpha_spent, np.float64), 1)
    instead = np.full(len(values), "") if withheld is None else np.asarray(withheld, str)
    tested = instead == ""
    adjusted = np.ones(len(values))
    adjusted[tested] = benjamini_hochberg(values[tested])
    found = np.where(adjusted <= LEVEL, np.where(np.asarray(lead) > 0, *words), NOT_SIGNIFICANT)
    return {
        "p": values,
        "p_adjusted": adjusted,
        "stars": np.where(adjusted <= LEVEL, "**", np.where(adjusted <= ONE_STAR, "*", "")),
        "verdict": np.where(tested, found, instead),
    }


def strength_of(p_adjusted: float, verdict: str = "") -> Strength:
    """Grade a test by its adjusted p, unless its verdict was withheld."""
    if verdict in (NO_VERDICT, NO_VOTES):
        return "withheld"
    if p_adjusted <= LEVEL:
        return "verdict"
    return "suggestive" if p_adjusted <= ONE_STAR else "undecided"


def method_pairs(
    methods: Iterable[str], baseline: str | None, ours: str | None = None
) -> list[tuple[str, str]]:
    """List the (method, baseline) comparisons: ``ours`` against all, all against ``baseline``, or all."""
    names, chosen = sorted(set(methods)), ours or baseline
    if chosen is None:
        return [(later, earlier) for earlier, later in combinations(names, 2)]
    if names and chosen not in names:
        raise EvalkitError(
            f"{f'Ours, {ours!r},' if ours else f'The baseline {baseline!r}'} is not one of the methods "
            f"({some(names)}). Name one of them, or leave it out to compare every "
            f"pair.{suggestion(chosen, names)}"
        )
    return [(chosen, name) if ours else (name, chosen) for name in names if name != chosen]
