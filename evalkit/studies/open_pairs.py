"""Choose the pairs of methods that a head-to-head follow-up asks about."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.preference import preference_table
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.verdicts import NOT_SIGNIFICANT

Pair = tuple[str, str]


class OpenPairs:
    """What the earlier rounds' ``evidence`` leaves open among some ``methods``, or of ``ours`` alone.

    A follow-up asks the pairs that never met. If it brings no new method, it asks the undecided ones too.
    """

    def __init__(self, evidence: Evidence, methods: Sequence[str], ours: str | None) -> None:
        self._evidence, self._methods, self._ours = evidence, methods, ours
        self._contests = contests_of(evidence)
        self._candidates = [pair for pair in combinations(methods, 2) if ours in (None, *pair)]

    @property
    def asked(self) -> tuple[Pair, ...]:
        names, pairs = self._contests.methods, self._contests.pairs
        met = set(map(frozenset, zip(names[pairs.first], names[pairs.second], strict=True)))
        return tuple(
            pair for pair in self._candidates if frozenset(pair) not in met or pair in self.undecided
        )

    @cached_property
    def undecided(self) -> tuple[Pair, ...]:
        assert self._evidence.study and self._evidence.rankings is not None
        if not set(self._methods) <= set(self._evidence.rankings["method"].unique()):
            return ()
        evidence = replace(self._evidence, study=replace(self._evidence.study, ours=self._ours or ""))
        rows = preference_table(evidence, self._contests, AnalysisSettings())
        rows = rows[(rows["verdict"] == NOT_SIGNIFICANT) & (rows["votes"] > 0)]
        found = set(map(frozenset, zip(rows["method"], rows["baseline"], strict=True)))
        return tuple(pair for pair in self._candidates if frozenset(pair) in found)
