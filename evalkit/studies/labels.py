"""A study's groups and categories, which change nothing that workers see, and may be edited after launch."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from evalkit.files.alignment import aligned_ids
from evalkit.files.queries import read_queries
from evalkit.studies.settings import Study
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.groups import Groups, find_groups, namesakes, unexplained_namesakes
from evalkit_hits.design import Design, Query
from evalkit_hits.progress.vote_table import LABELS, query_table


def labelled(queries: pd.DataFrame, study: Study, table: pd.DataFrame | None) -> pd.DataFrame:
    """Give ``queries`` the labels in a study's queries ``table``, and the groups of `group_by_name`."""
    names = queries["query"]
    if table is not None:
        spelt = aligned_ids(table["query"], names.tolist(), source=str(study.queries), other="the study")
        for label in filter(table.__contains__, LABELS):
            given = names.map(table[label].set_axis(pd.Index(spelt)))
            queries = queries.assign(**{label: given.fillna(queries.get(label, ""))})
    if study.group_by_name is None:
        return queries
    if table is not None and "group" in table:
        raise EvalkitError(f"group_by_name: {study.queries} has a column 'group'. Keep one of the two.")
    if not study.group_by_name:
        return queries.assign(group=names)
    found = namesakes(names)
    if found is None:
        raise EvalkitError(
            f"group_by_name: names such as {some(names, most=3)} do not differ only in a seed or another "
            "number. Remove this, and add a column 'group' to the queries table."
        )
    return queries.assign(group=names.map(found.stems))


def with_labels(design: Design, study: Study, table: pd.DataFrame | None) -> tuple[Query, ...]:
    """Return a design's queries with their labels."""
    labels = labelled(query_table(design), study, table).filter(LABELS)
    if labels.columns.empty:
        return design.queries
    rows = labels.to_dict("records")
    return tuple(
        query.model_copy(update={str(name): cell for name, cell in row.items()})
        for query, row in zip(design.queries, rows, strict=True)
    )


def as_now(queries: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Relabel a launched study's queries by its files as they are now. Without the file, they stay."""
    return labelled(
        queries, study, read_queries(study.queries) if study.queries and study.queries.exists() else None
    )


def relabelled(evidence: Evidence, study: Study) -> Evidence:
    """Apply `as_now` to a study's evidence, and keep how many groups it had if that has changed them."""
    assert evidence.queries is not None and evidence.study
    now = replace(evidence, queries=as_now(evidence.queries, study))
    if now.queries is evidence.queries or now.groups.same_as(evidence.groups):
        return now
    return replace(now, study=replace(evidence.study, groups_at_launch=evidence.groups.count))


def groups_of(queries: pd.DataFrame, image_hashes: Mapping[str, str]) -> Groups:
    """Find the groups of all a study's queries."""
    return find_groups(queries["query"], [queries], image_hashes)


def question_on_names(queries: pd.DataFrame, groups: Groups) -> tuple[str, bool]:
    """Ask whether queries with like names are groups, and tell whether that must be answered."""
    found = unexplained_namesakes(queries["query"], [queries], groups)
    if found is None:
        return "", False
    return (
        f"Are {some(found.example, most=3)} seeds of one prompt, or crops of one photo? Counting such "
        "queries as independent names false winners. Write `group_by_name: true` for "
        f"{found.stems.nunique():,} groups like that one, or `group_by_name: false` if they are unrelated; "
        "or add a column 'group' to a queries table.",
        found.marked,
    )
