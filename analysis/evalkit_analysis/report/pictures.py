"""The cards' pictures: thumbnails for the page, and outputs with their own pixels for files beside it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from evalkit_analysis.base.thumbnails import jpeg, thumbnail
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.report.cards import MOST_PICTURES, Card, pictured

MOST_MEGABYTES = 200


class PictureFile(NamedTuple):
    """A file in the report's folder."""

    path: str
    content: bytes


def thumbnails(evidence: Evidence, cards: list[Card]) -> dict[str, bytes]:
    """Return a small JPEG of each item that the page has room for."""
    items = pictured(cards, evidence)[:MOST_PICTURES]
    with ThreadPoolExecutor(4) as threads:
        small = threads.map(lambda item: thumbnail(evidence.images[item]), items)
        return {item: jpeg(picture) for item, picture in zip(items, small, strict=True) if picture}


def own_pixels(evidence: Evidence, cards: list[Card]) -> dict[str, PictureFile]:
    """Return outputs and references as workers saw them, by item. Other studies have none.

    Cards come whole, from the one where the answer's method does worst, until the limit is reached.
    """
    facts = evidence.study and evidence.study.images
    if not facts or facts.jpeg_quality is not None:
        return {}
    shown = set(pictured(cards, evidence)[:MOST_PICTURES])
    files: dict[str, PictureFile] = {}
    room = MOST_MEGABYTES * 10**6
    for card in sorted(cards, key=lambda card: [outcome.score for _, outcome in card.outcomes[:1]]):
        contents = {item: evidence.images[item] for item in pictured([card], evidence) if item in shown}
        if all(content.startswith(b"RIFF") for content in contents.values()):  # a bundle's are PNG thumbnails
            room -= sum(len(content) for item, content in contents.items() if item not in files)
            if room < 0:
                break
            files |= {item: _file(content) for item, content in contents.items()}
    return files


def _file(content: bytes) -> PictureFile:
    """Name a picture by its content, which nobody can guess. The dashboard relies on that."""
    return PictureFile(f"pictures/{hashlib.sha256(content).hexdigest()[:24]}.webp", content)
