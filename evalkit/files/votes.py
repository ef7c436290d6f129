"""Read votes from any format that evalkit recognises, and write the votes table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.files.layout import key
from evalkit.files.rankings import ONE_QUERY
from evalkit.files.table import Table, read_table
from evalkit.importers import columns as by_column
from evalkit.importers import mturk, tools
from evalkit.importers.answers import check_meanings, decode
from evalkit.importers.source import Source
from evalkit_analysis.atomic import replacing
from evalkit_analysis.errors import EvalkitError, some
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.sheets import csv_text
from evalkit_analysis.wording import counted

_NAMELESS = "(no id)"
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


def read_votes(
    path: str | Path, *, columns: Mapping[str, str] | None = None, answers: Mapping[str, str] | None = None
) -> Evidence:
    """Read a votes table, an MTurk batch, a Salmon export, a pwcmp or sureal file, or headerless triplets.

    Parameters
    ----------
    columns
        The column of any role that is not found by its name: ``query``, ``left``, ``right``, ``winner``,
        ``loser``, ``worker`` or ``seconds``. A ``#`` stands for the number of each of many pairs in a row.
    answers
        What the values of ``winner`` mean: ``left``, ``right``, ``tie`` or ``skip``.

    Returns
    -------
    Evidence
        Its ``notes`` say how the file was read, and count every row that gave no vote.
    """
    path, columns, answers = Path(path), dict(columns or {}), dict(answers or {})
    by_column.check_roles(columns)
    check_meanings(answers)
    source = _recognise(path, columns)
    _refuse_summaries(source)
    votes = pd.concat([_slot(source.table, slot) for slot in source.slots])
    votes = votes.sort_values("row", kind="stable", ignore_index=True)
    votes["winner"], assumed = decode(votes, path, {**source.answers, **answers}, source.codes)
    votes, left_out = _usable(votes, path)
    notes = [*source.notes, *assumed, *left_out]
    if "worker" in votes and (nameless := votes["worker"] == "").any():
        if nameless.all():
            del votes["worker"]
        else:
            votes.loc[nameless, "worker"] = _NAMELESS
            notes.append(f"The votes with no worker id ({nameless.sum():,}) count as one worker's.")
    excluded = votes.pop("excluded").to_numpy(bool) if "excluded" in votes else np.zeros(len(votes), bool)
    if excluded.any():
        notes.append(f"The votes marked as rejected or excluded ({excluded.sum():,}) are kept apart.")
    extent = f"{counted(len(votes), 'vote')} in {counted(len(source.table), 'row')}"
    return Evidence(
        votes[~excluded].reset_index(drop=True),
        excluded=votes[excluded].reset_index(drop=True) if excluded.any() else None,
        sides_known=source.sides_known and "loser" not in source.slots[0],
        notes=(f"{path.name} was read as {source.kind}: {extent}.", *notes),
    )


def _recognise(path: Path, columns: Mapping[str, str]) -> Source:
    named = [name for name in columns.values() if not name.isdigit()]
    numbered = [name.replace("#", digit) for name in named for digit in "01"]
    usual = [name for names in by_column.NAMES.values() for name in names]
    table = read_table(path, expect={*usual, *tools.HEADERS, *mturk.HEADERS, *named, *numbered})
    if table.headed:
        places = {str(at): name for at, name in enumerate(table.columns, 1) if not table.find(str(at))}
        columns = {role: places.get(name, name) for role, name in columns.items()}
    if source := mturk.recognise(table, columns):
        return source
    if not columns.keys() & {"left", "right", "winner", "loser"}:
        for importer in (tools.salmon, tools.pwcmp, tools.sureal, tools.triplets):
            if source := importer(table):
                return replace(source, slots=[{**slot, **columns} for slot in source.slots])
    return by_column.recognise(table, columns)


def _refuse_summaries(source: Source) -> None:
    """A row is one vote, so a column that counts it many times, or calls it a tie, cannot be passed over."""
    table, read = source.table, {key(name) for slot in source.slots for name in slot.values()}
    for name in ("count", "weight"):
        if name not in read and table.find(name):
            problem = "is not 1, and a row is read as one vote. Write a row a vote, or delete the column."
            table.refuse(table.numbers(name, gaps=True) != 1, name, problem)
    for name in ("tie", "draw"):
        if "loser" in source.slots[0] and table.find(name):
            problem = "marks a tie, which winner and loser cannot hold. Write left, right and winner instead."
            table.refuse(table.text(name, gaps=True).str.lower().map(_FLAGS).ne(False), name, problem)


def _slot(table: Table, slot: Mapping[str, str]) -> pd.DataFrame:
    """Read one vote from each row, with the answer still as it was written."""
    if "loser" in slot:
        left, right = table.text(slot["winner"]), table.text(slot["loser"])
        winner = pd.Series("left", left.index)
    else:
        winner = table.text(slot["winner"], gaps=True)
        left, right = table.text(slot["left"], gaps=True), table.text(slot["right"], gaps=True)
    query = table.text(slot["query"], gaps=True) if "query" in slot else ONE_QUERY
    votes = pd.DataFrame({"query": query, "left": left, "right": right, "winner": winner})
    for role in ("query", "left", "right"):
        gaps = (votes[role] == "") & (winner != "")
        table.refuse(gaps, slot.get(role, role), "is empty. Fill it in or delete the row.")
    if "worker" in slot:
        votes["worker"] = table.text(slot["worker"], gaps=True)
    if "seconds" in slot:
        votes["seconds"] = table.numbers(slot["seconds"], gaps=True)
    if "hit" in slot:
        votes["hit"] = table.text(slot["hit"], gaps=True)
    if "excluded" in slot:
        votes["excluded"] = table.text(slot["excluded"], gaps=True).str.lower().map(_FLAGS)
        table.refuse(votes["excluded"].isna(), slot["excluded"], "is not true or false. Write one of them.")
    return votes.assign(row=votes.index, column=slot["winner"])


def _usable(votes: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[str]]:
    blank = votes["winner"] == "skip"
    alike = (votes["left"] == votes["right"]) & ~blank
    notes = [
        f"Left out for {why}: {rows.sum():,} (row {some(votes['row'][rows].unique())})."
        for why, rows in (("holding no answer", blank), ("comparing an item with itself", alike))
        if rows.any()
    ]
    if (blank | alike).all():
        raise EvalkitError(f"{path}: no row holds a vote. {' '.join(notes)} Check which columns are read.")
    return votes[~(blank | alike)].drop(columns=["row", "column"]), notes


def write_votes(evidence: Evidence, path: Path, *, overwrite: bool = False) -> None:
    """Write the votes as a CSV file from which `read_votes` gets them back, exclusions and all."""
    votes = evidence.votes
    if evidence.excluded is not None:
        votes = pd.concat([votes.assign(excluded=False), evidence.excluded.assign(excluded=True)])
    if path.is_dir() or path.suffix.lower() != ".csv":
        raise EvalkitError(f"{path}: the votes table is a CSV file. Give --out a name that ends in .csv.")
    content = csv_text(votes if evidence.sides_known else votes.assign(sides_known=False)).encode()
    if not overwrite and path.exists() and path.read_bytes() != content:
        raise EvalkitError(
            f"{path} already holds something else. Name another with --out, or add --overwrite."
        )
    with replacing(path) as scratch:
        scratch.write_bytes(content)
