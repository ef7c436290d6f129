"""What the exclusions changed: the results beside those with the excluded votes put back."""

from dataclasses import dataclass, replace

import pandas as pd

from evalkit_analysis.evidence import Evidence

_KEYS = ["criterion", "hypothesis", "method", "baseline"]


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
    moved: float | None = None

    @property
    def tests(self) -> int:
        """How many rows have a verdict."""
        return int((self.table["verdict"] != "").sum())

    @property
    def changed(self) -> int:
        """How many verdicts the excluded votes would change."""
        return int((self.table["verdict"] != self.table["verdict_with_excluded"]).sum())


def with_excluded(evidence: Evidence) -> Evidence:
    """Put the excluded votes back. The study's size against its plan stays as it is."""
    assert evidence.excluded is not None
    votes = pd.concat([evidence.votes, evidence.excluded.assign(hit="")], ignore_index=True)
    return replace(evidence, votes=votes)


def side_by_side(analysed: pd.DataFrame, with_excluded: pd.DataFrame) -> pd.DataFrame:
    """Make `Exclusions.table` of the overall results without and with the excluded votes."""
    keys = [name for name in _KEYS if name in analysed]
    columns = [*keys, "effect", "verdict", "p_adjusted"]
    return analysed[columns].merge(with_excluded[columns], on=keys, suffixes=("", "_with_excluded"))
