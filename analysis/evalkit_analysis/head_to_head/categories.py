"""The results within each category of queries, and whether a lead really differs between categories.

These results are secondary. They are corrected among themselves, and stop no study.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from evalkit_analysis.base.arrays import Mask
from evalkit_analysis.base.tables import stack
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.contests import Contests
from evalkit_analysis.head_to_head.leaderboard import win_shares
from evalkit_analysis.head_to_head.preference import (
    Columns,
    Compared,
    PairRows,
    as_table,
    each_round,
    joined,
    labelled,
    measure_pairs,
    with_verdicts,
)
from evalkit_analysis.statistics.differences import differences
from evalkit_analysis.statistics.looks import head_to_head_alpha_spent
from evalkit_analysis.statistics.verdicts import NO_VERDICT, judge

MOST_CATEGORIES = 100
DIFFERENT = ("higher", "lower")
"""The verdicts on a share within a category, against the same share elsewhere."""

_DIFFERENCE = {
    **dict.fromkeys(("share_elsewhere", "difference_p", "difference_p_adjusted"), float),
    "difference_verdict": str,
    "secondary": bool,
}


@dataclass(frozen=True)
class Category:
    """A category's name, its queries, and the cells of the votes' own ``category`` column that list it."""

    name: str
    queries: list[str]
    cells: list[str]

    def holds(self, votes: pd.DataFrame) -> Mask:
        """Mark the votes that are in it."""
        inside = votes["query"].isin(self.queries)
        return (inside | votes["category"].isin(self.cells) if self.cells else inside).to_numpy()


def categories_of(evidence: Evidence) -> list[Category]:
    """List the categories by name, whatever its letter case. A cell may have several, with ``;`` between."""
    found: dict[str, Category] = {}

    def listed(cell: str) -> Iterator[Category]:
        for name in filter(None, map(str.strip, cell.split(";"))):
            yield found.setdefault(name.casefold(), Category(name, [], []))

    votes, queries = evidence.votes, evidence.queries
    for cell in sorted(votes["category"].unique()) if "category" in votes else ():
        for category in listed(cell):
            category.cells.append(cell)
    if queries is not None and "category" in queries:
        for cell, names in queries.groupby("category")["query"]:
            for category in listed(str(cell)):
                category.queries.extend(names)
    return [found[name] for name in sorted(found)]


def category_shares(evidence: Evidence, contests: Contests, categories: list[Category]) -> pd.DataFrame:
    """Give each method's win share within each category, and test it against its win share elsewhere."""
    parts = [
        labelled(_measure_methods(own, inside), criterion=criterion, category=category)
        for criterion, category, own, inside in _parts(contests, categories)
    ]
    labels = dict.fromkeys(["criterion", "category"] if evidence.criteria else ["category"], str)
    columns = {**labels, "method": str, "votes": int, "win_share": float, **_DIFFERENCE}
    return stack(
        [_with_differences(joined(parts), "win_share", evidence.relative_size)] if parts else [], columns
    )


def categories_table(
    evidence: Evidence, contests: Contests, categories: list[Category], baseline: str | None
) -> pd.DataFrame:
    """Test each pair that met in a category: there, and against the pair's votes elsewhere."""
    rounds = []
    for of_round, compared, size in each_round(evidence, contests, baseline):
        parts = [
            labelled(columns, criterion=criterion, category=category)
            for criterion, category, own, inside in _parts(of_round, categories)
            if (columns := _measure_pairs(own, inside, compared))
        ]
        if parts:
            rounds.append(_with_differences(with_verdicts(parts, size), "share", size))
    return as_table(rounds, **_DIFFERENCE)


def _parts(contests: Contests, categories: list[Category]) -> Iterator[tuple[str, str, Contests, Mask]]:
    """Yield each criterion and category that has votes, with the criterion's votes and which are inside."""
    for criterion, own in contests.by_criterion.items():
        for category in categories:
            if (inside := category.holds(own.votes)).any():
                yield criterion, category.name, own, inside


def _measure_pairs(contests: Contests, inside: Mask, compared: Compared) -> Columns:
    within = contests.among(inside)
    met = list(compress(compared, PairRows(within, compared).met))
    if not met:
        return {}
    rows = PairRows(contests, met)
    found = differences(contests.pair, contests.won, inside, contests.factors, size=len(contests.pairs.first))
    return measure_pairs(within, PairRows(within, met)) | {
        "share_elsewhere": rows.share(found.elsewhere),
        "difference_p": rows.take(found.p),
        "comparable": rows.take(found.comparable) > 0,
    }


def _measure_methods(contests: Contests, inside: Mask) -> Columns:
    """Count each vote once for either of its two methods."""
    pairs, twice = contests.pairs, np.tile(np.arange(len(inside)), 2)
    found = differences(
        np.append(pairs.first[contests.pair], pairs.second[contests.pair]),
        np.append(contests.won, 1 - contests.won),
        inside[twice],
        [factor.among(twice) for factor in contests.factors],
        size=pairs.size,
    )
    shares = win_shares(contests.among(inside))
    at = contests.methods.get_indexer(pd.Index(shares["method"]))
    return shares | {
        "share_elsewhere": found.elsewhere[at],
        "difference_p": found.p[at],
        "comparable": found.comparable[at],
    }


def _with_differences(found: Columns, share: str, size: float | None) -> Columns:
    verdicts = judge(
        found["difference_p"],
        found[share] - found["share_elsewhere"],
        DIFFERENT,
        np.where(found["comparable"], "", NO_VERDICT),
        alpha_spent=head_to_head_alpha_spent(size),
    )
    secondary = np.ones(len(found[share]), bool)
    return (
        found | {f"difference_{name}": column for name, column in verdicts.items()} | {"secondary": secondary}
    )
