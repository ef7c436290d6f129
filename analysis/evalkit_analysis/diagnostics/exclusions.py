"""What the exclusions changed: the results beside those with the excluded votes put back."""

from dataclasses import dataclass, replace

import pandas as pd

from evalkit_analysis.base.progress import Progress
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.run import Inference, infer
from evalkit_analysis.pooled.truth.run import Truth, ranks_and_means
from evalkit_analysis.settings import AnalysisSettings

_KEYS = ["hypothesis", "method", "baseline"]


@dataclass(frozen=True)
class Exclusions:
    """Each overall ``effect``, ``verdict`` and ``p_adjusted`` beside its value ``…_with_excluded``.

    Attributes
    ----------
    votes
        How many votes were excluded.
    moved
        The mean places by which they move an item in the crowd's ranking, if there is one.
    """

    table: pd.DataFrame
    votes: int
    moved: float | None

    @property
    def tests(self) -> int:
        """How many rows have a verdict."""
        return int((self.table["verdict"] != "").sum())

    @property
    def changed(self) -> int:
        """How many verdicts the excluded votes would change."""
        return int((self.table["verdict"] != self.table["verdict_with_excluded"]).sum())


def _headlines(inference: Inference, ndcg: pd.Series, k: int) -> pd.DataFrame:
    means = ndcg.rename_axis("method").reset_index(name="effect")
    means = means.assign(hypothesis=f"NDCG@{k}", baseline="", verdict="", p_adjusted=1.0)
    columns = [*_KEYS, "effect", "verdict", "p_adjusted"]
    return pd.concat([inference.overall[columns], means[columns]], ignore_index=True)


def compare_exclusions(
    evidence: Evidence, settings: AnalysisSettings, inference: Inference, truth: Truth, progress: Progress
) -> Exclusions | None:
    """Put the excluded votes back, if there are any, and compare the overall results with these."""
    if evidence.excluded is None:
        return None

    def again(label: str, done: int, total: int) -> None:
        progress(f"{label}, with excluded votes", done, total)

    put_back = evidence.excluded.assign(hit="")  # which leaves the study's size against its plan as it is
    wider = replace(evidence, votes=pd.concat([evidence.votes, put_back], ignore_index=True))
    widest_ring = settings.model_copy(update={"rings": (max(settings.rings),)})
    wider_inference = infer(wider, widest_ring, progress=again, each_query=False)

    headline = truth.curves[(truth.curves["truth"] == "human") & (truth.curves["k"] == truth.k)]
    ndcg = wider_ndcg = headline.set_index("method")["ndcg"]
    moved = None
    if len(truth.ground_truth):
        wider_ranks, wider_ndcg = ranks_and_means(wider, settings)
        ranks = truth.ground_truth.merge(wider_ranks, on=["query", "item"])
        moved = float((ranks["rank_x"] - ranks["rank_y"]).abs().mean())
    before, after = _headlines(inference, ndcg, truth.k), _headlines(wider_inference, wider_ndcg, truth.k)
    return Exclusions(before.merge(after, on=_KEYS, suffixes=("", "_with_excluded")), len(put_back), moved)
