"""The whole analysis: evidence and settings in, tables out. Nothing here is worded."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.canonical import canonical
from evalkit_analysis.diagnostics.audit import Audit, audit
from evalkit_analysis.diagnostics.coverage import refuse_unrelated, shortfalls, voted_items
from evalkit_analysis.diagnostics.exclusions import Exclusions, compare_exclusions
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.forced_choice import forced_choice
from evalkit_analysis.head_to_head.leaderboard import Leaderboard, rank_methods
from evalkit_analysis.pooled.inference.run import Inference, infer
from evalkit_analysis.pooled.truth.run import Truth, establish
from evalkit_analysis.rounds import one_round
from evalkit_analysis.settings import AnalysisSettings

_ALWAYS = ("agreement", "rings", "contrasts", "retrieval", "preference", "ground_truth", "ndcg")


@dataclass(frozen=True)
class Findings:
    """What an analysis found. ``evidence`` is pseudonymous."""

    evidence: Evidence = field(repr=False)
    settings: AnalysisSettings
    inference: Inference = field(repr=False)
    truth: Truth = field(repr=False)
    exclusions: Exclusions | None = field(repr=False)
    board: Leaderboard | None = field(repr=False)

    @cached_property
    def audit(self) -> Audit:
        """The checks of the votes themselves."""
        return audit(self.evidence)

    @cached_property
    def forced_choice(self) -> pd.DataFrame:
        """The 2AFC score of each metric that came with loose votes."""
        return forced_choice(self.evidence)

    @property
    def study(self) -> StudyFacts:
        """The study's facts, which are blank for votes from elsewhere."""
        return self.evidence.study or StudyFacts(name="", task="")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by the name of their CSV file. Apart from the seven main ones, none is empty."""
        found = {
            name: table
            for part in filter(None, (self.inference, self.board, self.truth, self.audit))
            for name, table in vars(part).items()
            if isinstance(table, pd.DataFrame) and (len(table) or name in _ALWAYS)
        }
        if len(self.forced_choice):
            found["forced_choice"] = self.forced_choice
        if self.study.adaptive:
            found |= {name: found[name].assign(share_comparable=False) for name in ("agreement", "rings")}
        if self.exclusions and len(self.exclusions.table):
            found["exclusions"] = self.exclusions.table
        return found

    @property
    def agreement(self) -> pd.DataFrame:
        """The agreement table without the queries that a method does not rank, where every pair ties."""
        table, rankings = self.inference.agreement, self.evidence.rankings
        if rankings is None or table.empty:
            return table
        return table[table["votes"] > 0].merge(rankings[["query", "method"]].drop_duplicates())

    @cached_property
    def shortfalls(self) -> pd.DataFrame:
        """The methods that leave much of what was voted on unranked."""
        if self.evidence.rankings is None or self.evidence.compares == "methods":
            return pd.DataFrame(columns=["method", "items", "unranked"])
        return shortfalls(self.evidence.rankings, voted_items(one_round(self.evidence, 1).votes))

    @property
    def changed_settings(self) -> dict[str, tuple[Any, Any]]:
        """The analysis settings that differ from those at launch, each as it was and as it is."""
        now = self.settings.model_dump(mode="json")
        then = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in self.study.launch_settings.items()
        }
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


def unused_inputs(evidence: Evidence) -> dict[str, str]:
    """Say why each setting or table that this evidence has no use for would be ignored, by name."""
    rings = ("rings", "ring_rule")
    if evidence.study and evidence.compares == "methods":
        truth = ("cutoff", "svm_c", "resamples", "features")
        return dict.fromkeys((*rings, *truth), "this study compares methods, and ranks no items")
    if evidence.compares == "methods":
        return dict.fromkeys(rings, "these votes compare methods, and not ranked items")
    unused = {"scale": "these votes rank items, and give no leaderboard of methods"}
    if evidence.rankings is None:
        unused |= dict.fromkeys((*rings, "baseline"), "there are no rankings to test")
    return unused


def find(evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent) -> Findings:
    """Run the tests, establish the ground truth and audit the votes. No file is read or written."""
    evidence = canonical(evidence)
    if evidence.compares == "items" and evidence.rankings is not None and not evidence.study:
        refuse_unrelated(evidence.rankings, voted_items(evidence.votes), other="the votes")
    with threadpool_limits(1):  # more threads only wait for each other on matrices this small
        inference = infer(evidence, settings, progress=progress)
        truth = establish(evidence, settings, progress=progress)
        exclusions = compare_exclusions(evidence, settings, inference, truth, progress)
    board = None
    if len(inference.preference):
        board = rank_methods(evidence.contests, settings.scale, one_crowd=not evidence.rounds)
    return Findings(evidence, settings, inference, truth, exclusions, board)
