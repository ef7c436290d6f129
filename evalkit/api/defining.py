"""Define a study in Python, and keep its settings where every command finds them."""

from collections.abc import Mapping
from numbers import Number
from pathlib import Path, PurePath
from typing import Any

import yaml

from evalkit.files.yaml_file import MAX_DEPTH, read_yaml
from evalkit.studies.freezing import edited_settings, refusal
from evalkit.studies.project import FILE, defined_in, load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.output_files import writing
from evalkit_hits.store.studies import find_study


def define(
    name: str, settings: Mapping[str, Any], *, file: str | Path = FILE, overwrite: bool = False
) -> str:
    """Make a study of a dict, and return its name, which every other function and command then takes.

    The settings are checked, and saved as experiments.d/NAME.yaml, so the study outlives this process.
    A second call replaces them, but refuses any change to a launched design.

    Parameters
    ----------
    settings
        What experiments.yaml would hold below the study's name. Paths may be `pathlib.Path` objects.
    file
        The project that the study joins. It need not exist, and is never written. Relative paths start
        from its folder, which also gets the database.
    overwrite
        Replace saved settings even if they were edited by hand since.
    """
    entry = _as_text(settings, (name,))
    project = load_project(file, defining={name: entry})
    if ("studies", name) in project.lines:
        raise EvalkitError(
            f"{project.file} already has a study {name!r}. Edit it there, or use another name."
        )
    study = project.study(name)
    with project.store() as store:
        if (launched := find_study(store, name)) and (edits := edited_settings(store, launched, study)):
            raise EvalkitError(refusal(name, edits))
    with writing(defined_in(project.file) / f"{name}.yaml", kind="study", overwrite=overwrite) as scratch:
        scratch.write_text(yaml.safe_dump(entry, sort_keys=False, allow_unicode=True), "utf-8")
        read_yaml(scratch)  # a file past the reader's limits would shut out every study of the project
    return name


def _as_text(value: object, where: tuple[str, ...]) -> Any:
    """Return a setting as `read_yaml` would: text or null, in lists and mappings."""
    if len(where) > MAX_DEPTH:
        raise EvalkitError(f"{'.'.join(where)}: this is nested over {MAX_DEPTH} levels deep. Flatten it.")
    if isinstance(value, Mapping):
        return {str(key): _as_text(inner, (*where, str(key))) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(inner, (*where, str(at))) for at, inner in enumerate(value)]
    if isinstance(value, str | Number | PurePath):
        return str(value)
    if value is not None:
        raise EvalkitError(
            f"{'.'.join(where)}: a {type(value).__name__} cannot be a setting. "
            "Give text, a number, a list or a dict. Save a table or an array to a file, and give its path."
        )
    return None
