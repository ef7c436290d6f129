"""The two images of a check: one intact and one scrambled, alike in all that can be read without looking."""

import io
import math
from itertools import product

import numpy as np
from PIL import Image

from evalkit_analysis.stills.encoding import to_jpeg

_SQUARES = 5  # along the longer side
_JPEG_BLOCK = 16  # squares cut along these blocks have clean edges, which cost no bytes
_MOST_CROPPED = 0.02  # of each edge
_JPEG_QUALITY = 60  # a check is judged at a glance
_ENLARGED = 160  # pixels a side, under which an image is shown so large that it needs the usual quality


def check_images(content: bytes, seed: int) -> tuple[bytes, bytes]:
    """Return an image slightly cropped, and the same scrambled, as light JPEGs of its size or its cover's.

    Neither has the original's bytes or pixels. Both are padded past their end, which browsers ignore, so that
    each is as likely as the other to be the longer.
    """
    rng = np.random.default_rng(seed)
    with Image.open(io.BytesIO(content)) as original:
        picture = original.convert("RGB")
    intact = _encoded(_cropped(picture, rng))
    scrambled = _encoded(_scrambled(_cropped(picture, rng), rng))
    longest = max(len(intact), len(scrambled))

    def padded(file: bytes) -> bytes:
        return file + rng.bytes(longest - len(file) + int(rng.integers(longest // 4)))

    return padded(intact), padded(scrambled)


def _cropped(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    width, height = picture.size
    left, top, right, bottom = rng.uniform(0, _MOST_CROPPED, 4)
    box = (left * width, top * height, (1 - right) * width, (1 - bottom) * height)
    return picture.resize(picture.size, Image.Resampling.BICUBIC, box)


def _scrambled(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Shuffle an image's squares, and make them dark and light in turn, so that it shows on any image."""
    share = max(picture.size) / _SQUARES
    side = _JPEG_BLOCK * int(share // _JPEG_BLOCK) or math.ceil(share)
    dark = picture.point(lambda level: level // 2)
    shades = dark, dark.point(lambda level: level + 128)
    width, height = min(side, picture.width), min(side, picture.height)
    places = list(product(range(0, picture.width, width), range(0, picture.height, height)))
    whole = [(x, y) for x, y in places if x + width <= picture.width and y + height <= picture.height]
    sources = np.resize(rng.permutation(whole), (len(places), 2)).tolist()
    scrambled = picture.copy()
    for (x, y), (from_x, from_y) in zip(places, sources, strict=True):
        shade = shades[(x // width + y // height) % 2]
        scrambled.paste(shade.crop((from_x, from_y, from_x + width, from_y + height)), (x, y))
    return scrambled


def _encoded(picture: Image.Image) -> bytes:
    if max(picture.size) < _ENLARGED:
        return to_jpeg(picture)
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
