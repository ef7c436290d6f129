"""The parts of the lower layers that are of use on their own, such as in a notebook."""

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.results import establish, infer
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.fit import bradley_terry, ranking_svm
from evalkit_hits.adaptive import choose_pairs, expected_ndcg

__all__ = [
    "AnalysisSettings",
    "Evidence",
    "bradley_terry",
    "choose_pairs",
    "establish",
    "expected_ndcg",
    "infer",
    "ranking_svm",
    "score_rankings",
]
