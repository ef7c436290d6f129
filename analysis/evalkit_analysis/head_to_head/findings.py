"""The head-to-head analysis from end to end: each pair's verdict, and the leaderboard."""

import pandas as pd

from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.diagnostics.exclusions import Exclusions, side_by_side, with_excluded
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.findings import Findings
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.leaderboard import rank_methods
from evalkit_analysis.head_to_head.preference import preference_table
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.verdicts import NO_VOTES


class HeadToHeadFindings(Findings):
    """What votes between methods say of the methods."""

    def __init__(self, evidence: Evidence, settings: AnalysisSettings, progress: Progress = silent) -> None:
        super().__init__(evidence, settings)
        evidence = self.evidence
        self.contests = contests = contests_of(evidence.votes)
        if contests.methods.empty:
            raise EvalkitError("No vote sets two different methods side by side. Check left and right.")
        progress("Ranking the methods", 0, 1)
        self.preference = preference_table(evidence, contests, settings.baseline)
        self.board = rank_methods(contests, settings.scale, one_crowd=not evidence.rounds)
        progress("Ranking the methods", 1, 1)
        if evidence.excluded is not None:
            wider = with_excluded(evidence)
            again = preference_table(wider, contests_of(wider.votes), settings.baseline)
            table = side_by_side(*(as_hypothesis(rows) for rows in (self.preference, again)))
            self.exclusions = Exclusions(table, len(evidence.excluded))

    @property
    def pairs(self) -> pd.DataFrame:
        """The rows of the preference table whose methods met."""
        return self.preference[self.preference["verdict"] != NO_VOTES]


def as_hypothesis(preference: pd.DataFrame) -> pd.DataFrame:
    """Add the columns by which the files that both analyses write name a test and its effect."""
    return preference.assign(hypothesis="H1", effect=preference["share"])
