"""Fill in report.html: one file that holds its styles, pictures and downloads, and reads without scripts."""

import base64
import hashlib
import platform
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from evalkit_analysis.base.thumbnails import jpeg, thumbnail
from evalkit_analysis.base.wording import counted
from evalkit_analysis.canonical import fingerprints
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.cards import MOST_PICTURES, Card, pictured
from evalkit_analysis.report.contents import Contents
from evalkit_analysis.report.latex import latex
from evalkit_analysis.report.methods import own_version
from evalkit_analysis.report.notes import changed_settings
from evalkit_analysis.report.parts import ReportFigure

_LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")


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


def _pictures(found: Findings, cards: list[Card]) -> dict[str, bytes]:
    items = pictured(cards, found.evidence)[:MOST_PICTURES]
    with ThreadPoolExecutor(4) as threads:
        small = threads.map(lambda item: thumbnail(found.evidence.images[item]), items)
        return {item: jpeg(picture) for item, picture in zip(items, small, strict=True) if picture}


def page(found: Findings, contents: Contents, drawn: Mapping[ReportFigure, Drawn]) -> str:
    """Render the report."""
    environment = Environment(
        loader=PackageLoader("evalkit_analysis.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(encoded=_encoded, latex=partial(latex, simulated=found.study.simulated))
    script = files("evalkit_analysis.report").joinpath("templates/report.js").read_text("utf-8")
    summary, own, pictures = contents.summary, own_version(), _pictures(found, contents.cards)
    return environment.get_template("report.html").render(
        found=found,
        study=found.study,
        title=found.study.name or next(iter(found.evidence.sources), "Pairwise votes"),
        counts=_counts(found, len(summary.methods)),
        contents=contents,
        summary=summary,
        lead_figure=next((figure for figure in drawn if figure.name == summary.figure), None),
        drawn=drawn,
        file_names=contents.table_names,
        anchors=contents.anchors,
        scored=list(dict.fromkeys(name for card in contents.cards for name in card.scores)),
        pictures=list(pictures.values()),
        picture_numbers={item: number for number, item in enumerate(pictures)},
        script=script,
        script_hash=_encoded(hashlib.sha256(script.encode()).digest()),
        versions={"evalkit": own, "Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        changes=changed_settings(found),
        hashes=fingerprints(found.evidence),
    )
