"""Fill in report.html: one file that holds its styles, pictures and downloads, and reads without scripts."""

import base64
import hashlib
import platform
import re
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evalkit_analysis import viewer
from evalkit_analysis.base.wording import counted
from evalkit_analysis.canonical import fingerprints
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.contents import Contents
from evalkit_analysis.report.latex import escape
from evalkit_analysis.report.methods import own_version
from evalkit_analysis.report.notes import changed_settings
from evalkit_analysis.report.parts import ReportFigure
from evalkit_analysis.report.pictures import MOST_MEGABYTES, picture_paths, thumbnails
from evalkit_analysis.report.tables import ReportTable

_LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")
_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("cards.js", "inspect.js", "report.js")


class Drawn(NamedTuple):
    """A figure's file name, and its bytes by suffix."""

    name: str
    formats: Mapping[str, bytes]


def _encoded(content: bytes | str) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def _counts(found: Findings, methods: int) -> list[str]:
    counts = [counted(found.votes, "vote")]
    if found.workers:
        counts.append(counted(found.workers, "worker"))
    counts.append(numbers.sample(found.queries, found.groups))
    if methods:
        counts.append(counted(methods, "method"))
    if criteria := found.evidence.criteria:
        counts.append(counted(len(criteria), "criterion", "criteria"))
    return counts


def _script() -> str:
    """Join the modules into one, since a page that is opened as a file can import nothing."""
    modules = [*(viewer.FOLDER / name for name in viewer.SCRIPTS), *(_TEMPLATES / name for name in _SCRIPTS)]
    return re.sub(r"(?m)^import .*\n", "", "\n".join(module.read_text("utf-8") for module in modules))


def page(
    found: Findings,
    contents: Contents,
    drawn: Mapping[ReportFigure, Drawn],
    floats: Mapping[ReportTable, str],
    tables: Collection[str],
) -> str:
    """Render the report. ``floats`` has each table as LaTeX, and ``tables`` names the results' files."""
    environment = Environment(
        loader=FileSystemLoader([_TEMPLATES, viewer.FOLDER]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(encoded=_encoded, as_latex=escape)
    script = _script()
    summary, own, pictures = contents.summary, own_version(), thumbnails(found.evidence, contents.cards)
    return environment.get_template("report.html").render(
        found=found,
        study=found.study,
        title=found.study.name or next(iter(found.evidence.sources), "Pairwise votes"),
        counts=_counts(found, len(summary.methods)),
        contents=contents,
        summary=summary,
        lead_figure=next((figure for figure in drawn if figure.name == summary.figure), None),
        drawn=drawn,
        floats=floats,
        file_names=contents.table_names,
        anchors=contents.anchors,
        tables=tables,
        own_pixels=picture_paths(found.evidence, contents.cards),
        most_megabytes=MOST_MEGABYTES,
        pictures=list(pictures.values()),
        picture_numbers={item: number for number, item in enumerate(pictures)},
        script=script,
        script_hash=_encoded(hashlib.sha256(script.encode()).digest()),
        versions={"evalkit": own, "Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        changes=changed_settings(found),
        hashes=fingerprints(found.evidence),
    )
