"""Make the copies of a study's images that workers see, on every core and in flat memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from evalkit.files.images import ImageIndex, in_parallel, open_image, open_whole, read_bytes
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.progress import Progress
from evalkit_analysis.base.spool import Spool
from evalkit_analysis.stills.decoding import Remark, Step
from evalkit_analysis.stills.encoding import to_jpeg, to_lossless
from evalkit_hits.design import Design

_NOTES: dict[Remark, str] = {
    "brightened": "These images do not use the range of a 16-bit file, so they are scaled to be visible: {}. "
    "Save them with 8 bits to set their brightness yourself.",
    "on_grey": "These images are white at the edge of their transparency, or share a query with an output "
    "that is, so they are shown on grey, where others are on white: {}. "
    "Save them without transparency to choose the backdrop yourself.",
    "first_frame": "Only one frame or page of these images is shown: {}.",
    "dark": "These images are very dark: {}. Look at them in the dashboard's preview.",
}


@dataclass
class Resized:
    """Each item's copy and the SHA-256 of its original, the items that had each step, and the problems."""

    copies: Spool = field(default_factory=Spool)
    hashes: dict[str, str] = field(default_factory=dict)
    remarked: dict[Step, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        return [
            note.format(some(self.remarked[kind])) for kind, note in _NOTES.items() if kind in self.remarked
        ]


def shown_together(design: Design) -> list[set[str]]:
    """List the images of each query and of each practice pair."""
    queries = [{query.target, *query.items}.union(*query.gold) for query in design.queries]
    practice = [{pair.target, pair.better, pair.worse} for pair in design.practice]
    return [items - {""} for items in (*queries, *practice)]


def resize(
    images: ImageIndex,
    items: Sequence[str],
    *,
    size: int | None,
    together: Sequence[set[str]] = (),
    progress: Progress,
) -> Resized:
    """Copy the images of ``items``, collecting problems instead of stopping at the first.

    A copy is a JPEG of at most ``size`` pixels a side or, with no size, the whole image without loss.
    The transparent images of each set in ``together`` get one backdrop.
    """
    decode = partial(open_image, size=size) if size else partial(open_whole)
    encode = to_jpeg if size else to_lossless

    def resize_one(item: str) -> tuple[str, bytes, list[Step]] | EvalkitError:
        try:
            location = images[item]
            data = read_bytes(location)
            decoded = decode(location, data=data)
        except EvalkitError as error:
            return EvalkitError(str(error))  # the original's traceback would keep the file's bytes alive
        return hashlib.sha256(data).hexdigest(), encode(decoded.picture), list(decoded.treatment)

    resized = Resized()
    for done, (item, result) in enumerate(zip(items, in_parallel(resize_one, items), strict=True), 1):
        if isinstance(result, EvalkitError):
            resized.problems.append(str(result))
        else:
            resized.hashes[item], copy, remarks = result
            resized.copies.add(item, copy)
            for remark in remarks:
                resized.remarked.setdefault(remark, []).append(item)
        progress("Resizing images" if size else "Encoding images", done, len(items))

    to_grey = _joining_grey(resized, together)
    copies = in_parallel(lambda item: encode(decode(images[item], on_grey=True).picture), to_grey)
    for item, copy in zip(to_grey, copies, strict=True):
        resized.copies.add(item, copy)
        resized.remarked["on_grey"].append(item)
    return resized


def _joining_grey(resized: Resized, together: Sequence[set[str]]) -> list[str]:
    """List the images on white that are shown with one on grey. A shared reference passes the grey on."""
    grey = set(resized.remarked.get("on_grey", ()))
    on_white = set(resized.remarked.get("backdrop", ())) - grey
    while joining := {item for items in together if items & grey for item in items & on_white} - grey:
        grey |= joining
    return sorted(on_white & grey)
