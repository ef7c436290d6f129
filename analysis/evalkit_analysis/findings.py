"""What both analyses find out about the votes. Nothing here is worded."""

from functools import cached_property
from typing import Any

import pandas as pd

from evalkit_analysis.canonical import canonical
from evalkit_analysis.diagnostics.audit import Audit, audit
from evalkit_analysis.diagnostics.exclusions import Exclusions
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.forced_choice import forced_choice
from evalkit_analysis.metric_values import lower_metrics
from evalkit_analysis.settings import AnalysisSettings


class Findings:
    """What does not depend on whether the votes compare items or methods. ``evidence`` is pseudonymous."""

    evidence: Evidence
    settings: AnalysisSettings
    exclusions: Exclusions | None = None

    def __init__(self, evidence: Evidence, settings: AnalysisSettings) -> None:
        self.evidence = canonical(evidence)
        self.settings = settings
        self._lower_metrics = lower_metrics(self.evidence.metrics, settings.lower_is_better)

    @cached_property
    def audit(self) -> Audit:
        """The checks of the votes themselves."""
        return audit(self.evidence)

    @cached_property
    def forced_choice(self) -> pd.DataFrame:
        """The 2AFC score of the rankings and features that a user brought to the votes."""
        return forced_choice(self.evidence)

    @property
    def study(self) -> StudyFacts:
        """The study's facts, which are blank for votes from elsewhere."""
        return self.evidence.study or StudyFacts(name="", task="")

    @property
    def changed_settings(self) -> dict[str, tuple[Any, Any]]:
        """The analysis settings that differ from those at launch, each as it was and as it is."""
        now = self.settings.model_dump(mode="json", exclude={"names", "lower_is_better"})
        then = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in self.study.launch_settings.items()
        }
        if self.evidence.study and self.settings.ours:
            then["ours"] = self.study.ours or None
        return {name: (then[name], now[name]) for name in now if then.get(name, now[name]) != now[name]}

    @cached_property
    def votes(self) -> int:
        """How many votes people cast."""
        return len(self.evidence.human_votes)

    @cached_property
    def workers(self) -> int:
        """How many workers are known apart."""
        votes = self.evidence.votes
        return len(set(votes["worker"].unique()) - {""}) if "worker" in votes else 0

    @cached_property
    def queries(self) -> int:
        """How many queries have votes."""
        return int(self.evidence.votes["query"].nunique())

    @property
    def groups(self) -> int:
        """How many groups those queries form: the size of the sample that verdicts across queries rest on."""
        return self.evidence.groups.count
