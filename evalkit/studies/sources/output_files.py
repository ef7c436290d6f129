"""Find the methods of a study of outputs, and each one's files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evalkit.files.ids import without_suffix
from evalkit.files.images import ImageIndex, Location, find_images
from evalkit.files.patterns import METHOD, Pattern, readings
from evalkit.studies.settings import Several, Study, named
from evalkit_analysis.base.errors import EvalkitError, some

REFERENCE = "reference"
"""An output's id is its method, query and suffix, as in ``ours/cat.png``. A reference's starts with this."""

_Patterns = dict[str, Pattern]


@dataclass(frozen=True)
class Context:
    """What a study's project, its earlier rounds and its launch say about its outputs."""

    folder: Path = Path()
    """That of experiments.yaml."""
    inherited: tuple[Several[Path], ...] = ()
    """The `outputs` of the entries that the study extends, nearest first."""
    has_own_outputs: bool = True
    earlier_methods: Collection[str] = ()
    launched_methods: Collection[str] = ()
    queries: Collection[str] = ()
    """Those that are launched, here or in an earlier round."""


class Outputs(ImageIndex):
    """Every output and reference by id, and any `images` that the study has for practice and gold pairs.

    ``newcomers`` are methods that match a pattern but are not the study's.
    ``unsplit`` are patterns whose files do not show where the method's name ends.
    """

    def __init__(self, study: Study, context: Context) -> None:
        self.study, self.context = study, context
        self.listed = cache(find_images)
        self.references = Pattern.of(study.references) if study.references else None
        self._reference_files = self._matches(self.references) if self.references else {}
        self.unsplit: list[Pattern] = []
        self.patterns, self.newcomers = self._choose_methods()
        if self.references and REFERENCE in self.patterns:
            raise EvalkitError(f"outputs: {REFERENCE!r} is kept for the references. Rename that method.")
        if slashed := [name for name in self.patterns if "/" in name]:
            raise EvalkitError(f"outputs: a method's name cannot hold a slash. Rename {some(slashed)}.")
        own = self.listed(study.images) if study.images else ImageIndex({})
        locations = dict(own) | dict(self._locations_by_id())
        super().__init__(locations, [*own.notes, *self._left_out(set(locations.values()))])

    def _choose_methods(self) -> tuple[_Patterns, _Patterns]:
        context = self.context
        listed, matched = self._methods_in(self.study.outputs or ())
        found = listed | matched
        wanted = {*context.earlier_methods, *found}
        for given in context.inherited:
            if context.has_own_outputs and wanted <= found.keys():
                break
            earlier = {method: each for part in self._methods_in(given) for method, each in part.items()}
            renamed = {method for method, each in earlier.items() if each in found.values()} - wanted
            found = {method: each for method, each in earlier.items() if method not in renamed} | found
        if context.launched_methods:
            wanted = {*context.launched_methods, *listed}
        elif not context.has_own_outputs:
            wanted = set(found)
        kept = {method: each for method, each in found.items() if method in wanted}
        return kept, {method: each for method, each in found.items() if method not in wanted}

    def _methods_in(self, given: Several[Path]) -> tuple[_Patterns, _Patterns]:
        """Return the methods that a setting lists, and those that its ``{method}`` matches."""
        if isinstance(given, dict):
            return {method: Pattern.of(path).of_method(method) for method, path in given.items()}, {}
        if len(given) == 1 and METHOD not in str(given[0]) and Pattern.of(given[0]).folder == given[0]:
            # A lone folder holds a folder for each method, unless it is a follow-up's new method.
            inside, earlier = self._matched(Pattern.of(given[0] / METHOD)), self.context.earlier_methods
            if not earlier or not inside.keys().isdisjoint(earlier):
                return {}, inside
        matched: _Patterns = {}
        for path in (path for path in given if METHOD in str(path)):
            matched |= self._matched(Pattern.of(path))
        single = tuple(path for path in given if METHOD not in str(path))
        listed = named(single, "outputs", lambda path: Pattern.of(path).folder.resolve().name)
        if twice := sorted(listed.keys() & matched.keys()):
            raise EvalkitError(f"outputs: two entries give {some(twice)}. List each method once.")
        return {method: Pattern.of(path) for method, path in listed.items()}, matched

    def _matched(self, pattern: Pattern) -> _Patterns:
        in_folder = METHOD in str(pattern.folder)
        found = {}
        for method in pattern.methods_with_folders() if in_folder else self._methods_in_names(pattern):
            own = pattern.of_method(method)
            folder = own.folder.resolve()
            holds_references = self.references and self.references.folder.resolve().is_relative_to(folder)
            if holds_references and self._matches(own).keys() <= self._reference_files.keys():
                continue
            if in_folder and self.study.images and folder == self.study.images.resolve():
                continue
            # A link was once named after the folder that it leads to.
            was_linked = in_folder and folder.name in self._known_methods and own.folder.is_symlink()
            found[folder.name if was_linked and method not in self._known_methods else method] = own
        return found

    @property
    def _known_methods(self) -> set[str]:
        return {*self.context.earlier_methods, *self.context.launched_methods}

    def _methods_in_names(self, pattern: Pattern) -> list[str]:
        """Split names into method and query: as they were launched, as the references are, or evenly."""
        queries = set(map(without_suffix, self.context.queries))
        queries = queries or {query for query, _ in self._reference_files.values()}
        methods, files = self._known_methods, []
        for splits in filter(None, map(pattern.splits, self.listed(pattern.folder))):
            splits = [split for split in splits if split.query in queries] or splits
            files.append([split for split in splits if split.method in methods] or splits)
        if any(len(splits) > 1 for splits in files):
            if len(even := readings(files)) == 1:
                return even[0]
            if not self.context.launched_methods:
                self.unsplit.append(pattern)
        return sorted({splits[0].method for splits in files})

    def _matches(self, pattern: Pattern) -> dict[str, tuple[str, str]]:
        """Return the query and the name of each file that matches, by its real path."""
        folder, names = pattern.folder.resolve(), self.listed(pattern.folder)
        return {f"{folder}/{name}": (query, name) for name in names if (query := pattern.query_in(name))}

    def _locations_by_id(self) -> Iterator[tuple[str, Location]]:
        """Of the patterns that match a file, the closest gets it: ``{query}_ours`` before ``{query}``."""
        patterns = self.patterns | ({REFERENCE: self.references} if self.references else {})
        folders = {pattern.folder for pattern in patterns.values()}
        rivals = [pattern for pattern in self.newcomers.values() if pattern.folder in folders]
        matches = {pattern: self._matches(pattern) for pattern in (*patterns.values(), *rivals)}
        shortest: dict[str, int] = {}
        for files in matches.values():
            for path, (query, _) in files.items():
                shortest[path] = min(len(query), shortest.get(path, len(query)))
        for prefix, pattern in patterns.items():
            for path, (query, name) in matches[pattern].items():
                if len(query) == shortest[path] or pattern is self.references:
                    suffix = name.removeprefix(without_suffix(name))
                    yield f"{prefix}/{query}{suffix}", self.listed(pattern.folder)[name]

    def _left_out(self, used: set[Location]) -> Iterator[str]:
        patterns = filter(None, (*self.patterns.values(), self.references))
        indexes = list(map(self.listed, dict.fromkeys(pattern.folder for pattern in patterns)))
        yield from (note for index in indexes for note in index.notes)
        if spare := [place for index in indexes for place in index.values() if place not in used]:
            yield f"These images are no method's output, and are left out: {some(spare, most=3)}."
