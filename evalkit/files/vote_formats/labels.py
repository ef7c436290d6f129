"""The columns that say which question a vote answers and what its query is, in a file of any format."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evalkit.files.header import key
from evalkit.files.table import Table
from evalkit.files.vote_formats.source import Source, with_columns
from evalkit_analysis.base.categories import coded, name_codes
from evalkit_analysis.base.errors import EvalkitError, some

LABELS = {"criterion": ("criterion", "dimension", "aspect"), "group": ("group",), "category": ("category",)}
"""The roles, and the column names that are taken for each unless the user maps it."""
SHOWN = {
    "text": ("text", "prompt", "prompt_id", "question", "question_id", "caption"),
    "target": ("target", "reference"),
}
"""Likewise, what a query shows. Such a column is read only if it is the same throughout each query."""

MOST_CRITERIA = 100
_FEW_VALUES = 12
_MOST_REPEATS = 0.75  # a column that splits this share of the repeated pairs evenly is no accident
_MOST_NAMED = 200


def unread(source: Source) -> list[str]:
    """List the columns that give nothing to any vote."""
    table = source.table
    read = {table.find(name) for slot in source.slots for name in slot.values()}
    read.update(map(table.find, source.also_read))
    return [name for name in dict.fromkeys(table.columns) if name not in read]


def with_labels(source: Source) -> Source:
    """Find by its usual names each role that the user has not mapped."""
    table, slot = source.table, source.slots[0]
    spare = Table(table.path, table.cells[unread(source)])
    found = {}
    for role, names in (LABELS | SHOWN).items():
        for column in filter(None, map(spare.find, names)) if role not in slot else ():
            if _has_content(table, column) and (role in LABELS or _goes_with_queries(source, column)):
                found[role] = column
                break
    if "query" not in slot and (
        group := {**slot, **found}.get("group")
    ):  # a group is then the least that is known
        found["query"] = group
    said = ", ".join(f"the {role}" + f" (from {name})" * (key(name) != role) for role, name in found.items())
    notes = (*source.notes, f"It also gives {said}.") if found else source.notes
    return replace(source, slots=[{**found, **slot} for slot in source.slots], notes=notes)


def _has_content(table: Table, name: str) -> bool:
    return bool((coded(table.categories(name))[1] != "").any())


def _goes_with_queries(source: Source, name: str) -> bool:
    table, queries = source.table, {slot.get("query") for slot in source.slots}
    if len(queries) > 1 or not (query := queries.pop()):
        return False
    pairs = pd.DataFrame({"query": table.categories(query), "cell": table.categories(name)})
    return not pairs.drop_duplicates()["query"].duplicated().any()


def by_criteria(sources: Sequence[Source], criteria: Sequence[str]) -> Source:
    """Join the readings of one table, each with the answers of one of the columns ``criteria``."""
    table, slots = sources[0].table, []
    for source, column in zip(sources, criteria, strict=True):
        name = column if "#" in column else table.find(column) or column
        name = name.removeprefix("Answer.").replace("#", "").strip("_-. ") or name
        table = with_columns(table, **{f"({name})": name})
        slots += [{**slot, "criterion": f"({name})"} for slot in source.slots]
    return replace(sources[0], table=table, slots=slots, notes=())


def unread_note(source: Source, ignored: Sequence[str]) -> list[str]:
    """Name every column that was not read."""
    spare = unread(source) if source.table.headed else []
    if not spare and not ignored:
        return []
    note = f"These columns were not read: {some([*spare, *ignored], most=_MOST_NAMED)}."
    if spare and (absent := [role for role in ("query", "worker") if role not in source.slots[0]]):
        note += f" It has no {' or '.join(absent)} column: if one of those is that, name it with --column."
    return [note]


def refuse_unclear_labels(source: Source, votes: pd.DataFrame) -> None:
    """Refuse votes that would pool different questions, or whose groups are no sets of queries.

    ``votes`` are the source's, with the ``row`` and the ``column`` of each answer.
    """
    path = source.table.path
    if "criterion" in votes and (count := votes["criterion"].nunique()) > MOST_CRITERIA:
        raise EvalkitError(
            f"{path}: there are {count:,} criteria, and at most {MOST_CRITERIA} can be analysed. If the "
            f"column does not name the question, add --column ignore={source.slots[0]['criterion']}."
        )
    if "group" in votes:
        _refuse_split_queries(source, votes)
    if len(source.slots) > 1 and "count" not in votes:
        _refuse_several_answers(source, votes)
    _refuse_unread_question(source, votes)


def _refuse_split_queries(source: Source, votes: pd.DataFrame) -> None:
    groups = votes[["query", "group", "row"]].drop_duplicates(["query", "group"]).astype("str")
    groups = groups[groups["group"] != ""]
    groups = groups[~groups.assign(group=groups["group"].str.lower()).duplicated(["query", "group"])]
    if len(again := groups[groups.duplicated("query")]):
        query, group, row = again.iloc[0]
        column = source.slots[0]["group"]
        raise EvalkitError(
            f"{source.table.path}, row {row}, column {column!r}: the query {query!r} is in the group "
            f"{group!r} and in another. A group holds whole queries, such as the seeds of one prompt. Give "
            "each query a name of its own or, if the column means something else, add --column "
            f"ignore={column}."
        )


def _refuse_several_answers(source: Source, votes: pd.DataFrame) -> None:
    """Columns such as ``Answer.q1`` and ``Answer.q2`` may be two questions on one pair, and not two pairs."""
    asked = votes.filter(["row", "query", "criterion", "left", "right"])
    again = asked.duplicated(keep=False)
    if again.mean() >= _MOST_REPEATS:
        columns = votes["column"][again].astype("str").unique().tolist()
        raise EvalkitError(
            f"{source.table.path}: in row {votes['row'][again].iloc[0]}, {some(columns)} answer the same "
            "pair more than once. Different questions are never pooled, so name each one's column: "
            f"--criteria {','.join(columns[:MOST_CRITERIA])}. If they are repeats of one question, give "
            "each a row of its own."
        )


def _refuse_unread_question(source: Source, votes: pd.DataFrame) -> None:
    """Stop at an unread column of few values that tells apart one worker's answers on the same pair."""
    table = source.table
    suspects = [
        name for name in unread(source) if name not in map(table.find, source.known) and _is_few(table, name)
    ]
    if not suspects:
        return
    (left, right), _ = name_codes([votes["left"], votes["right"]])
    keys = votes.filter(["worker", "query", "criterion"]).assign(
        first=np.minimum(left, right), second=np.maximum(left, right)
    )
    pair = keys.groupby(list(keys), observed=True, sort=False).ngroup().to_numpy()
    repeated = np.bincount(pair)[pair] > 1
    answers = pd.DataFrame({"pair": pair, "turned": left > right, "row": votes["row"].to_numpy()})[repeated]
    for name in suspects if repeated.any() else ():
        answers["value"] = table.categories(name)[answers["row"]].array
        counts = (
            answers.groupby(["pair", "value"], observed=True)
            .size()
            .groupby("pair")
            .agg(["size", "min", "max"])
        )
        even = (counts["size"] > 1) & (counts["min"] == counts["max"])
        gives_the_sides = answers.groupby(["pair", "turned"])["value"].nunique().max() == 1
        if even.mean() >= _MOST_REPEATS and not gives_the_sides:
            example = answers[answers["pair"] == even.idxmax()].drop_duplicates("value")
            whose = "one worker's answers" if "worker" in votes else "the answers"
            raise EvalkitError(
                f"{table.path}: the column {name!r} ({some(example['value'])}) tells apart {whose} on the "
                f"same pair, as in rows {some(example['row'])}. Different questions are never pooled, so "
                f"say what it is: --column criterion={name} if it names the question, query={name} or "
                f"worker={name} if it is that, or ignore={name} if these are repeats."
            )


def _is_few(table: Table, name: str) -> bool:
    if table.columns.count(name) > 1 or table.cells[name].head(1000).astype("str").nunique() > _FEW_VALUES:
        return False
    return 1 < table.categories(name).nunique() <= min(_FEW_VALUES, len(table) / 2)
