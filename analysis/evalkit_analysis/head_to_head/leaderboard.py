"""From votes between methods to the leaderboard and the win matrix."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.head_to_head.contests import Contests
from evalkit_analysis.head_to_head.scores import standings
from evalkit_analysis.settings import Scale

FEW_QUERIES = 20
"""Up to this many queries, the answer for these queries is worth giving beside that for queries like them."""
# Each scale's origin and its units to one of log-odds. Odds of 10 are 400 Elo points, and odds of 3 one JOD.
_SCALES = {"elo": (1000.0, 400 / math.log(10)), "jod": (0.0, 1 / math.log(3))}


@dataclass(frozen=True)
class Leaderboard:
    """The methods in order, and how each fared against each. `docs/leaderboard.md` gives the columns.

    Attributes
    ----------
    few_queries
        Whether the ``these_`` columns, which take the queries as fixed, deserve a place of their own.
    shrunk
        Whether a weak prior keeps the scores finite, because some methods never lost to the rest.
    """

    leaderboard: pd.DataFrame
    win_matrix: pd.DataFrame
    few_queries: bool
    shrunk: bool


def rank_methods(contests: Contests, scale: Scale, *, one_crowd: bool = True) -> Leaderboard:
    """Rank the methods by Bradley–Terry, each group of connected methods on its own."""
    found, pairs = standings(contests, one_crowd=one_crowd), contests.pairs
    met, automatic = pairs.won + pairs.lost, contests.count(contests.automatic).astype(float)
    columns = {
        "method": contests.methods,
        "votes": pairs.totals(met - automatic, met - automatic).astype(int),
        "win_share": pairs.totals(pairs.won, pairs.lost) / pairs.totals(met, met),
        "score": found.score,
        "low": found.like_them.low,
        "high": found.like_them.high,
        "rank": found.rank,
        "rank_low": found.like_them.rank_low,
        "rank_high": found.like_them.rank_high,
        **{f"these_{name}": bound for name, bound in vars(found.these).items()},
        "group": found.group + 1,
        "automatic": pairs.totals(automatic, automatic).astype(int),
    }
    if scale in _SCALES:
        columns[scale] = rescaled(found.score, scale)
        columns[f"{scale}_low"] = rescaled(found.like_them.low, scale)
        columns[f"{scale}_high"] = rescaled(found.like_them.high, scale)
    order = np.lexsort((found.rank, found.group))
    return Leaderboard(
        pd.DataFrame({name: values[order] for name, values in columns.items()}),
        _win_matrix(contests, np.argsort(order)),
        few_queries=1 < contests.queries <= FEW_QUERIES,
        shrunk=found.shrunk,
    )


def rescaled(scores: Floats, scale: Scale) -> Floats:
    """Put log-strengths on another scale."""
    origin, unit = _SCALES.get(scale, (0.0, 1.0))
    return origin + unit * scores


def _win_matrix(contests: Contests, place: np.ndarray) -> pd.DataFrame:
    """List each pair that met, both ways round, in the order of the methods' places."""
    pairs, ties = contests.pairs, np.tile(contests.count(contests.won == 0.5), 2)
    method, opponent = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
    won, lost = np.append(pairs.won, pairs.lost), np.append(pairs.lost, pairs.won)
    columns = {
        "method": contests.methods[method],
        "opponent": contests.methods[opponent],
        "wins": (won - ties / 2).astype(int),
        "ties": ties,
        "losses": (lost - ties / 2).astype(int),
        "share": won / (won + lost),
    }
    order = np.lexsort((place[opponent], place[method]))
    return pd.DataFrame({name: values[order] for name, values in columns.items()})


def connected(leaderboard: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the largest set of methods that votes connect."""
    groups = leaderboard["group"]
    return leaderboard[groups.eq(groups.mode()[0])]


def on_these_queries(table: pd.DataFrame) -> pd.DataFrame:
    """Put the columns that take the queries as fixed in the place of the usual ones."""
    return table.assign(
        **{name: table[f"these_{name}"] for name in table.columns if f"these_{name}" in table}
    )
