"""What users get back. The analysis is chosen here: `pooled` for items, `head_to_head` for methods."""

from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.preference import ours_of
from evalkit_analysis.pooled.truth.run import Truth
from evalkit_analysis.results.common import Inference, Results
from evalkit_analysis.results.head_to_head import HeadToHeadResults
from evalkit_analysis.results.pooled import PooledResults
from evalkit_analysis.settings import AnalysisSettings


def _analysis(evidence: Evidence) -> type[PooledResults | HeadToHeadResults]:
    return HeadToHeadResults if evidence.compares == "methods" else PooledResults


def evaluate(evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent) -> Results:
    """Analyse the evidence. No file is read or written."""
    return _analysis(evidence)(evidence, settings, progress)


def unused_inputs(evidence: Evidence, settings: AnalysisSettings) -> dict[str, str]:
    """Say why each setting or table that this evidence has no use for would be ignored, by name."""
    overruled = {"baseline": "ours is set against every other method"} if ours_of(evidence, settings) else {}
    return overruled | _analysis(evidence)._unused_inputs(evidence)


def infer(
    evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent, each_query: bool = True
) -> Inference:
    """Test whether people agree with each method, and with which one more.

    ``p_paper`` is the test of Scheirer et al. (2012, section 5), which takes votes as independent. ``p`` is
    two-sided and allows for repeated images and workers; verdicts rest on it, after Benjamini–Hochberg
    within each hypothesis. Votes on methods give H1, votes with rankings give the rest, and votes with
    neither give empty tables.

    A follow-up's votes all involve a new item, and seek out its equals, which would tilt every ring's share.
    So rings are tested on the first round alone.

    Without ``each_query``, single queries are tested only if an overall verdict rests on one of them.
    """
    return _analysis(evidence)._infer(evidence, settings, progress, each_query)


def establish(evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent) -> Truth:
    """Rank each query's items from its votes, and score every method against that ranking.

    Where methods meet head to head, the tables are empty, except that loose votes on a few queries still
    rank the methods within each.
    """
    return _analysis(evidence)._establish(evidence, settings, progress)
