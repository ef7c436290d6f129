"""Which of two methods people prefer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.categories import UNKNOWN
from evalkit_analysis.base.tables import stack
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.head_to_head.contests import Contests, contests_of
from evalkit_analysis.head_to_head.paper_test import paired_t_test
from evalkit_analysis.rounds import one_round
from evalkit_analysis.statistics.looks import growth_to_settle, head_to_head_alpha_spent
from evalkit_analysis.statistics.proportions import Proportions, proportions
from evalkit_analysis.statistics.verdicts import (
    COMPARED,
    LEVEL,
    NO_VOTES,
    NOT_SIGNIFICANT,
    VERDICT_COLUMNS,
    judge,
    method_pairs,
)

COLUMNS = {
    **dict.fromkeys(("method", "baseline"), str),
    **dict.fromkeys(("queries", "workers"), int),
    **dict.fromkeys(("votes", "share", "low", "high", "t", "p_paper"), float),
    **VERDICT_COLUMNS,
    "note": str,
    "automatic": int,
    **dict.fromkeys(("p_one_look", "largest_lead"), float),
    **dict.fromkeys(("more_queries", "more_votes"), int),
    **dict.fromkeys(("these_low", "these_high", "these_p_adjusted"), float),
    "these_verdict": str,
}
"""The columns of the preference table, which `docs/leaderboard.md` explains."""

_NEVER_MET = "These two methods were never shown side by side."
_MET_ONCE = "These two methods met in one query, which says nothing about others."
_ONE_QUERY = "There is one query: p holds for it alone, and the paper's test is undefined."
_ONE_WORKER = "There is one worker: p holds for that person alone."
_SAME_LEAD = "Every query has the same lead, so t assumes that one vote differed."


def preference_table(evidence: Evidence, contests: Contests, baseline: str | None) -> pd.DataFrame:
    """Test the pairs of methods in ``contests``, which are the evidence's.

    Each round's pairs are tested against that round's plan, so that a follow-up changes no earlier verdict.
    """
    if not evidence.rounds:
        met = len(contests.methods) > 0
        return stack(
            [preference_test(contests, baseline=baseline, size=evidence.relative_size)] if met else [],
            COLUMNS,
        )
    method_pairs(contests.methods, baseline)  # refuses a baseline that no round has
    parts = []
    for number, facts in enumerate(evidence.rounds, 1):
        part = one_round(evidence, number)
        own = contests_of(part.votes)
        if baseline is None or baseline in own.methods:
            rows = preference_table(part, own, baseline)
            parts.append(rows[rows["method"].isin(facts.methods) | rows["baseline"].isin(facts.methods)])
    return pd.concat(parts, ignore_index=True)


def preference_test(contests: Contests, *, baseline: str | None, size: float | None) -> dict[str, Any]:
    """Return the columns of the preference table, with an entry for each pair of methods.

    Statistic: the method's share of its votes against the baseline, by Wilson's score test with queries,
    workers and images as crossed samples. The ``these_`` columns take the queries as fixed.

    Null: over queries and workers like these, the share is one half.

    ``size`` is the study's size as a multiple of its plan, which guards `p` against repeated looks.
    """
    compared = method_pairs(contests.methods, baseline)
    rows = _Rows(contests, compared)
    these, like_them = proportions(
        contests.pair, contests.won, contests.factors, size=len(contests.pairs.first)
    )
    queries, leads, squares = (rows.take(column) for column in _leads_by_query(contests))
    workers, automatic = rows.take(_workers(contests)), rows.take(contests.count(contests.automatic))
    votes = rows.take(contests.pairs.won + contests.pairs.lost) - automatic
    met_once = (queries == 1) & (contests.queries > 1)
    found = rows.judged(like_them, size, known=rows.met & ~met_once)
    fixed = rows.judged(these, size, known=rows.met)
    t, p_paper = paired_t_test(queries, np.where(rows.turned, -leads, leads), squares)

    # A pair that joins the decided ones needs this level to pass Benjamini and Hochberg's correction.
    level = LEVEL * min((np.isin(found["verdict"], COMPARED).sum() + 1) / max(rows.met.sum(), 1), 1)
    undecided = (found["verdict"] == NOT_SIGNIFICANT) & (votes > 0)
    more = np.where(undecided, growth_to_settle(found["p_one_look"], level, size) - 1, 0)
    return {
        **found,
        **{f"these_{name}": fixed[name] for name in ("low", "high", "p_adjusted", "verdict")},
        "method": [method for method, _ in compared],
        "baseline": [other for _, other in compared],
        "queries": queries,
        "workers": workers,
        "votes": votes,
        "automatic": automatic,
        "t": t,
        "p_paper": p_paper,
        "largest_lead": np.maximum(found["high"] - 0.5, 0.5 - found["low"]),
        "more_queries": np.ceil(more * queries * (contests.queries > 1)),
        "more_votes": np.ceil(more * votes),
        "note": np.select(
            [~rows.met, met_once, queries == 1, workers == 1, squares * queries == leads**2],
            np.array([_NEVER_MET, _MET_ONCE, _ONE_QUERY, _ONE_WORKER, _SAME_LEAD], object),
            "",
        ),
    }


class _Rows:
    """Where each (method, baseline) of the table stands among the pairs that met."""

    def __init__(self, contests: Contests, compared: list[tuple[str, str]]) -> None:
        pairs, code = contests.pairs, {name: at for at, name in enumerate(contests.methods)}
        method, baseline = np.array([(code[one], code[other]) for one, other in compared]).T
        places = np.full((pairs.size, pairs.size), UNKNOWN)
        places[pairs.first, pairs.second] = places[pairs.second, pairs.first] = np.arange(len(pairs.first))
        self._place = places[method, baseline]
        self.met: NDArray[np.bool_] = self._place != UNKNOWN
        self.turned: NDArray[np.bool_] = method > baseline

    def take(self, by_pair: NDArray[Any]) -> Floats:
        """Return each row's value, which is 0 where the two never met."""
        return np.where(self.met, by_pair[self._place], 0.0)

    def judged(self, found: Proportions, size: float | None, *, known: NDArray[np.bool_]) -> dict[str, Any]:
        """Return each row's share, interval and verdict. Rows that are not ``known`` rule nothing out."""
        share, low, high = self.take(found.share), self.take(found.low), self.take(found.high)
        share = np.where(self.met, np.where(self.turned, 1 - share, share), 0.5)
        p_one_look = np.where(known, self.take(found.p), 1)
        withheld = np.where(self.met, "", NO_VOTES)
        return {
            "share": share,
            "low": np.where(known, np.where(self.turned, 1 - high, low), 0),
            "high": np.where(known, np.where(self.turned, 1 - low, high), 1),
            "p_one_look": p_one_look,
            **judge(p_one_look, share - 0.5, COMPARED, withheld, alpha_spent=head_to_head_alpha_spent(size)),
        }


def _leads_by_query(contests: Contests) -> tuple[Floats, Floats, Floats]:
    """Return each pair's number of queries, and the sum and the sum of squares of its lead in each."""
    pairs, query = contests.pairs, contests.query
    lead = pairs.won - pairs.lost
    each = csr_array((2 * contests.won - 1, (contests.pair, query)))
    return np.diff(each.indptr).astype(float), lead, each.power(2).sum(axis=1)


def _workers(contests: Contests) -> NDArray[Any]:
    """Count each pair's workers."""
    worker, count = contests.worker, len(contests.pairs.first)
    if worker is None:
        return np.zeros(count)
    named = worker != UNKNOWN
    shape = (count, worker.max() + 1)
    seen = csr_array((np.ones(named.sum()), (contests.pair[named], worker[named])), shape)
    return np.asarray(np.diff(seen.indptr))
