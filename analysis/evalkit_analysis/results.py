"""What users get back: the findings, together with the report's words for them."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import pandas as pd

from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.findings import Findings, find
from evalkit_analysis.pooled.truth.scoring import Scores
from evalkit_analysis.report.conclusions import all_statements
from evalkit_analysis.report.ndcg_sentences import (
    ndcg_statements,
    two_candidate_sentences,
    unjudged_sentences,
)
from evalkit_analysis.report.notes import all_notes, score_notes, shortfall_sentences
from evalkit_analysis.report.summary import Summary, summarise
from evalkit_analysis.report.tables import ReportTable, means_table
from evalkit_analysis.settings import AnalysisSettings


@dataclass(frozen=True)
class Results(Findings):
    """The tables of an analysis, and its conclusions. ``report`` is set once report.html is written."""

    report: Path | None = None

    @cached_property
    def summary(self) -> Summary:
        """The report's first screen: the answer, its caveats, and what to do next."""
        return summarise(self)

    @property
    def conclusions(self) -> tuple[str, ...]:
        """The answer, and then every result across queries."""
        statements = (self.summary.answer, *self.summary.also, *all_statements(self))
        return tuple(dict.fromkeys(map(str, statements)))

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know in order to read the conclusions rightly."""
        return tuple(note.text for note in all_notes(self))

    def __str__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()


@dataclass(frozen=True)
class ScoreResults(Scores):
    """Methods judged against an earlier ground truth, and the conclusions."""

    shortfalls: pd.DataFrame = field(repr=False)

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
        return tuple(score_notes(self))


def evaluate(evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent) -> Results:
    """Analyse the evidence. No file is read or written."""
    found = find(evidence, settings, progress=progress)
    return Results(*(getattr(found, part.name) for part in fields(found)))
