"""Each picture is checked on both paths: the JPEG that workers get, and the report's thumbnail."""

import io
import struct
import zlib
from typing import get_args

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageDraw, PngImagePlugin

from evalkit.files.images import render
from evalkit_analysis.stills.decoding import Remark, decode, is_ordinary
from evalkit_analysis.stills.thumbnails import SIDE, jpeg, png, thumbnail

RAMP = np.tile(np.linspace(0, 1, SIDE), (SIDE, 1))


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def deep_png(samples):
    """Write 16-bit colour, which Pillow cannot, by the PNG specification."""
    height, width, channels = samples.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def deep_tiff(samples, order, deflate):
    """Write 16-bit RGB as one strip, by the TIFF 6.0 specification."""
    height, width, _ = samples.shape
    strip = samples.astype(f"{order}u2").tobytes()
    strip = zlib.compress(strip) if deflate else strip
    tags = {
        256: width,
        257: height,
        258: 16,
        259: 8 if deflate else 1,
        262: 2,
        273: 8,
        277: 3,
        279: len(strip),
    }
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(strip))
    return header + strip + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def shows(data, expected, *, remarks=(), within=3):
    served = Image.open(io.BytesIO(render("a", size=SIDE, data=data)))
    for picture in served, thumbnail(data):
        assert np.abs(np.asarray(picture, float) - expected).mean() < within
    assert decode(data, size=SIDE).treatment.keys() & get_args(Remark) == set(remarks)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM", "JPEG2000"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_grey_in_a_sixteen_bit_file_runs_from_black_to_white(kind, bits):
    data = saved(Image.fromarray((RAMP * (2**bits - 1)).astype(np.uint16)), kind)
    shows(data, 255 * RAMP[..., None], remarks=["brightened"] if bits < 16 else [])
    assert not is_ordinary(data)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize(
    "write",
    [
        deep_png,
        lambda samples: deep_png(np.dstack([samples, np.full_like(RAMP, 65535)])),
        lambda samples: deep_tiff(samples, "<", deflate=False),
        lambda samples: deep_tiff(samples, ">", deflate=False),
        lambda samples: deep_tiff(samples, "<", deflate=True),
        lambda samples: deep_tiff(samples, ">", deflate=True),
    ],
)
def test_colour_in_a_sixteen_bit_file_keeps_every_level(write, bits):
    colours = np.dstack([RAMP, RAMP.T, 1 - RAMP])
    data = write(colours * (2**bits - 1))
    shows(data, 255 * colours, remarks=["brightened"] if bits < 16 else [])
    assert np.abs(np.asarray(decode(data, size=SIDE).picture) - 255 * colours).max() <= 1


def test_twelve_bit_pictures_keep_their_relative_brightness_and_dark_ones_are_remarked_on():
    shows(
        saved(Image.fromarray((RAMP * 2047).astype(np.uint16))),
        127.5 * RAMP[..., None],
        remarks=["brightened"],
    )
    shows(saved(Image.fromarray((RAMP * 16383).astype(np.uint16))), 64 * RAMP[..., None], remarks=["dark"])


@pytest.mark.parametrize("compression", [None, "tiff_adobe_deflate"])
def test_a_sixteen_bit_tiff_whose_zero_is_white_is_not_shown_as_a_negative(compression):
    samples = np.array([[0, 60_000, 65_535]], np.uint16)
    data = saved(Image.fromarray(samples), "TIFF", tiffinfo={262: 0}, compression=compression)
    assert np.asarray(decode(data, size=9).picture)[0, :, 0].tolist() == [255, 22, 0]


def test_signed_samples_are_scaled_from_their_own_range():
    scan = Image.fromarray((RAMP * 3000 - 1000).astype(np.int32))
    shows(saved(scan, "TIFF"), 255 * RAMP[..., None], remarks=["brightened"])


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "outline", "backdrop"), [(255, 255, 128), (0, 0, 255), (255, 0, 255)])
def test_artwork_on_transparency_stays_visible(mode, ink, outline, backdrop):
    art, expected = Image.new("LA", (SIDE, SIDE)), Image.new("L", (SIDE, SIDE), backdrop)
    ImageDraw.Draw(art).rectangle((24, 24, 71, 71), (ink, 255), (outline, 255), width=8)
    ImageDraw.Draw(expected).rectangle((24, 24, 71, 71), ink, outline, width=8)
    data = saved(art.convert("RGBA").convert(mode))
    shows(data, np.asarray(expected)[..., None], remarks=["on_grey"] if backdrop == 128 else [])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_honoured_with_or_without_alpha(mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    image = Image.new("RGB", (SIDE, SIDE), "red").convert(mode)
    expected = np.full((SIDE, SIDE, 3), (0, 0, 255))
    if mode == "RGBA":
        image.putalpha(102)
        expected = 0.4 * expected + 0.6 * 255
    shows(saved(image, icc_profile=red_is_blue), expected)
    shows(saved(Image.new(mode, (SIDE, SIDE), "red"), icc_profile=b"broken"), (255, 0, 0))


def test_a_linear_png_is_shown_with_a_screens_gamma():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    shows(saved(Image.new("L", (SIDE, SIDE), 55), pnginfo=chunks), 127)  # (55/255)^(1/2.2) = 0.498


def test_fine_red_and_green_do_not_turn_brown():
    stripes = np.tile(np.array([[255, 0, 0], [0, 255, 0]], np.uint8), (SIDE, SIDE // 2, 1))
    data = saved(Image.fromarray(stripes))
    shows(data, stripes, within=8)
    assert np.abs(np.asarray(Image.open(io.BytesIO(jpeg(thumbnail(data)))), float) - stripes).mean() < 12


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_a_rotated_photo_is_turned_once(kind):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # turn clockwise to view
    data = saved(Image.fromarray((255 * RAMP).astype(np.uint8)).convert("RGB"), kind, exif=exif.tobytes())
    shows(data, 255 * RAMP.T[..., None])
    assert is_ordinary(data)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "JPEG2000"])
def test_a_picture_that_needs_no_change_is_free_of_its_file_too(kind):
    pillow_heif.register_heif_opener()
    data = saved(Image.new("RGB", (SIDE, SIDE), (200, 100, 50)), kind)
    picture = decode(data, size=SIDE).picture
    assert (picture.format, picture.info) == (None, {})
    shows(data, [200, 100, 50])


def test_an_animation_shows_its_first_frame_and_says_so():
    first, second = (Image.new("RGB", (SIDE, SIDE), colour) for colour in ("red", "blue"))
    shows(saved(first, "GIF", save_all=True, append_images=[second]), (255, 0, 0), remarks=["first_frame"])


def test_a_bundles_thumbnail_comes_back_as_it_was_and_rubbish_gives_none():
    noise = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
    small = thumbnail(saved(Image.fromarray(noise)))
    assert (thumbnail(png(small)).tobytes(), thumbnail(b"rubbish")) == (small.tobytes(), None)
