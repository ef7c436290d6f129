"""The range in which an NDCG must lie once the unjudged items of every method's top k are judged."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.tables import stack
from evalkit_analysis.ndcg import discounts, ideal_dcg
from evalkit_analysis.pooled.truth.crowd_columns import from_votes
from evalkit_analysis.pooled.truth.evaluation import truth_gains
from evalkit_analysis.pooled.truth.ranked_lists import UNJUDGED, RankedList, Rankings

_LARGEST_CUTOFF = 1e6


def with_ranges(ndcg: pd.DataFrame, truth: pd.DataFrame, rankings: Rankings, *, cutoff: int) -> pd.DataFrame:
    """Add ``at_least`` and ``at_most`` to a table of NDCG by query, method and k.

    The judged items keep their order, or their grades. A fully judged method has a range too, since what
    another method found may push its items down.
    """
    open_rows = ndcg[ndcg["judged"] < 1]
    depths = open_rows.groupby("query")["k"].unique()
    judged = {str(query): rows for query, rows in truth[truth["query"].isin(depths.index)].groupby("query")}
    gains = {query: truth_gains(rows, cutoff) for query, rows in judged.items()}
    best = truth_gains(truth, cutoff).max()
    by_rank = from_votes(truth) or not {"gain", "relevance"} & set(truth)
    parts = []
    for query, rows in judged.items():
        gain, ks = gains[query], depths[query]
        lists = rankings.lists(query, rows["item"].to_numpy(object), max(ks))
        for k in ks:
            for method, (old, new) in zip(lists, _weights(list(lists.values()), len(gain), k), strict=True):
                low, high = (
                    _graded_by_rank(gain, old, new, k) if by_rank else _graded(gain, old, new, k, best)
                )
                parts.append({"query": query, "method": method, "k": k, "at_least": low, "at_most": high})
    ranges = stack(parts, {"query": str, "method": str, "k": int, "at_least": float, "at_most": float})
    table = ndcg.merge(ranges, how="left", on=["query", "method", "k"])
    return table.assign(
        **{end: table[end].fillna(table["ndcg"]).clip(0, 1) for end in ("at_least", "at_most")}
    )


def _weights(lists: Sequence[RankedList], judged: int, k: int) -> list[tuple[Floats, Floats]]:
    """Return each list's discount for every judged item, and for every unjudged one in any list's top k."""
    weights = [ranked.top.expected(discounts(k)) for ranked in lists]
    unjudged = [
        (ranked.judged_as == UNJUDGED) & (weight > 0) for ranked, weight in zip(lists, weights, strict=True)
    ]
    count = len(
        {code for ranked, own in zip(lists, unjudged, strict=True) for code in ranked.top.column[own]}
    )
    found = []
    for ranked, weight, own in zip(lists, weights, unjudged, strict=True):
        known = ranked.judged_as != UNJUDGED
        old = np.bincount(ranked.judged_as[known], weight[known], judged).astype(float)
        found.append((old, np.sort(np.pad(weight[own], (0, count - own.sum())))))
    return found


def _graded(gain: Floats, old: Floats, new: Floats, k: int, best: float) -> tuple[float, float]:
    """Bound NDCG where each new item, in rising order of weight, may get any gain up to ``best``.

    DCG is linear in the gains and the ideal DCG convex, so the least is where some have ``best`` and the
    rest none. The upper end need not be attainable.
    """
    relevant = np.tri(min(len(new), k) + 1, len(new), -1) * best
    ideal = ideal_dcg(np.hstack([np.tile(gain, (len(relevant), 1)), relevant]), [k])[:, 0]
    return ((gain @ old + relevant @ new) / ideal).min(), (gain @ old + best * new.sum()) / ideal[0]


def _graded_by_rank(gain: Floats, old: Floats, new: Floats, k: int) -> tuple[float, float]:
    """Bound NDCG where gains go by rank, so that a new item moves all those below it down."""
    cutoff = _cutoff_of(gain)
    by_rank = np.exp2(1 - np.arange(min(cutoff, len(gain) + len(new))) / cutoff) - 1
    ideal = ideal_dcg(by_rank[None], [k])[0, 0]
    # Tied items may fall either way.
    least = -_best_merge(-old[np.lexsort((old, -gain))], -new, by_rank)
    most = _best_merge(old[np.lexsort((-old, -gain))], new[::-1], by_rank)
    return least / ideal, most / ideal


def _cutoff_of(gain: Floats) -> int:
    """Recover the cutoff with which a query was graded from the sum of its gains, which ties preserve."""

    def excess(cutoff: float) -> float:
        return float((np.exp2(1 - np.arange(len(gain)) / cutoff) - 1).clip(0).sum() - gain.sum())

    if excess(1) >= 0 or excess(_LARGEST_CUTOFF) <= 0:
        return 1 if excess(1) >= 0 else len(gain)
    return round(float(brentq(excess, 1, _LARGEST_CUTOFF)))


def _best_merge(old: Floats, new: Floats, by_rank: Floats) -> float:
    """Return the largest sum of weight × gain over all ways to interleave two sequences of weights."""
    new = new[: len(by_rank)]
    taken = np.arange(len(new) + 1)  # how many new items stand above the rank
    total = np.where(taken == 0, 0.0, -np.inf)
    old = np.append(old, -np.inf)
    for rank, gain in enumerate(by_rank):
        with_old = total + gain * old[(rank - taken).clip(0, len(old) - 1)]
        total = np.maximum(with_old, np.append(-np.inf, total[:-1] + gain * new))
    return float(total.max())
