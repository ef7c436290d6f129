"""Make the copy of an image that workers see."""

import hashlib
from typing import NamedTuple

from evalkit.files.images import ImageIndex, open_image, open_whole, read_bytes
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.spool import Spool
from evalkit_analysis.stills.decoding import Treatment
from evalkit_analysis.stills.encoding import digest, to_jpeg, to_lossless


class Copied(NamedTuple):
    """What was learnt in copying an image. Only a copy without loss has a ``pixels_hash``."""

    file_hash: str
    pixels_hash: str
    size: tuple[int, int]
    treatment: Treatment


class Copier:
    """Keeps in ``copies`` a JPEG of at most ``size`` pixels a side or, with no size, every pixel."""

    def __init__(self, images: ImageIndex, *, size: int | None) -> None:
        self.images, self.size = images, size
        self.copies = Spool()
        self._copied: dict[tuple[str, bool], Copied | EvalkitError] = {}

    def copy(self, item: str, *, on_grey: bool = False) -> Copied | EvalkitError:
        """Copy an image unless that is done, or return why it cannot be. Threads may share this."""
        if (item, on_grey) not in self._copied:
            try:
                self._copied[item, on_grey] = self._make(item, on_grey)
            except EvalkitError as error:  # its traceback would keep the file's bytes alive
                self._copied[item, on_grey] = EvalkitError(str(error))
        return self._copied[item, on_grey]

    def _make(self, item: str, on_grey: bool) -> Copied:
        location = self.images[item]
        data = read_bytes(location)
        if self.size:
            decoded = open_image(location, size=self.size, data=data, on_grey=on_grey)
        else:
            decoded = open_whole(location, data=data, on_grey=on_grey)
        picture = decoded.picture
        self.copies.add(item, to_jpeg(picture) if self.size else to_lossless(picture))
        pixels_hash = "" if self.size else digest(picture)
        return Copied(hashlib.sha256(data).hexdigest(), pixels_hash, picture.size, decoded.treatment)
