"""Judge methods against a ground truth table, with no votes at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.tables import stack
from evalkit_analysis.pooled.truth.comparing import HEADLINE, KS, compare, mean_curves
from evalkit_analysis.pooled.truth.crowd_columns import from_votes
from evalkit_analysis.pooled.truth.evaluation import (
    SHORT,
    TWO_CANDIDATES,
    Gap,
    evaluate_rankings,
    truth_gains,
)
from evalkit_analysis.pooled.truth.jackknife import replicate_scores
from evalkit_analysis.pooled.truth.ranked_lists import Rankings
from evalkit_analysis.pooled.truth.unjudged import with_ranges

OUTDATED = (
    "This ground truth does not record how far it rests on each worker. "
    "Run `evalkit analyze` on its votes again, and score against the new one."
)


@dataclass(frozen=True)
class Scores:
    """Methods judged against an existing ground truth. `docs/ground-truth.md` gives the tables' columns.

    Attributes
    ----------
    two_candidates
        Each ``method``'s ``share`` of the ``queries`` with two candidates in which it agrees with the crowd.
    k
        The depth that the conclusions speak of.
    outdated
        Whether the truth comes from votes, but from before its workers were recorded.
    """

    ndcg: pd.DataFrame
    curves: pd.DataFrame
    comparisons: pd.DataFrame
    missing: pd.DataFrame
    two_candidates: pd.DataFrame
    gaps: tuple[Gap, ...]
    k: int
    allows_for_workers: bool
    outdated: bool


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
        The whole table that `establish` made lets intervals and verdicts allow for the workers.
        Queries with the same ``query_group`` count once.
    rankings
        ``query``, ``method``, ``item``, ``score``. Items that the truth lacks count as irrelevant.
    targets
        Each query's target image, which is no candidate, or empty text for a query of words alone. By default
        a query's name is its target if some method ranks most queries' names in its first three.
    """
    if not ks or min(ks) < 1:
        raise EvalkitError("Each k must be a whole number of 1 or more.")
    ks = sorted(set(ks))
    twice = truth[truth.duplicated(["query", "item"])]
    if len(twice):
        query, item = twice[["query", "item"]].iloc[0]
        raise EvalkitError(f"The truth has item {item!r} twice for query {query!r}. Keep one row of the two.")
    lists = Rankings(rankings, targets or {})
    if lists.rows.keys().isdisjoint(truth["query"].unique()):
        raise EvalkitError(
            f"The truth and the rankings share no query. The truth has {some(truth['query'].unique())}; "
            f"the rankings have {some(lists.rows)}. Give the queries the same names in both."
        )
    found = evaluate_rankings(truth, lists, ks, cutoff=cutoff)
    ndcg = with_ranges(found.table, truth, lists, cutoff=cutoff)
    ranges = found.means(ndcg, ["method", "k"], ["at_least", "at_most"])
    curves = mean_curves(found).join(ranges, on=["method", "k"])
    outdated = from_votes(truth) and "workers" not in truth
    comparisons = compare(
        found, ks, baseline=baseline, pool_from=None, objection=OUTDATED if outdated else ""
    )
    missing = pd.DataFrame([gap for gap in found.gaps if gap.reason != SHORT], columns=Gap._fields)
    return Scores(
        ndcg=ndcg,
        curves=curves,
        comparisons=comparisons,
        missing=missing.astype("str"),
        two_candidates=_agreement(truth, lists, found.gaps, cutoff),
        gaps=tuple(found.gaps),
        k=HEADLINE if HEADLINE in ks else ks[0],
        allows_for_workers=len(replicate_scores(truth)) > 0,
        outdated=outdated,
    )


def _agreement(truth: pd.DataFrame, rankings: Rankings, gaps: Sequence[Gap], cutoff: int) -> pd.DataFrame:
    """Count how often each method puts the crowd's choice of two candidates first. A tie counts half."""
    queries = {gap.query for gap in gaps if gap.reason == TWO_CANDIDATES}
    agreed: dict[str, list[float]] = {}
    for query, rows in truth[truth["query"].isin(queries)].groupby("query"):
        preferred = np.sign(np.diff(truth_gains(rows, cutoff)))[0]
        for method, scores in rankings.scores(str(query), rows["item"].to_numpy(object)).items():
            chosen = int(scores[1] > scores[0]) - int(scores[1] < scores[0])
            agreed.setdefault(method, []).append((1 + preferred * chosen) / 2)
    parts = [
        {"method": method, "queries": len(each), "share": np.mean(each)} for method, each in agreed.items()
    ]
    return stack(parts, {"method": str, "queries": int, "share": float})
