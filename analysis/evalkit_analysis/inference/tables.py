"""The columns of the result tables, and the step from a family of rows to a table with verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.inference.query import Rows
from evalkit_analysis.inference.rings import Floats
from evalkit_analysis.inference.sequential import p_values
from evalkit_analysis.inference.shared_pool import EXPLAINED
from evalkit_analysis.inference.verdicts import COMPARED, CONSISTENT, LEVEL, judge
from evalkit_analysis.progress import Progress

_VERDICT = "p p_adjusted stars verdict"
_TESTED = "tested_low tested_high"
COLUMNS = {
    "agreement": "query method votes consistent share low high note",
    "rings": "query method top votes consistent share low high chi2 p_paper "
    f"tested_votes tested_share {_TESTED} {_VERDICT} note",
    "retrieval": f"query method top votes share low high tested_share {_TESTED} {_VERDICT} note",
    "contrasts": "query method baseline top difference low high t p_paper "
    f"tested_difference {_TESTED} {_VERDICT} note",
    "preference": f"method baseline queries workers votes share low high t p_paper {_VERDICT} note",
    "across": "hypothesis method baseline top queries effect low high p",
    "overall": f"hypothesis method baseline top queries effect low high {_VERDICT} "
    "queries_for queries_against note sentence",
}
TABLE_OF = {"agreement": "agreement", "H2/H3": "rings", "retrieval": "retrieval", "H4": "contrasts"}
_TEXT = {"query", "method", "baseline", "hypothesis", "stars", "verdict", "note", "sentence"}
_COUNTS = {"top", "queries", "workers", "queries_for", "queries_against"}


def verdict_words(hypothesis: str) -> tuple[str, str]:
    """Return a hypothesis's verdicts for an effect in favour and against."""
    return COMPARED if hypothesis in ("H1", "H4") else CONSISTENT


def no_effect(hypothesis: str) -> float:
    """Return the effect under the null: a difference of 0, or a share of one half."""
    return 0.0 if hypothesis == "H4" else 0.5


def table(name: str, content: Mapping[str, Any] | Sequence[Mapping[Any, Any]] = ()) -> pd.DataFrame:
    """Build a table from columns or rows, with the same columns and types whether or not it has rows."""
    columns: dict[str, Any] = {}
    for column in COLUMNS[name].split():
        values = content[column] if isinstance(content, Mapping) else [row[column] for row in content]
        kind = np.int64 if column in _COUNTS else np.float64
        columns[column] = pd.array(values, "str") if column in _TEXT else np.asarray(values, kind)
    return pd.DataFrame(columns)


def family_table(
    hypothesis: str, family: Sequence[tuple[str, Rows]], tops: Floats, progress: Progress
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """Run one hypothesis's tests over every (query, rows). Return its table and the draws behind each p."""
    name, draws = TABLE_OF[hypothesis], np.empty(0, np.intp)
    if not family:
        return table(name), draws
    each = [{"query": query, "method": rows.method, "baseline": rows.baseline} for query, rows in family]
    width = len(family[0][1].voted)
    columns: dict[str, Any] = {
        key: np.array([row[key] for row in each], object).repeat(width) for key in each[0]
    }
    for key in family[0][1].columns:
        columns[key] = np.concatenate([np.broadcast_to(rows.columns[key], width) for _, rows in family])
    tests = [rows.test for _, rows in family if rows.test]
    if tests:
        withheld = np.array([rows.withheld for _, rows in family])
        voted = np.array([rows.voted for _, rows in family])
        least = np.array([rows.least_p for _, rows in family])
        counted = withheld == ""
        p, drawn = p_values(tests, counted, least, label=f"Testing {name}", progress=progress)
        raised = counted & (p <= LEVEL) & (least > LEVEL)
        columns["note"] = np.where(raised.ravel(), EXPLAINED, columns["note"])
        p, draws = np.where(voted, np.maximum(p, least), 1).ravel(), drawn[voted]
        lead = np.concatenate([test.observed for test in tests])
        columns |= {"top": np.tile(tops, len(family)), "p": p}
        columns |= judge(p, lead, verdict_words(hypothesis), withheld.ravel())
    return table(name, columns), draws
