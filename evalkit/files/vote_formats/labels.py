"""The columns that say which question a vote answers and what its query is, in a file of any format."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from evalkit.files.header import key
from evalkit.files.table import Table
from evalkit.files.vote_formats.answers import MISSING
from evalkit.files.vote_formats.source import Source, with_columns
from evalkit_analysis.base.categories import coded, converted
from evalkit_analysis.base.errors import some

LABELS = {
    "criterion": ("criterion", "criteria", "dimension", "aspect"),
    "group": ("group",),
    "category": ("category",),
}
"""The roles, and the column names that are taken for each unless the user maps it."""
SHOWN = {
    "text": ("prompt", "prompt_id", "text", "caption", "question", "question_id"),
    "target": ("target", "reference"),
}
"""Likewise, what a query shows. Such a column is read only if it is the same throughout each query."""

MOST_NAMED = 200
"""The most columns that a message lists. Answers often come last, so it is generous."""


def unread(source: Source) -> list[str]:
    """List the columns that give nothing to any vote."""
    table = source.table
    read = {table.find(name) for slot in source.slots for name in slot.values()}
    read.update(map(table.find, source.also_read))
    return [name for name in dict.fromkeys(table.columns) if name not in read]


def with_labels(source: Source, in_ids: Collection[str]) -> Source:
    """Find by its usual names each role that the user has not mapped, also among the columns ``in_ids``."""
    table, found = source.table, {}
    spare = {*unread(source), *map(table.find, in_ids)}
    for role, names in (LABELS | SHOWN).items():
        columns = (table.find(prefix + name) for name in names for prefix in ("", "Input."))
        for column in (name for name in columns if name and name in spare and role not in source.slots[0]):
            values = set(coded(labels_in(table, column))[1]) - {""}
            asks_the_same = len(values) == 1 and key(column).endswith("question")
            if values and (role in LABELS or (not asks_the_same and _goes_with_queries(source, column))):
                found[role] = column
                break
    said = ", ".join(f"the {role}" + f" (from {name})" * (key(name) != role) for role, name in found.items())
    notes = (*source.notes, f"It also gives {said}.") if found else source.notes
    slots = [{**found, **slot} for slot in source.slots]
    return replace(source, slots=slots, notes=notes, also_read=(*source.also_read, *in_ids))


def labels_in(table: Table, name: str) -> pd.Series:
    """Return a column of labels, in which such words as ``NA`` are empty."""
    return converted(table.categories(name), lambda values: values.mask(values.str.lower().isin(MISSING), ""))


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
        name = column if "#" in column else str(source.table.column(column).name)
        name = name.removeprefix("Answer.").replace("#", "").strip("_-. ") or name
        table = with_columns(table, **{f"({name})": name})
        for slot in source.slots:  # a criterion named `subject` is no worker
            own = {
                role: each
                for role, each in slot.items()
                if role == "winner" or key(each) not in map(key, criteria)
            }
            slots.append(own | {"criterion": f"({name})"})
    return replace(sources[0], table=table, slots=slots, notes=())


def unread_note(source: Source, ignored: Sequence[str]) -> list[str]:
    """Name every column that was not read."""
    spare = unread(source)
    if not spare and not ignored:
        return []
    note = f"These columns were not read: {some([*spare, *ignored], most=MOST_NAMED)}."
    if spare and (absent := [role for role in ("query", "worker") if role not in source.slots[0]]):
        note += f" It has no {' or '.join(absent)} column: if one of those is that, name it with --column."
    return [note]
