"""Which pairs of methods need no more votes."""

from itertools import compress

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.preference import preference_test
from evalkit_analysis.statistics.verdicts import COMPARED

_FEWEST_VOTERS = 5
"""A pair rests on at least so many before it stops. One person's verdict holds for that person alone."""


def decided_pairs(
    votes: pd.DataFrame, *, planned_hits: int, baseline: str | None = None
) -> set[frozenset[str]]:
    """Return the pairs of methods that the analysis of these votes gives a verdict. Ask as often as you like.

    ``votes`` has the columns of `Evidence.votes`, ``hit`` included. ``planned_hits`` is as in `StudyFacts`.
    """
    evidence = Evidence(votes, study=StudyFacts("", "", planned_hits=planned_hits), compares="methods")
    if votes.empty:
        return set()
    contests = contests_of(votes)
    if baseline is not None and baseline not in contests.methods:
        return set()
    found = preference_test(contests, baseline=baseline, size=evidence.relative_size)
    decided = np.isin(found["verdict"], COMPARED) & (found["workers"] >= _FEWEST_VOTERS)
    return set(map(frozenset, compress(zip(found["method"], found["baseline"], strict=True), decided)))
