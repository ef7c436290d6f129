"""Bring evidence into the one form that is analysed and exported: pseudonymous, with typed columns."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from evalkit_analysis.base.categories import converted, marked, one_spelling
from evalkit_analysis.base.csv_text import csv_text
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.evidence import Evidence

_WINNERS = ("left", "right", "tie")
_VOTES = {
    **dict.fromkeys(("query", "left", "right", "winner", "worker"), "str"),
    "seconds": "float64",
    "hit": "str",
    "left_item": "str",
    "right_item": "str",
    "automatic": "bool",
    "round": "int64",
    **dict.fromkeys(("criterion", "group", "category"), "str"),
}
COLUMNS = {
    "votes": _VOTES,
    "excluded": _VOTES,
    "rankings": {"query": "str", "method": "str", "item": "str", "score": "float64"},
    "pools": {"query": "str", "item": "str", "retrieved": "bool", "round": "int64"},
    "queries": {"query": "str", "target": "str", "text": "str", "group": "str", "category": "str"},
    "text_truth": {"query": "str", "item": "str", "score": "float64"},
    "metrics": {"query": "str"},
}
"""The tables of `Evidence`, with the type of each column that the analysis knows. Any other travels along."""
OPTIONAL = (
    "worker",
    "seconds",
    "hit",
    "left_item",
    "right_item",
    "automatic",
    "round",
    "criterion",
    "group",
    "category",
)


def tables_of(evidence: Evidence) -> dict[str, pd.DataFrame]:
    """Return the tables that the evidence has, by name."""
    return {name: table for name in COLUMNS if (table := getattr(evidence, name)) is not None and len(table)}


def _trimmed(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("").str.strip()


def _typed(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if missing := [column for column in COLUMNS[name] if column not in table and column not in OPTIONAL]:
        raise EvalkitError(f"The {name} table has no column {some(map(repr, missing))}. Add it.")
    columns = {}
    for column in filter(table.__contains__, COLUMNS[name]):
        cells, kind = table[column].reset_index(drop=True), COLUMNS[name][column]
        if kind != "str":
            columns[column] = cells.astype(np.dtype(kind))
        elif name == "votes" and cells.dtype == "category":  # a million votes are quicker so
            columns[column] = converted(cells, _trimmed)
        else:
            columns[column] = _trimmed(cells)
    others = {column: table[column].reset_index(drop=True) for column in table if column not in columns}
    table = pd.DataFrame(columns | others, copy=False)
    if "winner" in table and (odd := marked(table["winner"], lambda said: ~said.isin(_WINNERS))).any():
        unknown = some(map(repr, table["winner"][odd].unique()))
        raise EvalkitError(f"The {name} table has the winner {unknown}. Write left, right or tie.")
    return table


def _pseudonyms(ids: pd.Series, content: np.ndarray, prefix: str) -> pd.Series:
    """Number ids by a hash of their own votes, which tells nothing of the ids or of the order of rows.

    A blank stays blank, or all the votes without an id would become one person's.
    """
    codes, names = pd.factorize(ids)
    sums = np.zeros(len(names), np.uint64)
    np.add.at(sums, codes, content)
    numbers = np.argsort(np.argsort(sums, kind="stable")) + 1
    labels = pd.Series([f"{prefix}{number:0{len(str(len(names)))}}" for number in numbers], dtype="str")
    return labels.mask(names == "", "").take(codes).reset_index(drop=True)


def canonical(evidence: Evidence) -> Evidence:
    """Return the evidence with pseudonyms for workers and HITs, and only the features that are used.

    Doing this twice changes nothing more, which is why an exported bundle regenerates the same report.
    """
    tables = {name: _typed(name, table) for name, table in tables_of(evidence).items()}
    if "votes" not in tables:
        why = "Every vote is excluded." if "excluded" in tables else "There are no votes to analyse yet."
        raise EvalkitError(f"{why} Collect or import some more first.")
    kept = len(tables["votes"])
    both = pd.concat([tables[name] for name in ("votes", "excluded") if name in tables], ignore_index=True)
    if "criterion" in both:
        if (unnamed := marked(both["criterion"], lambda names: names.fillna("") == "")).any():
            raise EvalkitError(
                f"The votes on {some(both['query'][unnamed].unique())} have no criterion. Name it."
            )
        both["criterion"] = one_spelling(both["criterion"])
    if prefixes := {column: column[0] for column in ("worker", "hit") if column in both}:
        content = pd.util.hash_pandas_object(both[["query", "left", "right", "winner"]], index=False)
        for column, prefix in prefixes.items():
            both[column] = _pseudonyms(_trimmed(both[column]), content.to_numpy(), prefix)
    tables |= {"votes": both.iloc[:kept], "excluded": both.iloc[kept:].reset_index(drop=True)}
    kept_tables = {name: tables[name] if len(tables.get(name, ())) else None for name in COLUMNS}
    features = evidence.features
    if features is not None:
        targets = tables["queries"]["target"] if "queries" in tables else both["query"]
        used = pd.concat([both["left"], both["right"], targets]).unique()
        features = features[features.index.isin(used)].astype(np.float32)
    return replace(evidence, features=features, **kept_tables)  # type: ignore[arg-type]


def fingerprints(evidence: Evidence) -> dict[str, str]:
    """Return the SHA-256 of each table as its bundle holds it, by file name."""
    found = {f"{name}.csv": csv_text(table).encode() for name, table in tables_of(evidence).items()}
    if evidence.features is not None:
        found["features (values)"] = evidence.features.to_numpy(np.float64).tobytes()
    return {name: hashlib.sha256(content).hexdigest() for name, content in found.items()}
