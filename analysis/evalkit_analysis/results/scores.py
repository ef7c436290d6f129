"""What users get back from `score`."""

from dataclasses import dataclass, field

import pandas as pd

from evalkit_analysis.pooled.truth.scoring import Scores
from evalkit_analysis.report.pooled.ndcg_sentences import (
    ndcg_statements,
    two_candidate_sentences,
    unjudged_sentences,
)
from evalkit_analysis.report.pooled.notes import score_notes, shortfall_sentences
from evalkit_analysis.report.tables import ReportTable, means_table


@dataclass(frozen=True)
class ScoreResults(Scores):
    """Methods judged against an earlier ground truth, and the conclusions."""

    shortfalls: pd.DataFrame = field(repr=False)
    ranking_notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def means(self) -> ReportTable:
        """Each method's mean NDCG, as a report shows it."""
        return means_table(self.curves)

    @property
    def conclusions(self) -> tuple[str, ...]:
        """What each method scores, and which differences hold."""
        return (
            *map(str, ndcg_statements(self)),
            *two_candidate_sentences(self),
            *shortfall_sentences(self.shortfalls, "judged"),
            *unjudged_sentences(self),
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know in order to read the conclusions rightly."""
        return (*self.ranking_notes, *score_notes(self))
