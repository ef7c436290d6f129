"""Read runs and qrels as ranx and pytrec_eval keep them in JSON: ``{query: {item: number}}``."""

import json
import re

import pandas as pd

from evalkit.files.header import is_number, key
from evalkit.files.table import Table, TableSource, name_of
from evalkit.files.text import check_file, read_start, read_text, unpacked_name
from evalkit_analysis.base.errors import EvalkitError

_START = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{')


def read_nested(source: TableSource, number: str) -> Table | None:
    """Return the columns ``query``, ``item`` and ``number``, or None if the file has another shape."""
    path = name_of(source)
    if unpacked_name(path).suffix.lower() != ".json":
        return None
    check_file(path)
    if not _START.match(str(read_start(path, 2**16))):
        return None
    try:
        queries = json.loads(read_text(path), object_pairs_hook=tuple)  # a dict would hide a repeated id
    except (ValueError, RecursionError):
        return None  # JSON Lines, or a fault that the table reader names
    # By default pandas writes a table as {column: {row: cell}}, and "item" is no query.
    if any(not isinstance(items, tuple) or key(query) == "item" for query, items in queries):
        return None
    rows = [(query, item, value) for query, items in queries for item, value in items]
    for query, item, value in rows:
        if not is_number(str(value)):
            raise EvalkitError(
                f"{path}, query {query!r}, item {item!r}: there is no {number}. Write a number."
            )
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), ["query", "item", number])
    return Table(path, cells) if rows else None
