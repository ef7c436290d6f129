"""A study's votes and queries as the tables that an analysis takes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from evalkit_analysis.base.tables import by_criterion, of_criterion
from evalkit_analysis.groups import QUERY_LABELS
from evalkit_hits.design import Design
from evalkit_hits.records import AssignmentState, Launched
from evalkit_hits.store.database import Store
from evalkit_hits.store.reading import VOTE_COLUMNS, vote_rows
from evalkit_hits.tasks.head_to_head import HeadToHead

_NUMBERS = {"seconds": pa.float64(), "hit": pa.int64()}


def vote_table(store: Store, study: Launched, state: AssignmentState) -> pd.DataFrame:
    """Return the votes of the assignments in one state, without checks.

    A head-to-head study adds the images that were shown and, to its counted votes, its automatic outcomes.
    """
    task = study.task
    if not isinstance(task, HeadToHead):
        return _as_table(vote_rows(store, study.id, state), VOTE_COLUMNS)
    further = ["left_item", "right_item", *(["criterion"] if task.procedure.questions else [])]
    votes = _as_table(vote_rows(store, study.id, state, further), (*VOTE_COLUMNS, *further))
    return with_automatic(task, votes) if state == "counted" else votes.assign(automatic=False)


def query_table(design: Design) -> pd.DataFrame:
    """Return what each query shows, with its group and its categories if any query has one."""
    rows = [(query.name, query.target, query.text, query.group, query.category) for query in design.queries]
    table = pd.DataFrame(rows, columns=["query", "target", "text", *QUERY_LABELS], dtype="str")
    return table.drop(columns=[name for name in QUERY_LABELS if table[name].eq("").all()])


def with_automatic(task: HeadToHead, votes: pd.DataFrame) -> pd.DataFrame:
    """Add to people's votes the outcomes that were drawn along with them, and that nobody was asked about."""
    shown = of_criterion(votes, task.questions[0].criterion)
    cast: Counter[frozenset[str]] = Counter()
    for sides, count in Counter(zip(shown["left"].tolist(), shown["right"].tolist(), strict=True)).items():
        cast[frozenset(sides)] += count
    drawn = pd.DataFrame(task.automatic(cast)).assign(worker="", hit="").astype("str").assign(automatic=True)
    unasked = by_criterion({question.criterion: drawn for question in task.questions})
    return pd.concat([votes.assign(automatic=False), unasked], ignore_index=True)


def _as_table(rows: Iterator[Sequence[Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Turn rows into columns a few at a time: a million live tuples keep the garbage collector busy."""
    schema, parts = pa.schema(dict.fromkeys(columns, pa.large_string()) | _NUMBERS), []
    while some := list(islice(rows, 500)):
        parts.append(pa.record_batch(list(zip(*some, strict=True)), schema=schema))
    table: pd.DataFrame = pa.Table.from_batches(parts, schema).combine_chunks().to_pandas()
    return table.astype({"hit": "str"})
