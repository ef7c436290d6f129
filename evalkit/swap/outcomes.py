"""What a method retrieved for each query, and means and tests over the queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from evalkit.swap.corpus import Rows
from evalkit.swap.protocol import CUTOFF, Round
from evalkit_analysis.inference.across import Mean, mean_over_queries
from evalkit_analysis.inference.verdicts import judge
from evalkit_analysis.ndcg import ndcg

KS = tuple(range(1, CUTOFF + 1))
TESTED_KS = (5, 10, 20, 30)
BOTH = "both"
_DISCOUNT = 1 / np.log2(np.array(KS) + 1)

_Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Outcome:
    """One method's results. Arrays are (queries, 30), a column a rank.

    Attributes
    ----------
    rows
        (queries,) the queries' own rows in the corpus.
    top
        The retrieved images' rows in the corpus; −1 past the last candidate.
    score, found, best
        Their scores, their gains, and the gains of a perfect order.
    """

    rows: Rows
    ndcg: _Doubles
    top: Rows
    score: _Doubles
    found: _Doubles
    best: _Doubles

    def influence(self, k: int, queries: Rows, images: int) -> sparse.csr_array:
        """Return how far each of the top ``k`` lifts its query's NDCG@k, against the others beside it."""
        top, found = self.top[queries, :k], self.found[queries, :k]
        discount = _DISCOUNT[:k] * (top >= 0)
        usual = np.average(found, axis=1, weights=discount, keepdims=True)
        lift = (found - usual) * discount / (self.best[queries, :k] @ _DISCOUNT[:k])[:, None]
        places = np.arange(len(queries)).repeat(k), np.maximum(top, 0).ravel()
        return sparse.csr_array((lift.ravel(), places), shape=(len(queries), images))


def outcome_of(one: Round, scores: _Doubles) -> Outcome:
    """Measure a round's (queries, candidates) scores."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, : min(CUTOFF, one.size)]
    rest = (0, 0), (0, CUTOFF - order.shape[1])
    score, found = (np.pad(np.take_along_axis(table, order, 1), rest) for table in (scores, one.gain))
    best = np.pad(-np.sort(-one.gain, axis=1)[:, : order.shape[1]], rest)
    top = np.pad(one.candidate_rows[order], rest, constant_values=-1)
    return Outcome(one.query_rows, ndcg(one.gain, scores, KS), top, score, found, best)


def joined(parts: Sequence[Outcome]) -> Outcome:
    """Put several rounds' queries together."""
    return Outcome(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(Outcome)))


def estimate(method: Outcome, baseline: Outcome | None, k: int, queries: Rows) -> Mean:
    """Return a method's mean NDCG@k, or its mean lead over a baseline, with a 95% interval and p-value.

    This is a (paired) t-test over queries, widened because queries are not independent: an image is one
    query and a candidate for many others, and its luck moves them all. So the variance is clustered by
    image. Each image's total is its own query's residual plus its lifts as a candidate; a lift also lies
    within some query's residual, and is counted once.
    """
    images = 1 + max(int(rows.max()) for rows in (method.rows, method.top, (baseline or method).top))
    values, lifts = method.ndcg[queries, k - 1], method.influence(k, queries, images)
    if baseline:
        values, lifts = values - baseline.ndcg[queries, k - 1], lifts - baseline.influence(k, queries, images)
    residuals, totals = values - values.mean(), lifts.sum(axis=0)
    totals[method.rows[queries]] += residuals
    shared = max(0, totals @ totals - lifts.data @ lifts.data - residuals @ residuals) / len(queries) ** 2
    return mean_over_queries(values, bounds=(-1 if baseline else 0, 1), shared=float(shared))


def _by_direction(directions: NDArray[np.str_]) -> dict[str, Rows]:
    each = {name: np.flatnonzero(directions == name) for name in dict.fromkeys(directions.tolist())}
    return {BOTH: np.arange(len(directions)), **each} if len(each) > 1 else each


def curves(outcomes: Mapping[str, Outcome], random: _Doubles, directions: NDArray[np.str_]) -> pd.DataFrame:
    """Fig. 4: mean NDCG@k by ``direction``, ``method`` and ``k``, with a random order's as ``random``."""
    rows = []
    for direction, queries in _by_direction(directions).items():
        chance = random[queries].mean(axis=0)
        for name, outcome in outcomes.items():
            for k in KS:
                mean = estimate(outcome, None, k, queries)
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
        rows = []
        for baseline, name in combinations(outcomes, 2):
            for k in TESTED_KS:
                lead = estimate(outcomes[name], outcomes[baseline], k, queries)
                rows.append(
                    (direction, name, baseline, k, lead.queries, lead.effect, lead.low, lead.high, lead.p)
                )
        columns = ["direction", "method", "baseline", "k", "queries", "difference", "low", "high", "p"]
        table = pd.DataFrame(rows, columns=columns)
        tables.append(table.assign(**judge(table["p"], table["difference"])))
    return pd.concat(tables, ignore_index=True)
