"""Read a table of image metrics, and spell its ids as the votes do."""

from collections.abc import Iterator

import pandas as pd

from evalkit.files.alignment import aligned_ids
from evalkit.files.header import is_number, key
from evalkit.files.ids import refuse_lookalikes
from evalkit.files.table import UNNAMED_INDEX, Table, TableSource, name_of, read_table
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.groups import QUERY_LABELS
from evalkit_analysis.metric_values import SIDES, scored_by
from evalkit_analysis.settings import Compared

MOST_METRICS = 30
NOTE = "Metrics: "
"""How every note on the table begins."""
_NO_METRICS = {"query", *SIDES, *QUERY_LABELS, "criterion", "unnamed:0", key(UNNAMED_INDEX)}


def read_metrics(source: TableSource, *, every_column: bool = False) -> tuple[pd.DataFrame, list[str]]:
    """Return ``query``, ``method`` or else ``item``, and a column a metric; and the unread columns' names.

    Columns without numbers are no metrics, unless ``every_column`` is known to be one.
    """
    table = read_table(source, expect=("query", *SIDES))
    by = "item" if table.find("item") and not table.find("method") else "method"
    ids = {name: table.text(name) for name in ("query", by)}
    if twice := [name for at, name in enumerate(table.columns) if key(name) in map(key, table.columns[:at])]:
        raise EvalkitError(f"{table.path}: several columns are named {twice[0]!r}. Keep one, or rename it.")
    others = [name for name in table.columns if key(name) not in ids]
    names = [name for name in others if every_column or _is_metric(table, name)]
    if not 0 < len(names) <= MOST_METRICS:
        raise EvalkitError(
            f"{table.path}: {len(names) or 'no'} columns hold metrics. Beside query and {by}, give 1 to "
            f"{MOST_METRICS} columns, each with a metric's name and values such as 28.4, with no unit."
        )
    metrics = pd.DataFrame(ids | {name: table.numbers(name, gaps=True, infinite=True) for name in names})
    table.refuse(
        metrics.duplicated(list(ids)) & ~metrics.duplicated(),
        by,
        f"has other values for this query in an earlier row. Keep one row for each query and {by}.",
    )
    return metrics.drop_duplicates(ignore_index=True), [name for name in others if name not in names]


def _is_metric(table: Table, name: str) -> bool:
    is_unnamed = name == str(table.columns.index(name) + 1)  # such as pandas' row numbers
    if is_unnamed or key(name) in _NO_METRICS:
        return False
    return any(is_number(cell.replace("−", "-")) for cell in table.text(name, gaps=True))


def aligned_metrics(
    source: TableSource, shown: pd.DataFrame, *, other: str
) -> tuple[pd.DataFrame, list[str]]:
    """Read the metrics, spelt as in ``shown``, a table of ``query``, ``method`` and ``item``; and notes."""
    metrics, unread = read_metrics(source)
    path, by = str(name_of(source)), scored_by(metrics)
    shown = shown[["query", by]].drop_duplicates()
    queries, known = (shown[name].unique().tolist() for name in shown)
    metrics[by] = aligned_ids(metrics[by], known, source=path, other=other)
    spellings = {name.casefold(): name for name in known}
    unmatched = sorted(set(metrics[by]).difference(known))
    recased = [(name, spellings[name.casefold()]) for name in unmatched if name.casefold() in spellings]
    refuse_lookalikes(recased, source=path, other=other)
    parts = metrics.groupby(by)["query"] if by == "method" else [("", metrics["query"])]
    metrics["query"] = pd.concat(aligned_ids(rows, queries, source=path, other=other) for _, rows in parts)
    values = shown.merge(metrics, how="left").set_index(["query", by])
    if values.groupby("query").count().to_numpy().max() < 2:
        has = [
            f"{some(table['query'].unique())} and {some(table[by].unique())}" for table in (metrics, shown)
        ]
        raise EvalkitError(
            f"{path}: no metric has values for two {by}s of one query of {other}. Its queries and {by}s are "
            f"{has[0]}; those of {other} are {has[1]}. Use the same names in both."
        )
    notes = list(_gaps(values))
    for name, plural in (("query", "queries"), (by, f"{by}s")):
        if len(spare := metrics[name][~metrics[name].isin(shown[name])].unique()):
            notes.append(
                f"the rows of these {plural} are left out, as they are not in {other}: {some(spare)}."
            )
    if unread:
        notes.append(f"these columns hold no metric, and were not read: {some(unread, most=30)}.")
    return metrics[metrics[by].isin(known)].reset_index(drop=True), [NOTE + note for note in notes]


def _gaps(values: pd.DataFrame) -> Iterator[str]:
    """Say what each metric has no value for, once for those that lack the same."""
    lacking: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for name in values.columns[values.isna().any()]:
        lacking.setdefault(tuple(values.index[values[name].isna()]), []).append(name)
    for rows, names in lacking.items():
        where = some((f"{side} on {query}" for query, side in rows), most=3)
        yield f"there is no value of {some(names)} for {where}, so only the other votes are scored."


def refuse_votes_on_items(compares: Compared) -> None:
    """Stop where there are no methods' outputs to score."""
    if compares != "methods":
        raise EvalkitError(
            "Metrics need votes between methods, and these votes are between items. If the sides are "
            "methods, add --task compare. If not, give each item's score or distance as rankings instead."
        )
