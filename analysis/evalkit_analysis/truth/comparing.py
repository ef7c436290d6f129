"""From NDCG by query to means over queries, paired comparisons of methods, and sentences."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from evalkit_analysis.inference.verdicts import COMPARED, NO_VERDICT, judge, method_pairs
from evalkit_analysis.truth.leaders import Leaders
from evalkit_analysis.truth.tables import stack

KS = (5, 10, 20, 30)
"""The depths at which methods are compared."""
HEADLINE = 10


def mean_curves(ndcg: pd.DataFrame, leaders: Leaders) -> pd.DataFrame:
    """Average an NDCG table over queries. The interval of a single query is its own, where it has one."""
    parts = []
    means = {name: ndcg[name].to_numpy() for name in ("ndcg", "judged", "random")}
    queries = pd.Index(ndcg["query"])
    found: Any = ndcg.groupby(["method", "k"]).indices
    for (method, k), rows in sorted(found.items()):
        part = {name: values[rows].mean() for name, values in means.items()}
        mean = leaders.mean(k, queries[rows], method, means["ndcg"][rows])
        alone = len(rows) == 1 and "low" in ndcg
        low, high = (ndcg[end].iloc[rows[0]] for end in ("low", "high")) if alone else (mean.low, mean.high)
        parts.append(part | {"method": method, "k": k, "low": low, "high": high, "queries": len(rows)})
    return stack(parts, "method k ndcg low high judged random queries")


def compare(
    ndcg: pd.DataFrame,
    leaders: Leaders,
    methods: Collection[str],
    ks: Sequence[int],
    *,
    baseline: str | None,
    pool_from: Collection[str] | None,
) -> pd.DataFrame:
    """Test pairs of methods on the queries that both rank, allowing for the images that queries share.

    A method that filled the pool has all its best items judged, while another's may count as irrelevant
    only because nobody saw them. So there is a verdict only where both top k were judged in every query,
    or neither method is in ``pool_from``. None stands for a pool of unknown origin.
    """
    by_query = ndcg[ndcg["k"].isin(ks)].set_index("query")
    rows: Any = dict(iter(by_query.groupby(["method", "k"])))
    parts = []
    for method, other in method_pairs(methods, baseline):
        neutral = pool_from is not None and method not in pool_from and other not in pool_from
        for k in ks:
            one, two = (rows.get((name, k), by_query.iloc[:0]) for name in (method, other))
            one, two = one.align(two, join="inner", axis=0)
            note = ""
            if len(one) < 2:
                note = "A comparison needs at least two queries that both methods rank."
            elif not neutral and min(one["judged"].min(), two["judged"].min()) < 1:
                note = (
                    f"{one['judged'].mean():.1%} of the top {k} of {method} and {two['judged'].mean():.1%} "
                    f"of that of {other} were judged, and the pool may favour one of them."
                )
            ndcgs = {method: one["ndcg"].to_numpy(float), other: two["ndcg"].to_numpy(float)}
            mean = leaders.difference(k, one.index, ndcgs)
            names = {"method": method, "baseline": other, "k": k, "note": note}
            parts.append(asdict(mean) | names | {"difference": mean.effect})
    table = stack(parts, "method baseline k queries difference low high p note")
    notes = table.pop("note")
    withheld = notes.mask(notes != "", NO_VERDICT).tolist()
    return table.assign(**judge(table["p"], table["difference"], withheld=withheld), note=notes)


def sentences(curves: pd.DataFrame, comparisons: pd.DataFrame, k: int, measure: str) -> list[str]:
    """Say what each method scores at ``k``, best first, and which differences hold."""
    said = []
    for row in (
        curves[curves["k"] == k].sort_values("ndcg", ascending=False, kind="stable").to_dict("records")
    ):
        over = "one query" if row["queries"] == 1 else f"{row['queries']:,} queries"
        said.append(
            f"{row['method']} scores {measure}@{k} {row['ndcg']:.3f} over {over} (95% interval "
            f"{row['low']:.3f} to {row['high']:.3f}), with {row['judged']:.1%} of its top {k} judged; "
            f"a random order scores {row['random']:.3f}."
        )
    for row in comparisons[comparisons["k"] == k].to_dict("records"):
        both = f"{row['method']} and {row['baseline']}"
        figures = (
            f"by {measure}@{k} (difference {row['difference']:+.3f}, 95% interval {row['low']:+.3f} to "
            f"{row['high']:+.3f}, adjusted p = {row['p_adjusted']:.2g})."
        )
        if row["verdict"] in COMPARED:
            said.append(f"{row['method']} is {row['verdict']} than {row['baseline']} {figures}")
        elif row["verdict"] == NO_VERDICT:
            said.append(f"No winner is named between {both} by {measure}@{k}. {row['note']}")
        else:
            said.append(f"{both} do not differ significantly {figures}")
    return said
