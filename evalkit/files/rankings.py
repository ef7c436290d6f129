"""Read rankings and ground truths, as tables or in TREC's formats, and the queries table."""

from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.files.table import Table, read_table
from evalkit_analysis.errors import EvalkitError, some

ONE_QUERY = "all"
"""The query of a table that has no ``query`` column."""

_IDS = ["query", "method", "item"]
_DIRECTIONS = {"score": 1.0, "distance": -1.0, "rank": -1.0}
_TREC = ["query", "iteration", "item", "rank", "score", "method"]
_QRELS = ["query", "iteration", "item", "gain"]


def read_rankings(path: str | Path) -> pd.DataFrame:
    """Read methods' rankings as ``query``, ``method``, ``item``, ``score`` (high is close).

    The file has ``item`` and one of ``score``, ``distance`` or ``rank``, or is a TREC run. Without
    ``method`` the file's name is the method; without ``query`` all rows are one query. Where there are
    several of the three number columns, the first in that order is used and the others must not oppose it.
    """
    table = read_table(Path(path), expect=(*_IDS, *_DIRECTIONS))
    if not table.headed:
        table = _trec_run(table)
    given = [name for name in _DIRECTIONS if table.find(name)]
    if not given:
        raise EvalkitError(
            f"{path}: there is no column 'score' (high is close), 'distance' or 'rank'. "
            f"Its columns are {some(table.columns, most=12)}; add or rename one."
        )
    rankings = pd.DataFrame(
        {
            "query": table.text("query") if table.find("query") else ONE_QUERY,
            "method": table.text("method") if table.find("method") else table.path.stem,
            "item": table.text("item"),
            "score": _DIRECTIONS[given[0]] * table.numbers(given[0]) + 0.0,
        }
    )
    for other in given[1:]:
        _refuse_opposed(table, rankings, given[0], other)
    repeated = rankings.duplicated(_IDS)
    if repeated.any():
        absent = [name for name in _IDS if not table.find(name)]
        fix = f"Add a column {absent[0]!r}, or keep one row." if absent else "Keep one row."
        problem = f"is listed again for the same query and method, with another {given[0]}. {fix}"
        table.refuse(repeated & ~rankings.duplicated(), "item", problem)
    return rankings[~repeated].reset_index(drop=True)


def _trec_run(table: Table) -> Table:
    if len(table.columns) != len(_TREC) or not table.text("2").str.fullmatch("[Qq]?0").all():
        raise EvalkitError(
            f"{table.path}: no header was found. Start the file with 'query,method,item,score', "
            "or give a TREC run, with rows such as 'q1 Q0 item7 1 0.93 mymethod'."
        )
    # As in trec_eval, the score orders a run and its rank column is ignored.
    return Table(table.path, table.cells.set_axis(_TREC, axis="columns").drop(columns="rank"))


def _refuse_opposed(table: Table, rankings: pd.DataFrame, used: str, other: str) -> None:
    """A 'score' that is really a distance would silently reverse every result."""
    both = rankings.assign(other=_DIRECTIONS[other] * table.numbers(other, gaps=True))
    lists = both.sort_values(["score", "other"]).groupby(["query", "method"], sort=False)["other"]
    steps = np.sign(lists.diff()).groupby(both["method"]).sum()
    if (steps < 0).any():
        raise EvalkitError(
            f"{table.path}: the columns {used!r} and {other!r} order the items of "
            f"{some(steps.index[steps < 0])} in opposite ways. A high score, a low distance and a low rank "
            "are close; delete the column that says otherwise."
        )


def read_queries(path: str | Path) -> pd.DataFrame:
    """Read the queries table as ``query``, ``target``, ``text``, with empty text where there is none."""
    table = read_table(Path(path), expect=("query", "target", "text"))
    queries = pd.DataFrame({"query": table.text("query")})
    for name in ("target", "text"):
        queries[name] = table.text(name, gaps=True) if table.find(name) else ""
    table.refuse(queries["query"].duplicated(), "query", "is listed twice. Give each query its own name.")
    return queries.reset_index(drop=True)


def read_truth(path: str | Path) -> pd.DataFrame:
    """Read a ground truth: a report's ``ground_truth.csv``, a table like it, or TREC qrels.

    Returns ``query``, ``item``, ``group`` if there is one, and the first of ``gain``, ``relevance`` and
    ``score`` that the file has. A ``rank`` or ``distance`` becomes a score, and a qrels grade a gain.
    """
    grades = {"gain": 1.0, "relevance": 1.0, **_DIRECTIONS}
    table = read_table(Path(path), expect=("query", "item", *grades))
    if not table.headed and len(table.columns) == len(_QRELS):
        table = Table(table.path, table.cells.set_axis(_QRELS, axis="columns"))
    grade = next((name for name in grades if table.find(name)), "relevance")
    truth = {
        "query": table.text("query") if table.find("query") else ONE_QUERY,
        "item": table.text("item"),
        "score" if grade in _DIRECTIONS else grade: grades[grade] * table.numbers(grade),
    }
    groups = {"group": table.text("group")} if table.find("group") else {}
    return pd.DataFrame(truth | groups).reset_index(drop=True)
