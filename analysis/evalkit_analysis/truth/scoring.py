"""Judge methods against a ground truth table, with no votes at hand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evalkit_analysis.errors import EvalkitError, some
from evalkit_analysis.ndcg import Floats, gains
from evalkit_analysis.truth.comparing import HEADLINE, KS, compare, mean_curves, sentences
from evalkit_analysis.truth.leaders import Leaders
from evalkit_analysis.truth.placing import Lists
from evalkit_analysis.truth.tables import stack

NOT_JUDGED = "not in the truth"
NOT_RANKED = "not in the rankings"
NOTHING_RELEVANT = "nothing relevant"
DISCONNECTED = "disconnected groups"
SHORT = "short list"

_MEANINGS = {
    NOT_JUDGED: "Queries that are ranked but have no ground truth, left out of NDCG",
    NOT_RANKED: "Queries that a method does not rank, left out of its NDCG",
    NOTHING_RELEVANT: "Queries with nothing relevant, where NDCG is undefined and left out of the means",
    DISCONNECTED: "Queries with no joint order, where NDCG is undefined and left out of the means",
    SHORT: "Queries where a list ends before the deepest k, so that the judged items it omits tie below it",
}


@dataclass(frozen=True)
class Scores:
    """Methods judged against an existing ground truth. `docs/ground-truth.md` gives the tables' columns."""

    ndcg: pd.DataFrame
    curves: pd.DataFrame
    comparisons: pd.DataFrame
    missing: pd.DataFrame
    conclusions: tuple[str, ...]
    notes: tuple[str, ...]


def score_rankings(
    truth: pd.DataFrame,
    rankings: pd.DataFrame,
    *,
    ks: Sequence[int] = KS,
    baseline: str | None = None,
    cutoff: int = 30,
    targets: Mapping[str, str] | None = None,
) -> Scores:
    """Score each method's rankings against a ground truth, and compare the methods over queries.

    Parameters
    ----------
    truth
        ``query``, ``item``, and the first that it has of ``gain`` (used as it is), ``relevance`` (gain is
        2^relevance − 1) and ``score`` (high is close; graded down to rank ``cutoff``). Optionally ``group``.
    rankings
        ``query``, ``method``, ``item``, ``score``. Items that the truth lacks count as irrelevant.
    targets
        Each query's target image, which is no candidate. By default the query's name.
    """
    if not ks or min(ks) < 1:
        raise EvalkitError("Each k must be a whole number of 1 or more.")
    ks = sorted(set(ks))
    twice = truth[truth.duplicated(["query", "item"])]
    if len(twice):
        query, item = twice[["query", "item"]].iloc[0]
        raise EvalkitError(f"The truth has item {item!r} twice for query {query!r}. Keep one row of the two.")
    lists = Lists(rankings, targets or {})
    if lists.rows.keys().isdisjoint(truth["query"].unique()):
        raise EvalkitError(
            f"The truth and the rankings share no query. The truth has {some(truth['query'].unique())}; "
            f"the rankings have {some(lists.rows)}. Give the queries the same names in both."
        )
    ndcg, leaders, gaps = ndcg_table(truth, lists, ks, cutoff=cutoff)
    curves = mean_curves(ndcg, leaders)
    comparisons = compare(ndcg, leaders, lists.methods, ks, baseline=baseline, pool_from=None)
    said = sentences(curves, comparisons, HEADLINE if HEADLINE in ks else ks[0], "NDCG")
    missing = pd.DataFrame([gap for gap in gaps if gap[2] != SHORT], columns=["query", "method", "reason"])
    return Scores(ndcg, curves, comparisons, missing.astype("str"), tuple(said), tuple(gap_notes(gaps)))


def ndcg_table(
    truth: pd.DataFrame,
    lists: Lists,
    ks: Sequence[int],
    *,
    cutoff: int,
    candidates: Mapping[str, int] | None = None,
) -> tuple[pd.DataFrame, Leaders, list[tuple[str, str, str]]]:
    """Return NDCG by query, method and k, the lists' first items, and each gap's (query, method, reason).

    A random order is one of the judged items. Where no method picked those, pass each query's number of
    ``candidates``, and it is one of them all; a query left out has as many as its longest list.
    """
    judged = {str(query): rows for query, rows in truth.groupby("query", observed=True)}
    parts, leaders, gaps = [], [], []
    for query in sorted(judged.keys() | lists.rows.keys()):
        if query not in judged:
            gaps += [(query, method, NOT_JUDGED) for method in lists.rows[query]]
            continue
        rows = judged[query]
        gain = truth_gains(rows, cutoff)
        split = "group" in rows and rows["group"].nunique() > 1
        if split or not gain.any():
            gaps += [(query, method, DISCONNECTED if split else NOTHING_RELEVANT) for method in lists.methods]
            continue
        items = rows["item"].to_numpy(object)
        placings = lists.place(query, items, max(ks))
        gaps += [(query, method, NOT_RANKED) for method in lists.methods if method not in placings]
        longest = max((placing.candidates for placing in placings.values()), default=0)
        among = None if candidates is None else max(candidates.get(query, 0), longest)
        for method, placing in placings.items():
            parts.append({"query": query, "method": method} | placing.columns(gain, ks, among=among))
            leaders.append({"query": query, "method": method} | placing.leaders(items, gain))
            if placing.length < min(max(ks), placing.candidates):
                gaps.append((query, method, SHORT))
    return stack(parts, "query method k ndcg judged random"), Leaders(leaders, lists.targets), gaps


def truth_gains(rows: pd.DataFrame, cutoff: int) -> Floats:
    """Return the gains of one query's rows of a truth table. A negative grade is irrelevant, as in TREC."""
    name = next((name for name in ("gain", "relevance", "score") if name in rows), None)
    if name is None:
        raise EvalkitError("The truth needs a column named gain, relevance or score.")
    values = rows[name].to_numpy(float)
    if name == "score":
        return np.ravel(gains(values, cutoff=cutoff))
    most = 100 if name == "relevance" else 2.0**100
    if not (values <= most).all():
        raise EvalkitError(
            f"The truth's {name} for query {rows['query'].iloc[0]!r} is missing or above {most:g}. "
            "Give every row a smaller number, or name the column score to have it graded by rank."
        )
    gain: Floats = np.exp2(values) - 1 if name == "relevance" else values
    return gain.clip(0)


def gap_notes(gaps: Iterable[tuple[str, str, str]]) -> list[str]:
    """Name and count the queries behind each kind of gap."""
    found: dict[tuple[str, str], dict[str, None]] = {}
    for query, method, reason in gaps:
        found.setdefault((reason, f" ({method})" if reason in (NOT_RANKED, SHORT) else ""), {})[query] = None
    return [
        f"{_MEANINGS[reason]}{whose}: {some(queries)} ({len(queries):,} in all)."
        for (reason, whose), queries in sorted(found.items())
    ]
