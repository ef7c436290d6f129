"""From votes and rankings to the tables of H2 to H4 and one verdict across queries for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.across import with_group_counts
from evalkit_analysis.pooled.inference.measure import Measured, measure
from evalkit_analysis.pooled.inference.pickers import Pickers
from evalkit_analysis.pooled.inference.rings import ring_tops, tops_within
from evalkit_analysis.pooled.inference.shared_pool import TILT_NOTE
from evalkit_analysis.pooled.inference.tables import TABLE_OF, family_table, no_effect, table, verdict_words
from evalkit_analysis.rounds import one_round
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.looks import pooled_alpha_spent
from evalkit_analysis.statistics.verdicts import (
    ADD_QUERIES,
    NO_VERDICT,
    NO_VOTES,
    NOT_SIGNIFICANT,
    ONE_STAR,
    TOO_FEW_QUERIES,
    judge,
)


@dataclass(frozen=True)
class PooledTests:
    """The tests of H2 to H4 and of retrieval. The public `Inference` describes the tables."""

    agreement: pd.DataFrame = field(default_factory=partial(table, "agreement"))
    rings: pd.DataFrame = field(default_factory=partial(table, "rings"))
    retrieval: pd.DataFrame = field(default_factory=partial(table, "retrieval"))
    contrasts: pd.DataFrame = field(default_factory=partial(table, "contrasts"))
    across: pd.DataFrame = field(default_factory=partial(table, "across"))
    overall: pd.DataFrame = field(default_factory=partial(table, "overall"))
    draws: tuple[int, int] = (0, 0)
    pickers: Pickers = field(default_factory=Pickers)
    smallest_pool: int = 0

    def overall_of(self, hypothesis: str) -> pd.DataFrame:
        """Return one hypothesis's rows of ``overall``."""
        return self.overall[self.overall["hypothesis"] == hypothesis]

    def by_study_ring(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give a smaller pool's last row the ``top`` of the study's next ring, so that queries line up."""
        tops = np.unique(self.across["top"])
        return rows.assign(top=tops[np.searchsorted(tops, rows["top"])])


def run_tests(
    evidence: Evidence, settings: AnalysisSettings, *, progress: Progress = silent, each_query: bool = True
) -> PooledTests:
    """Test the rankings against the votes of the first round, as the public `infer` describes."""
    if evidence.rankings is None or evidence.rankings.empty:
        return PooledTests()
    rankings, evidence = evidence.rankings, one_round(evidence, 1)
    measured = measure(evidence, rankings, settings, progress=progress)
    tables, draws, alpha_spent = {}, [], alpha_spent_on(evidence)
    # A test across queries that has only one query takes that query's own p-value.
    voted_queries = [sum(query.voted[-1] for query in queries) for queries in measured.effects.values()]
    draw = each_query or 1 in voted_queries
    for hypothesis, family in measured.families.items():
        tables[TABLE_OF[hypothesis]], drawn = family_table(
            hypothesis, family, progress, alpha_spent=alpha_spent, draw=draw
        )
        draws += drawn.tolist()
    largest_pool = max(measured.pool_sizes, default=1)
    tops = [int(top) for top in tops_within(ring_tops(settings), largest_pool)]
    across = list(_across_rows(measured, tables, tops))
    return PooledTests(
        **tables,
        across=with_group_counts(table("across", across), across),
        overall=_overall([row for row in across if row["top"] == tops[-1]], alpha_spent),
        draws=(min(draws, default=0), max(draws, default=0)),
        pickers=measured.pickers,
        smallest_pool=min(measured.pool_sizes, default=tops[-1]),
    )


def alpha_spent_on(evidence: Evidence) -> float:
    """Return the part of the level that this look at a pooled study gets."""
    workers = set(evidence.votes["worker"].unique()) if "worker" in evidence.votes else set()
    return pooled_alpha_spent(evidence.relative_size, one_worker=len(workers - {""}) == 1)


def _across_rows(
    measured: Measured, tables: Mapping[str, pd.DataFrame], tops: Sequence[int]
) -> Iterator[dict[str, Any]]:
    """Yield the test across queries for each hypothesis, method or pair, and ring."""
    for key in sorted(measured.effects, key=lambda key: (list(TABLE_OF).index(key[0]), key)):
        hypothesis, method, baseline = key
        rows = tables[TABLE_OF[hypothesis]]
        rows = rows[(rows["method"] == method) & (rows.get("baseline", baseline) == baseline)]
        place = rows.groupby("query").cumcount().to_numpy()  # each row's ring, from 0
        last = np.roll(place, -1) == 0  # whether it is its query's last
        for ring, top in enumerate([0] if hypothesis == "agreement" else tops):
            row = {"hypothesis": hypothesis, "method": method, "baseline": baseline, "top": top}
            mean = measured.mean(key, ring)
            row |= asdict(mean) | {"mean": mean}
            # A pool that is smaller than the ring takes part whole, through its last row.
            yield row | _from_queries(rows[(place == ring) | (last & (place < ring))], row)


def _from_queries(rows: pd.DataFrame, mean: Mapping[str, Any]) -> dict[str, Any]:
    """Add to a mean over queries what the queries' own rows say. One query stands for itself."""
    if "verdict" not in rows:
        only = rows[rows["share"] == mean["effect"]]
        return dict(only[["low", "high"]].iloc[0]) if mean["queries"] == 1 else {}
    verdicts = rows["verdict"].to_numpy()
    favour, against = verdict_words(mean["hypothesis"])
    found = {
        "queries_for": (verdicts == favour).sum(),
        "queries_against": (verdicts == against).sum(),
        "withheld": "" if mean["queries"] else NO_VOTES,
        "note": "",
    }
    if mean["queries"] == 1:
        only = rows[verdicts != NO_VOTES].iloc[0]
        found |= {"low": only["tested_low"], "high": only["tested_high"], "p": only["p"]}
        found["note"] = "With one query, this says nothing about other queries."
    if NO_VERDICT in verdicts:
        found |= {"withheld": NO_VERDICT, "note": rows["note"][verdicts == NO_VERDICT].iloc[0]}
    return found


def _overall(rows: Sequence[dict[str, Any]], alpha_spent: float) -> pd.DataFrame:
    """Give the means at the widest ring their verdicts, with a family for each hypothesis."""
    for hypothesis in {row["hypothesis"] for row in rows}:
        family = [row for row in rows if row["hypothesis"] == hypothesis]
        p, effect, withheld = (np.array([row[key] for row in family]) for key in ("p", "effect", "withheld"))
        # One query's p comes from its own row, which allows for repeated looks already.
        spent = [alpha_spent if row["queries"] > 1 else 1 for row in family]
        lead = effect - no_effect(hypothesis)
        judged = judge(p, lead, verdict_words(hypothesis), withheld, alpha_spent=spent)
        for at, row in enumerate(family):
            row |= {key: column[at] for key, column in judged.items()}
            if row["queries"] > 1:
                row["note"] = _overall_note(row)
                row |= row["mean"].repeated_interval(alpha_spent)
    return with_group_counts(table("overall", rows), rows)


def _overall_note(row: Mapping[str, Any]) -> str:
    """Say why several queries got no verdict, where the figures do not show it."""
    mean = row["mean"]
    beyond_chance = not mean.low <= no_effect(row["hypothesis"]) <= mean.high
    if beyond_chance and mean.p > ONE_STAR and not row["withheld"]:  # only a guard sets the two at odds
        return TILT_NOTE
    if row["verdict"] == NOT_SIGNIFICANT and mean.sample_size < TOO_FEW_QUERIES:
        return ADD_QUERIES
    return str(row["note"])
