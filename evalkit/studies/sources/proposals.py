"""Stop a study whose outputs are misread, and propose settings that have been tried on its files."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from os.path import commonprefix
from pathlib import Path
from textwrap import indent

import pandas as pd
import yaml

from evalkit.files.ids import without_suffix
from evalkit.files.patterns import METHOD, QUERY, Pattern, readings, root_of
from evalkit.studies.project import paths_of
from evalkit.studies.sources.output_files import REFERENCE, Outputs
from evalkit.studies.sources.outputs import mismatch
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_hits.design import Query

_Layout = dict[str, Pattern]
"""A pattern for each method, and for `REFERENCE`."""

_MANY_IDENTICAL = 0.25  # of the queries. An input beside each output makes half
_IN_ONE_FOLDER = [f"{a}{mark}{b}" for a, b in ((QUERY, METHOD), (METHOD, QUERY)) for mark in "_-."]
_REFERENCE_NAMES = {"gt", "hr", "hq", "ref", "reference", "truth"}


def refuse_mismatch(found: Outputs, queries: pd.DataFrame | None) -> None:
    """Stop unless every method has a file for every query."""
    if not (problem := mismatch(found, queries)):
        return
    if found.unsplit:  # every reading is offered, as none is likelier
        layouts = _in_one_folder(found, found.unsplit)
        proposals = [_proposal(found, queries, [layout]) for layout in layouts[:3]]
    else:
        root = root_of(paths_of(found.study.outputs)[0])
        layouts = _in_one_folder(found, [Pattern(root, tail) for tail in _IN_ONE_FOLDER])
        proposals = [_proposal(found, queries, [*_with_affixes(found, queries), *layouts])]
    raise EvalkitError(problem + "".join(proposals))


def question_on_identical(found: Outputs, queries: Collection[Query]) -> Iterator[str]:
    """Ask about many queries that are identical in every method, unless the study chose its queries."""
    same = [query.name for query in queries if len(set(query.lists.values())) == 1]
    differ = sorted({query.name for query in queries}.difference(same))
    if found.study.queries or found.study.extends or not differ or not _many(len(same), len(queries)):
        return
    # Only whole words go into a pattern: fake/ and _fake_B, and not the last letter of every query.
    before = re.sub(r"[^\W_]*$", "", _common_prefix(differ))
    after = re.sub(r"^[^\W_]*", "", _common_suffix(differ))
    layouts = []
    for tail in QUERY + after, before + QUERY:
        left = sum(bool(Pattern(Path(), tail).query_in(name)) for name in same)
        if not _many(left, left + len(differ)):
            narrowed = {
                method: Pattern(each.folder, each.tail.replace(QUERY, tail))
                for method, each in found.patterns.items()
            }
            layouts.append(narrowed)
    yield (
        f"outputs: {len(same):,} of {len(queries):,} queries are identical in every method, as inputs that "
        f"lie beside the outputs are: {some(same, most=10)}. They would tie, and pull every share towards "
        "50%. If they are outputs, list all the queries in a `queries` table. If not, leave them out "
        f"with a pattern.{_proposal(found, None, layouts)}"
    )


def _many(identical: int, queries: int) -> bool:
    return identical > 1 and identical >= _MANY_IDENTICAL * queries


def _common_prefix(names: Iterable[str]) -> str:
    return commonprefix(list(names))  # noqa: RUF071 (letters are meant, and not folders)


def _common_suffix(names: Iterable[str]) -> str:
    return _common_prefix(name[::-1] for name in names)[::-1]


def _in_one_folder(found: Outputs, patterns: list[Pattern]) -> list[_Layout]:
    """List the readings of names that hold their method. Few methods with short names come first."""
    layouts = []
    for pattern in patterns:
        with suppress(EvalkitError):  # the folder holds no images
            for methods in readings(list(filter(None, map(pattern.splits, found.listed(pattern.folder))))):
                roles = {REFERENCE if name.lower() in _REFERENCE_NAMES else name: name for name in methods}
                layouts.append({role: pattern.of_method(name) for role, name in roles.items()})
    return sorted(layouts, key=lambda layout: (len(layout), REFERENCE not in layout, len("".join(layout))))


def _with_affixes(found: Outputs, queries: pd.DataFrame | None) -> Iterator[_Layout]:
    """Find what each folder puts before and after the queries' names."""
    patterns = found.patterns | ({REFERENCE: found.references} if found.references else {})
    stems = {role: set(map(without_suffix, found.listed(each.folder))) for role, each in patterns.items()}
    if queries is not None:
        guesses = [set(map(without_suffix, queries["query"]))]
    else:  # one folder's names as they are, or less the words that all of them end or start with
        folders = sorted(stems.values(), key=lambda names: min(map(len, names)))
        guesses = [trim(names) for trim in (set, _less_ending, _less_both_ends) for names in folders]
    for names in filter(all, filter(None, guesses)):
        tails = {role: _tails(stems[role], names) for role in patterns}
        if all(len(fitting) == 1 for fitting in tails.values()):
            yield {role: Pattern(patterns[role].folder, tail) for role, (tail,) in tails.items()}


def _less_ending(names: set[str]) -> set[str]:
    ending = re.sub(r"^[^\W_]*(?=[\W_])", "", _common_suffix(names))
    return {name.removesuffix(ending) for name in names}


def _less_both_ends(names: set[str]) -> set[str]:
    start = re.sub(r"(?<=[\W_])[^\W_]*$", "", _common_prefix(names))
    return _less_ending({name.removeprefix(start) for name in names})


def _tails(stems: set[str], queries: set[str]) -> list[str]:
    """List the tails by which ``stems`` has a file for every query."""
    longest = max(sorted(queries), key=len)
    around = [stem.partition(longest) for stem in stems if longest in stem]
    return [a + QUERY + b for a, _, b in around if all(a + query + b in stems for query in queries)]


def _proposal(found: Outputs, queries: pd.DataFrame | None, layouts: Iterable[_Layout]) -> str:
    """Word the first of ``layouts`` that works: as one pattern if that does, or else as a mapping."""
    context = replace(found.context, has_own_outputs=True)
    for layout in layouts:
        paths = {role: _written(found, pattern) for role, pattern in layout.items()}
        references = paths.pop(REFERENCE, None)
        as_before = (None, found.references and _written(found, found.references))
        changed = {} if references in as_before else {"references": references}
        if context.inherited:
            paths = {method: path for method, path in paths.items() if method not in context.earlier_methods}
        shared = {
            re.sub(rf"(?<![^\W_]|\{{){re.escape(method)}(?![^\W_])", METHOD, path)
            for method, path in paths.items()
        }
        for outputs in [*shared, paths] if len(shared) == 1 < len(paths) else [paths]:
            places = {method: context.folder / path for method, path in paths.items()}
            settings = {
                "outputs": (context.folder / outputs,) if isinstance(outputs, str) else places,
                "references": context.folder / references if references else found.study.references,
            }
            with suppress(EvalkitError):
                tried = Outputs(found.study.model_copy(update=settings), context)
                if tried.patterns.keys() == {*paths, *context.earlier_methods} and not mismatch(
                    tried, queries
                ):
                    lines = yaml.safe_dump(
                        {"outputs": outputs} | changed, sort_keys=False, allow_unicode=True, width=10_000
                    )
                    methods = some(tried.patterns, most=10)
                    return f"\n    To compare {methods}, write:\n{indent(lines, '    ').rstrip()}"
    return ""


def _written(found: Outputs, pattern: Pattern) -> str:
    """Spell a pattern as experiments.yaml would, with its files' suffix if they have but one."""
    names = filter(pattern.query_in, found.listed(pattern.folder))
    suffixes = {name.removeprefix(without_suffix(name)) for name in names}
    if len(suffixes) == 1 and pattern.tail != QUERY:
        pattern = Pattern(pattern.folder, without_suffix(pattern.tail) + suffixes.pop())
    path, base = pattern.path, found.context.folder
    return (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()
