"""Turn an image file's bytes into the picture that a viewer would show. Every image comes through here."""

import io
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageFilter, ImageOps, UnidentifiedImageError

from evalkit_analysis.base.errors import EvalkitError

MAX_PIXELS = 89_000_000  # just under the size at which Pillow starts to warn
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF", "JPEG2000")
_HEIF_HEADERS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_DARK = 64  # of 255
_NEARLY_WHITE = 230  # of 255
_WHITE_OUTLINE = 0.2  # the share of an outline that may melt into a white backdrop
_GREY = (128, 128, 128)  # both white and black show on it
_SCREEN_GAMMA = 2.2
_PROFILE_HEADER = 128  # bytes, which hold the date on which it was made
_WHITE_IS_ZERO = 0  # TIFF 6.0, section 3
_ROUNDING = 2  # of 255: how far one sRGB profile may be from another

Remark = Literal["brightened", "on_grey", "first_frame", "dark"]
"""A way in which a picture may not look as its owner expects."""

Step = Literal[Remark, "rotation", "profile", "gamma", "cmyk", "backdrop"]
Treatment = dict[Step, object]
"""Each remark on a picture and each step that changed its look, with a value that tells how."""


class UnreadableImage(EvalkitError):
    """Says what is wrong and how to mend it. The caller adds which file it is."""


class MissingDecoder(UnreadableImage):
    """The file may be sound, but needs an extra that is not installed."""


@dataclass(frozen=True)
class Decoded:
    """An upright, opaque sRGB picture without metadata."""

    picture: Image.Image
    treatment: Treatment


def decode(data: bytes, *, size: int, on_grey: bool = False) -> Decoded:
    """Decode an image to at most ``size`` pixels a side. Colours are worked on after shrinking, for speed.

    With ``on_grey``, transparency is filled with grey even where white would do.
    """
    try:
        return _decode(data, size, on_grey)
    except UnreadableImage:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImage(f"the image has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except Exception:  # damaged files make Pillow raise errors of nearly every kind
        raise UnreadableImage("the image is truncated, damaged or not an image. Replace it.") from None


def is_ordinary(data: bytes) -> bool:
    """Say from its header whether an image is opaque, with 8-bit samples that are sRGB or profiled."""
    try:
        image = _open(data)
    except MissingDecoder:
        raise
    except Exception:  # as in `decode`
        return False
    profiled_otherwise = "icc_profile" in image.info and image.mode not in ("RGB", "CMYK")
    deep = image.mode.startswith("I") or _has_deep_colour(image)
    return not (deep or profiled_otherwise or image.has_transparency_data or _has_own_gamma(image))


@cache
def _register_heif() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise MissingDecoder(
            "a HEIC image needs evalkit's extra. Install it, as in pip install '.[heic]', or convert to JPEG."
        ) from None
    register_heif_opener()


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if not data.startswith(_HEIF_HEADERS, 4):
            raise
    _register_heif()
    return Image.open(io.BytesIO(data), formats=["HEIF"])


def _decode(data: bytes, size: int, on_grey: bool) -> Decoded:
    opened = _open(data)
    if opened.width * opened.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if opened.mode == "F":
        raise UnreadableImage("the image has floating-point pixels. Save it with 8 bits a channel.")
    treatment: Treatment = {}
    if opened.format != "MPO" and getattr(opened, "is_animated", False):  # MPO: a photo with its preview
        treatment["first_frame"] = True
    deep_colour = _has_deep_colour(opened)
    scale = size / max(opened.size)
    opened.draft(None, (math.ceil(opened.width * scale), math.ceil(opened.height * scale)))
    # A HEIC file comes already turned, with its orientation under another name.
    orientation = opened.info.get("original_orientation") or opened.getexif().get(ExifTags.Base.Orientation)
    if orientation in range(2, 9):
        treatment["rotation"] = orientation
    ImageOps.exif_transpose(opened, in_place=True)

    image: Image.Image = opened
    if opened.mode.startswith("I"):
        image = _from_deep_grey(opened, treatment)
    elif deep_colour and _brightest(opened) < 2**4:  # the top four of 16 bits are unused
        image = _from_deep_colour(opened, data, treatment)
    image = _in_plain_mode(image)
    image.thumbnail((size, size), Image.Resampling.LANCZOS)
    picture = _in_srgb(image, opened, treatment)
    if image.has_transparency_data:
        picture = _on_backdrop(picture, image.getchannel("A"), treatment, on_grey)
    if _brightest(picture) <= _DARK:
        treatment["dark"] = True
    if picture is opened:  # it is still tied to its file, whose reader needs the metadata
        picture = picture.copy()
    picture.info = {}
    return Decoded(picture, treatment)


def _brightest(image: Image.Image) -> int:
    counts = np.reshape(image.histogram(), (-1, 256))[:3]
    return int(np.flatnonzero(counts.any(axis=0))[-1])


def _in_plain_mode(image: Image.Image) -> Image.Image:
    """Expand palettes, single bits and colour keys, which cannot be resampled."""
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        mode = "LA" if grey else "RGBA"
    elif image.mode == "CMYK":
        mode = "CMYK"
    else:
        mode = "L" if grey else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _to_eight_bits(samples: NDArray[np.integer], treatment: Treatment) -> NDArray[np.uint8]:
    """Scale from 8, 12 or 16 bits, the fewest that hold every sample, or else from the samples' own range.

    Cameras and scanners store 12 bits in a 16-bit file without saying so. The steps are few, so that
    pictures from one instrument keep their brightness relative to each other.
    """
    black, white = min(int(samples.min()), 0), int(samples.max())
    if black == 0:
        white = next((2**bits - 1 for bits in (8, 12, 16) if white < 2**bits), white)
    if (black, white) != (0, 2**16 - 1):
        treatment.setdefault("brightened", (black, white))
    levels = np.subtract(samples, black, dtype=np.float32)
    levels *= 255 / max(white - black, 1)
    return np.asarray(np.rint(levels, out=levels), np.uint8)


def _from_deep_grey(image: Image.Image, treatment: Treatment) -> Image.Image:
    samples = np.asarray(image)
    grey = Image.fromarray(_to_eight_bits(samples, treatment))
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = ImageOps.invert(grey)  # Pillow does so only for 8 bits
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(samples != image.info["transparency"]))
    return grey


def _raw_mode(arguments: object) -> str:
    """Return Pillow's name for the layout of a tile's samples, such as ``RGB;16B``."""
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _has_deep_colour(unloaded: ImageFile.ImageFile) -> bool:
    return any(_raw_mode(tile.args).startswith(("RGB;16", "RGBA;16")) for tile in unloaded.tile)


def _from_deep_colour(high_bytes: Image.Image, data: bytes, treatment: Treatment) -> Image.Image:
    """Pillow keeps the high byte of 16-bit colour. Read in the other byte order, it gives the low one."""
    low_bytes = _open(data)
    for at, tile in enumerate(low_bytes.tile):
        layout = _raw_mode(tile.args)
        swapped = layout[:-1] + ("L" if layout.endswith("B") else "B")  # N, for native, is little-endian
        arguments = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
        low_bytes.tile[at] = tile._replace(args=arguments)
    ImageOps.exif_transpose(low_bytes, in_place=True)
    samples = np.asarray(high_bytes).astype(np.uint16) * 256 + np.asarray(low_bytes)
    image = Image.fromarray(_to_eight_bits(samples[..., :3], treatment))
    if high_bytes.mode == "RGBA":
        image.putalpha(Image.fromarray(_to_eight_bits(samples[..., 3], treatment)))
    return image


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")


@lru_cache(maxsize=16)
def _changes_colours(profile: bytes, mode: str) -> bool:
    """Say whether a profile is more than a label for sRGB, by its effect on a sample of colours."""
    sample = Image.frombytes(mode, (32, 32), np.random.default_rng(0).bytes(32 * 32 * len(mode)))
    change = np.asarray(_transform(profile, mode).apply(sample), int) - np.asarray(sample.convert("RGB"))
    return bool(np.abs(change).max() > _ROUNDING)


def _has_own_gamma(image: Image.Image) -> bool:
    """Say whether a PNG's gAMA chunk applies, and differs from a screen's (PNG specification, 13.13)."""
    gamma = image.info.get("gamma")
    overruled = "srgb" in image.info or "icc_profile" in image.info
    return bool(gamma and not overruled and abs(gamma * _SCREEN_GAMMA - 1) > 0.05)


def _in_srgb(image: Image.Image, source: Image.Image, treatment: Treatment) -> Image.Image:
    """Return the colours, without alpha, as the ``source`` file's profile or gamma means them."""
    colours = image.convert(image.mode[:-1]) if image.mode.endswith("A") else image
    if colours.mode == "CMYK":
        treatment["cmyk"] = True
    if profile := source.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # a browser too would ignore a broken profile
            if _changes_colours(profile, colours.mode):
                treatment["profile"] = profile[_PROFILE_HEADER:]
            return _transform(profile, colours.mode).apply(colours)
    if _has_own_gamma(source):
        treatment["gamma"] = source.info["gamma"]
        exponent = 1 / (source.info["gamma"] * _SCREEN_GAMMA)
        colours = colours.point(lambda level: round(255 * (level / 255) ** exponent))
    return colours if colours.mode == "RGB" else colours.convert("RGB")


def _on_backdrop(
    colours: Image.Image, alpha: Image.Image, treatment: Treatment, on_grey: bool
) -> Image.Image:
    """Lay a picture on white, or on grey if that is asked for or its outline would vanish on white."""
    if alpha.getextrema() == (255, 255):
        return colours
    clearness_nearby = 255 - np.asarray(alpha.filter(ImageFilter.MinFilter(3)), np.float32)
    outline = np.asarray(alpha) * clearness_nearby
    white = np.asarray(colours.convert("L")) >= _NEARLY_WHITE
    vanishes = outline[white].sum() > _WHITE_OUTLINE * outline.sum()
    treatment["backdrop"] = True
    if on_grey := on_grey or vanishes:
        treatment["on_grey"] = True
    return Image.composite(colours, Image.new("RGB", colours.size, _GREY if on_grey else "white"), alpha)
