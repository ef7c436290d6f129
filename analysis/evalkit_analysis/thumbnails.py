"""Small upright copies of pictures, without their metadata."""

import io
from pathlib import Path

from PIL import Image, ImageOps

SIDE = 96


def thumbnail(source: bytes | Path) -> Image.Image | None:
    """Fit a picture into a white square of `SIDE` pixels, or return None if it cannot be read."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as opened:
            opened.draft("RGB", (SIDE, SIDE))
            upright = ImageOps.exif_transpose(opened)
            picture = ImageOps.contain(
                upright.convert("RGBA" if upright.has_transparency_data else "RGB"), (SIDE, SIDE)
            )
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    square = Image.new("RGB", (SIDE, SIDE), "white")
    square.paste(
        picture, ((SIDE - picture.width) // 2, (SIDE - picture.height) // 2), picture.convert("RGBA")
    )
    return square


def jpeg(picture: Image.Image) -> bytes:
    """Encode a thumbnail."""
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=82)
    return buffer.getvalue()


def png(picture: Image.Image) -> bytes:
    """Encode a thumbnail without loss, so that `thumbnail` gives it back as it was."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()
