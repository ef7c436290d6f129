"""What a method retrieved for each query, and means and tests over the queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.swap.corpus import Rows
from evalkit.swap.protocol import CUTOFF, Round
from evalkit_analysis.ndcg import ndcg, top_ranks
from evalkit_analysis.pooled.truth import significance
from evalkit_analysis.pooled.truth.significance import ScoredRun, compare_ndcg
from evalkit_analysis.statistics.verdicts import judge

KS = tuple(range(1, CUTOFF + 1))
TESTED_KS = (5, 10, 20, 30)
BOTH = "both"

_Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Outcome:
    """One method's results. Arrays are (queries, 30), a column a rank.

    Attributes
    ----------
    run
        Its NDCG, with images coded by their rows in the corpus.
    top
        The retrieved images' rows in the corpus; −1 past the last candidate.
    score, found
        Their scores and their gains.
    """

    run: ScoredRun
    top: Rows
    score: _Doubles
    found: _Doubles


def outcome_of(one: Round, scores: _Doubles) -> Outcome:
    """Measure a round's (queries, candidates) scores."""
    ranks = top_ranks(scores, CUTOFF)
    run = ScoredRun(
        ks=KS,
        ndcg=ndcg(one.gain, scores, KS),
        replicates=np.empty((0, len(scores), len(KS))),  # the text truth has no workers
        targets=one.query_rows,
        top=replace(ranks, column=one.candidate_rows[ranks.column]),
        gain=one.gain[ranks.row, ranks.column],
    )
    order = np.argsort(-scores, axis=1, kind="stable")[:, : min(CUTOFF, one.size)]
    rest = (0, 0), (0, CUTOFF - order.shape[1])
    score, found = (np.pad(np.take_along_axis(table, order, 1), rest) for table in (scores, one.gain))
    return Outcome(run, np.pad(one.candidate_rows[order], rest, constant_values=-1), score, found)


def joined(parts: Sequence[Outcome]) -> Outcome:
    """Put several rounds' queries together."""
    return Outcome(
        run=significance.joined([part.run for part in parts]),
        top=np.concatenate([part.top for part in parts]),
        score=np.concatenate([part.score for part in parts]),
        found=np.concatenate([part.found for part in parts]),
    )


def _by_direction(directions: NDArray[np.str_]) -> dict[str, Rows]:
    each = {name: np.flatnonzero(directions == name) for name in dict.fromkeys(directions.tolist())}
    return {BOTH: np.arange(len(directions)), **each} if len(each) > 1 else each


def curves(outcomes: Mapping[str, Outcome], random: _Doubles, directions: NDArray[np.str_]) -> pd.DataFrame:
    """Fig. 4: mean NDCG@k by ``direction``, ``method`` and ``k``, with a random order's as ``random``."""
    rows = []
    for direction, queries in _by_direction(directions).items():
        chance = random[queries].mean(axis=0)
        for name, outcome in outcomes.items():
            run = outcome.run.of_queries(queries)
            for k in KS:
                mean = compare_ndcg(run, None, k)
                rows.append(
                    (direction, name, k, mean.effect, mean.low, mean.high, chance[k - 1], mean.queries)
                )
    return pd.DataFrame(
        rows, columns=["direction", "method", "k", "ndcg", "low", "high", "random", "queries"]
    )


def comparisons(outcomes: Mapping[str, Outcome], directions: NDArray[np.str_]) -> pd.DataFrame:
    """Test each method against each earlier one. A direction's tests are corrected together."""
    tables = []
    for direction, queries in _by_direction(directions).items():
        runs = {name: outcome.run.of_queries(queries) for name, outcome in outcomes.items()}
        rows = []
        for baseline, name in combinations(outcomes, 2):
            for k in TESTED_KS:
                lead = compare_ndcg(runs[name], runs[baseline], k)
                rows.append(
                    (direction, name, baseline, k, lead.queries, lead.effect, lead.low, lead.high, lead.p)
                )
        columns = ["direction", "method", "baseline", "k", "queries", "difference", "low", "high", "p"]
        table = pd.DataFrame(rows, columns=columns)
        tables.append(table.assign(**judge(table["p"], table["difference"])))
    return pd.concat(tables, ignore_index=True)
