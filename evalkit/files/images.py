"""Find a collection's images, in a folder or a table of paths or URLs, and open them safely."""

import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image, ImageCms, ImageOps

from evalkit_analysis.errors import EvalkitError

if TYPE_CHECKING:
    import httpx

Location = Path | str
"""A file, or a URL."""

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".avif"}
MAX_PIXELS = 89_000_000  # just under the size at which Pillow starts to warn
MAX_BYTES = 200 * 2**20
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
_PLACES = ("path", "url", "file", "filename", "image")


class ImageIndex(Mapping[str, Location]):
    """Locations by item id. A lookup may leave off the suffix or the folders, if that names one image."""

    def __init__(self, locations: Mapping[str, Location]) -> None:
        self._locations = dict(locations)
        short = [(alias, item) for item in locations for alias in _aliases(item)]
        counts = Counter(alias for alias, _ in short)
        self._aliases = {alias: item for alias, item in short if counts[alias] == 1}

    def full_name(self, item: str) -> str:
        """Return the id under which ``item`` is listed, or ``item`` itself if it is unknown."""
        return item if item in self._locations else self._aliases.get(item, item)

    def every_spelling(self) -> list[str]:
        """List every id that finds an image."""
        return [*self._locations, *self._aliases]

    def spellings(self, item: str) -> list[str]:
        """List every id that names the same image as ``item``."""
        full = self.full_name(item)
        return [full, *(alias for alias in _aliases(full) if self.full_name(alias) == full)]

    def __getitem__(self, item: str) -> Location:
        return self._locations[self.full_name(item)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)


def without_suffix(item: str) -> str:
    """Return an id less its image suffix."""
    stem, dot, suffix = item.rpartition(".")
    return stem if (dot + suffix).lower() in SUFFIXES else item


def _aliases(item: str) -> set[str]:
    composed = unicodedata.normalize("NFC", item)  # macOS may store an accent as a letter of its own
    forms = {form for whole in (item, composed) for form in (whole, whole.rpartition("/")[2])}
    return (forms | set(map(without_suffix, forms))) - {item}


def find_images(source: Path) -> ImageIndex:
    """List the images below a folder, by relative path, or those in a table of `item` and `path` or `url`."""
    source = Path(source)
    if not source.is_dir():
        return _from_table(source)
    found = {path.relative_to(source).as_posix(): path for path in _pictures_below(source)}
    found = dict(sorted(found.items()))
    if not found:
        raise EvalkitError(f"{source}: the folder holds no images. Add JPEG, PNG or WebP files.")
    return ImageIndex(found)


def _pictures_below(folder: Path) -> Iterator[Path]:
    visited = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        visited.add(Path(place).resolve())
        folders[:] = sorted(n for n in folders if n[0] != "." and Path(place, n).resolve() not in visited)
        for path in (Path(place, name) for name in files if name[0] != "."):
            if path.suffix.lower() in SUFFIXES:
                if re.search("[\ud800-\udfff]", str(path.relative_to(folder))):
                    raise EvalkitError(f"{str(path)!a}: the file's name is not UTF-8. Rename it.")
                yield path


def _from_table(source: Path) -> ImageIndex:
    from evalkit.files.table import read_table

    if not source.exists():
        raise EvalkitError(f"{source}: there is no such folder or file. Check the path.")
    table = read_table(source, expect=("item", *_PLACES))
    column = table.find(*_PLACES) or "path"
    places = table.text(column)
    named_by = "item" if table.find("item") else column
    items = table.text(named_by)
    table.refuse(items.duplicated(), named_by, "is listed twice. Keep one row.")
    return ImageIndex(
        {
            item: place if place.lower().startswith(("http://", "https://")) else source.parent / place
            for item, place in zip(items, places, strict=True)
        }
    )


@cache
def _client() -> "httpx.Client":
    import httpx

    return httpx.Client(follow_redirects=True, timeout=30)


def _download(url: str) -> bytes:
    import httpx

    data = bytearray()
    try:
        with _client().stream("GET", url) as reply:
            for chunk in reply.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
        raise EvalkitError(f"{url}: the image cannot be fetched ({reason}). Check the address.") from None
    return bytes(data)


def read_bytes(location: Location) -> bytes:
    """Return an image file's bytes as they are."""
    if isinstance(location, str):
        data = _download(location)
    elif location.is_file():
        with location.open("rb") as file:
            data = file.read(min(location.stat().st_size, MAX_BYTES + 1))
    else:
        raise EvalkitError(f"{location}: the image is missing. Restore it or correct the path.")
    if len(data) > MAX_BYTES:
        raise EvalkitError(f"{location}: the image is over {MAX_BYTES >> 20} MiB. Scale it down.")
    return data


def open_image(location: Location, *, data: bytes | None = None, size: int | None = None) -> Image.Image:
    """Decode an image, or its ``data`` if already read, to upright RGB of at most ``size`` pixels a side."""
    encoded = io.BytesIO(read_bytes(location) if data is None else data)
    try:
        image: Image.Image = Image.open(encoded, formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if size:
            image.draft("RGB", (size, size))
        image = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise EvalkitError(f"{location}: the image has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except Exception:  # damaged files make Pillow raise errors of nearly every kind
        raise EvalkitError(
            f"{location}: the image is truncated, damaged or not an image. Replace it."
        ) from None
    if image.mode == "F":
        raise EvalkitError(f"{location}: the image has floating-point pixels. Save it with 8 bits a channel.")
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError):  # a browser too would ignore a broken profile
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    if image.mode.startswith("I"):  # 16 bits a pixel, which a plain conversion would clip to white
        image = image.convert("I").point(lambda value: value / 257)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    if size:
        image.thumbnail((size, size), Image.Resampling.LANCZOS)
    return image


def render(location: Location, *, size: int, data: bytes | None = None) -> bytes:
    """Return an upright JPEG of at most ``size`` pixels a side, with no metadata."""
    image = open_image(location, data=data, size=size)
    image.info.clear()
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()
