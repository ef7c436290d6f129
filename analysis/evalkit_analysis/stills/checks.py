"""The two images of a check: one intact and one scrambled, alike in all that can be read without looking."""

import io
from itertools import product

import numpy as np
from PIL import Image, ImageOps

_SQUARES = 5  # along the longer side
_JPEG_BLOCK = 8  # squares cut along these blocks compress as the whole image does
_MOST_CROPPED = 0.02  # of each edge
_JPEG_QUALITY = 60  # a check is judged at a glance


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
    """Shuffle an image's squares. Every other one is inverted, so that it shows on a plain image too."""
    side = _JPEG_BLOCK * max(1, max(picture.size) // (_SQUARES * _JPEG_BLOCK))
    width, height = min(side, picture.width), min(side, picture.height)
    places = list(product(range(0, picture.width, width), range(0, picture.height, height)))
    whole = [(x, y) for x, y in places if x + width <= picture.width and y + height <= picture.height]
    sources = np.resize(rng.permutation(whole), (len(places), 2)).tolist()
    scrambled = picture.copy()
    for (x, y), (from_x, from_y) in zip(places, sources, strict=True):
        square = picture.crop((from_x, from_y, from_x + width, from_y + height))
        scrambled.paste(ImageOps.invert(square) if (x // width + y // height) % 2 else square, (x, y))
    return scrambled


def _encoded(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
