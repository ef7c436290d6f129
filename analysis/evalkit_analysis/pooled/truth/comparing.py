"""From NDCG by query to means over queries, and paired comparisons of methods."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

import pandas as pd

from evalkit_analysis.base.tables import stack
from evalkit_analysis.pooled.inference.across import with_group_counts
from evalkit_analysis.pooled.truth.evaluation import NOT_RANKED, Evaluation
from evalkit_analysis.pooled.truth.significance import compare_ndcg
from evalkit_analysis.statistics.verdicts import NO_VERDICT, judge, method_pairs

KS = (5, 10, 20, 30)
"""The depths at which methods are compared."""
HEADLINE = 10
_CURVES = {
    "method": str,
    "k": int,
    **dict.fromkeys(("ndcg", "low", "high", "judged", "random"), float),
    "queries": int,
}
_COMPARISONS = {
    "method": str,
    "baseline": str,
    "k": int,
    "queries": int,
    **dict.fromkeys(("difference", "low", "high", "p"), float),
    "note": str,
}


def mean_curves(found: Evaluation) -> pd.DataFrame:
    """Average NDCG over queries. The interval of a single query is its own, where the table has one."""
    table, judged = found.table, _mean_judged(found)
    means = found.means(table, ["method", "k"], ["ndcg", "random"]).reset_index()
    parts = []
    for row in means.to_dict("records"):
        mean = compare_ndcg(found.runs[row["method"]], None, row["k"])
        share = judged.get((row["method"], row["k"]), 0.0)
        parts.append(asdict(mean) | {str(name): value for name, value in row.items()} | {"judged": share})
    curves = with_group_counts(stack(parts, _CURVES), parts)
    if table["query"].nunique() == 1 and "low" in table:
        return curves.assign(low=table["low"].to_numpy(), high=table["high"].to_numpy())
    return curves


def _mean_judged(found: Evaluation) -> pd.Series:
    """Return the judged share of the top k by method and k, over the queries that the method ranks."""
    skipped = [(gap.query, gap.method) for gap in found.gaps if gap.reason == NOT_RANKED]
    ranked = found.table[~found.table.set_index(["query", "method"]).index.isin(skipped)]
    return ranked.groupby(["method", "k"])["judged"].mean()


def compare(
    found: Evaluation,
    ks: Sequence[int],
    *,
    baseline: str | None,
    pool_from: Collection[str] | None,
    objection: str = "",
    alpha_spent: float = 1.0,
) -> pd.DataFrame:
    """Test pairs of methods by `compare_ndcg`, with one correction over all pairs and depths.

    A method that filled the pool has all its best items judged, while another's may count as irrelevant
    only because nobody saw them. So there is a verdict only where both top k were judged in every query,
    or neither method is in ``pool_from``. None stands for a pool of unknown origin. An ``objection``
    withholds every verdict, and is the note that says why. ``alpha_spent`` is as for `judge`.
    """
    judged = _mean_judged(found)
    parts = []
    for method, other in method_pairs(found.runs, baseline):
        neutral = pool_from is not None and method not in pool_from and other not in pool_from
        for k in ks:
            mean = compare_ndcg(found.runs[method], found.runs[other], k)
            shares = [judged.get((name, k), 1.0) for name in (method, other)]
            note = objection
            if mean.sample_size < 2:
                note = f"A comparison needs at least two {'groups' if mean.groups else 'queries'}."
            elif not neutral and min(shares) < 1:
                note = (
                    f"{shares[0]:.1%} of the top {k} of {method} and {shares[1]:.1%} "
                    f"of that of {other} were judged, and the pool may favour one of them."
                )
            names = {"method": method, "baseline": other, "k": k, "note": note}
            parts.append(
                asdict(mean) | mean.repeated_interval(alpha_spent) | names | {"difference": mean.effect}
            )
    table = stack(parts, _COMPARISONS)
    notes = table.pop("note")
    withheld = notes.mask(notes != "", NO_VERDICT).tolist()
    verdicts = judge(table["p"], table["difference"], withheld=withheld, alpha_spent=alpha_spent)
    return with_group_counts(table.assign(**verdicts, note=notes), parts)
