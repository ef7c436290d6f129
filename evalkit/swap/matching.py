"""Join files that spell the same image's id differently."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from evalkit.files.annotations import ByItem
from evalkit.files.images import without_suffix
from evalkit_analysis.errors import EvalkitError, some

T = TypeVar("T")


def _slashed(item: str) -> str:
    return without_suffix(item.replace("\\", "/").removeprefix("./"))


def _name(item: str) -> str:
    return _slashed(item).rpartition("/")[2]


def _coco_number(item: str) -> str:
    """Reduce COCO's twelve-digit file names to the image's number. Other zeros count: 007 is not 7."""
    coco = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?(\d{12})", _name(item))
    return str(int(coco[1])) if coco else _name(item)


def _shares_path(item: str, other: str) -> bool:
    short, long = sorted((f"/{_slashed(item)}", f"/{_slashed(other)}"), key=len)
    return long.endswith(short) or _name(item) != _name(other)


def _join(items: Sequence[str], spellings: Mapping[str, str], key: Callable[[str], str]) -> dict[str, str]:
    ours, theirs = Counter(map(key, items)), Counter(map(key, spellings))
    spelt = {key(other): other for other in spellings}
    pairs = ((item, spelt[key(item)]) for item in items if ours[key(item)] == theirs[key(item)] == 1)
    return {item: spellings[other] for item, other in pairs if _shares_path(item, other)}


def match(items: Sequence[str], known: Mapping[str, T]) -> dict[str, T]:
    """Look up each of ``items`` that ``known`` has.

    One side may leave off the suffix or leading folders, or give a COCO image by its number. A shortened id
    counts only where it names one image on each side.
    """
    own = {name: name for name in known}
    found = {item: item for item in items if item in known}
    for key in (_slashed, _name, _coco_number):
        if len(found) < min(len(items), len(known)):
            found = _join(items, own, key) | found
    if not found and isinstance(known, ByItem):
        numbers = {number: name for name, number in known.numbers.items() if name in known}
        found = _join(items, numbers, _coco_number)
    return {item: known[found[item]] for item in items if item in found}


def match_file(items: Sequence[str], known: Mapping[str, T], path: Path) -> dict[str, T]:
    """Run `match` on the contents of a file, which must share some image with the features."""
    found = match(items, known)
    if not found:
        raise EvalkitError(
            f"{path}: none of its items ({some(list(known)[:3])}, …) is among the features' items "
            f"({some(items[:3])}, …). Use the same ids in both files."
        )
    return found
