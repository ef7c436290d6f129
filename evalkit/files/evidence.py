"""Gather the evidence of an analysis from loose files, with no study."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evalkit.files.images import find_images, read_bytes
from evalkit.files.matrix import read_matrix
from evalkit.files.rankings import ONE_QUERY, read_queries, read_rankings
from evalkit_analysis.errors import EvalkitError, some
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.thumbnails import png, thumbnail


class _Pictures(Mapping[str, bytes]):
    """The pictures of these items, each read and shrunk when it is first shown."""

    def __init__(self, source: Path, items: set[str]) -> None:
        self._index = find_images(source)
        self._read: dict[str, bytes | None] = dict.fromkeys(sorted(filter(self._index.__contains__, items)))
        if not self._read:
            raise EvalkitError(
                f"{source}: no image is named like an item. It has {some(self._index)}; "
                f"the votes have {some(sorted(items))}."
            )

    def __getitem__(self, item: str) -> bytes:
        if (content := self._read[item]) is None:
            small = thumbnail(read_bytes(self._index[item]))
            content = self._read[item] = png(small) if small else b""
        return content

    def __contains__(self, item: object) -> bool:
        return item in self._read

    def __iter__(self) -> Iterator[str]:
        return iter(self._read)

    def __len__(self) -> int:
        return len(self._read)


def with_source(evidence: Evidence, path: str | Path) -> Evidence:
    """Record a file's name and SHA-256 among the inputs."""
    with Path(path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    name = Path(path).name
    return replace(evidence, sources={**evidence.sources, name + " (2)" * (name in evidence.sources): digest})


def same_query(rankings: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Where each table has one query and either left it unnamed, give the rankings the other's name."""
    names = [*rankings["query"].unique(), *other["query"].unique()]
    return rankings.assign(query=names[1]) if len(names) == 2 and ONE_QUERY in names else rankings


def with_files(
    evidence: Evidence,
    *,
    rankings: str | Path | None = None,
    queries: str | Path | None = None,
    features: str | Path | None = None,
    images: str | Path | None = None,
) -> Evidence:
    """Return the evidence with these files read into it, in place of any such tables that it had."""
    if rankings:
        evidence = replace(evidence, rankings=same_query(read_rankings(rankings), evidence.votes))
    if queries:
        evidence = replace(evidence, queries=read_queries(queries))
    if features:
        matrix = read_matrix(features)
        evidence = replace(evidence, features=pd.DataFrame(matrix.values, index=matrix.items))
    for path in filter(None, (rankings, queries, features)):
        evidence = with_source(evidence, path)
    if images:
        names = [evidence.votes[column] for column in ("query", "left", "right")]
        names += [] if evidence.queries is None else [evidence.queries["target"]]
        evidence = replace(evidence, images=_Pictures(Path(images), set(pd.concat(names).unique())))
    return evidence
