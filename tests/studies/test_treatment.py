"""Outputs that are treated differently are named, and a query has one backdrop."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, PngImagePlugin
from pillow_heif import register_heif_opener

import evalkit
from tests.studies.test_outputs import launched, noise, save, write

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PICTURE = noise(0, size=(32, 32))


def swapped(one, other):
    """Make a profile in which two primaries change places."""
    return {"icc_profile": SRGB.replace(one, b"____").replace(other, one).replace(b"____", other)}


def turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return {"exif": exif.tobytes()}


def gamma(value):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(value * 100_000)))
    return {"pnginfo": chunks}


def deep(white):
    return Image.fromarray(np.linspace(0, white, 1024).astype(np.uint16).reshape(32, 32))


def disc(colour):
    picture = Image.new("RGBA", (32, 32))
    ImageDraw.Draw(picture).ellipse((8, 8, 24, 24), colour)
    return picture


def differences(folder, jpeg=False, **files):
    register_heif_opener()
    for at, (method, (picture, suffix, options)) in enumerate(files.items()):
        save(picture, folder / "results" / method / f"cat.{suffix}", **options)
        save(noise(at, size=(32, 32)), folder / "results" / method / "dog.png")
    (checked,) = evalkit.check(file=write(folder))
    assert not checked.problems
    return [note for note in checked.notes if "outputs differ" in note and ("JPEG" in note) == jpeg]


def test_check_names_a_method_that_alone_is_jpeg(tmp_path):
    (note,) = differences(tmp_path, jpeg=True, a=(PICTURE, "png", {}), ours=(PICTURE, "JPG", {}))
    assert ": ours but not a, in cat." in note


@pytest.mark.parametrize(
    ("kind", "ours"),
    [
        *(
            ("EXIF rotation", (PICTURE, suffix, turned(3)))
            for suffix in ("png", "jpg", "tif", "webp", "heic")
        ),
        ("gamma", (PICTURE, "png", gamma(1))),
        ("colour profile", (PICTURE, "png", swapped(b"rXYZ", b"gXYZ"))),
        ("CMYK", (PICTURE.convert("CMYK"), "jpg", {})),
        ("16-bit", (deep(4095), "png", {})),
        ("transparency", (disc("red"), "png", {})),
        ("frames", (noise(1, size=(32, 32)), "png", {"save_all": True, "append_images": [PICTURE]})),
    ],
)
def test_check_names_the_kind_the_methods_and_the_query(tmp_path, kind, ours):
    (note,) = differences(tmp_path, a=(PICTURE, "png", {}), b=(PICTURE, "bmp", {}), ours=ours)
    assert kind in note
    assert ": ours but not a or b, in cat." in note


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((PICTURE, "png", turned(6)), (PICTURE, "png", turned(8))),
        ((PICTURE, "png", gamma(1)), (PICTURE, "png", gamma(0.7))),
        ((PICTURE, "png", swapped(b"rXYZ", b"gXYZ")), (PICTURE, "png", swapped(b"rXYZ", b"bXYZ"))),
        ((deep(200), "png", {}), (deep(300), "png", {})),
    ],
)
def test_one_step_taken_in_two_ways_is_a_difference(tmp_path, a, b):
    (note,) = differences(tmp_path, a=a, b=b)
    assert ": a against b, in cat." in note


@pytest.mark.parametrize(
    ("a", "b"),
    [(turned(6), turned(6)), (turned(1), {}), ({"icc_profile": SRGB}, {}), (gamma(1 / 2.2), {})],
)
def test_equal_treatment_and_tags_that_change_nothing_are_not_named(tmp_path, a, b):
    assert not differences(tmp_path, a=(PICTURE, "png", a), b=(noise(1, size=(32, 32)), "png", b))


def test_a_query_has_one_backdrop_and_a_shared_reference_passes_it_on(tmp_path):
    for name in ("pale", "sharing", "plain", "pale_reference"):
        save(disc("white" if name == "pale" else "red"), tmp_path / f"results/ours/{name}.png")
        save(disc("blue"), tmp_path / f"results/theirs/{name}.png")
    for name, colour in {"shared": "green", "own": "green", "white": "white"}.items():
        save(disc(colour), tmp_path / f"truth/{name}.png")
    rows = "query,target\npale,shared\nsharing,shared\nplain,own\npale_reference,white\n"
    (tmp_path / "asked.csv").write_text(rows)
    design, pictures = launched(write(tmp_path, references="truth", queries="asked.csv"))
    corner = {item: Image.open(io.BytesIO(content)).getpixel((0, 0))[0] for item, content in pictures.items()}
    found = {query.name: {corner[item] for item in (query.target, *query.items)} for query in design.queries}
    assert found == {"pale": {128}, "sharing": {128}, "plain": {255}, "pale_reference": {128}}
