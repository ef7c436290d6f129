"""The NDCG results at the depth that the conclusions speak of, for a report and for `score` alike."""

import pandas as pd

from evalkit_analysis.pooled.truth.run import Truth
from evalkit_analysis.pooled.truth.scoring import Scores


def headline_pairs(found: Truth | Scores) -> pd.DataFrame:
    """Return the comparisons at that depth."""
    return found.comparisons[found.comparisons["k"] == found.k]


def best_first(found: Truth | Scores) -> pd.DataFrame:
    """Return each method's mean NDCG at that depth, against the human truth."""
    rows = found.curves[found.curves["k"] == found.k]
    if "truth" in rows:
        rows = rows[rows["truth"] == "human"]
    return rows.sort_values("ndcg", ascending=False, kind="stable")
