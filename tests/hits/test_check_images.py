"""Short scripts that read a HIT's page and files, and must do no better at its checks than a coin."""

import io
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from evalkit_analysis.stills.checks import check_images
from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.store import batches, studies
from evalkit_hits.store.database import Store
from evalkit_hits.store.states import find_assignment
from evalkit_hits.web.app import create_app
from tests.support.workers import join

SIDES = ("left", "right")
ITEMS = tuple(map(str, range(12)))
QUERIES = {
    "similarity": [Query(name=f"q{at}", target=f"t{at}", pool=ITEMS, retrieved=8) for at in range(12)],
    "search": [
        Query(name=f"q{at}", text="a cat", lists={"a": (f"a{at}", f"c{at}"), "b": (f"b{at}", f"d{at}")})
        for at in range(30)
    ],
    "compare": [  # half with a reference, and half with nothing but the two outputs
        Query(name=f"q{at}", target=f"t{at}" if at % 2 else "", lists={"a": (f"a{at}",), "b": (f"b{at}",)})
        for at in range(30)
    ],
}


def photo(rng, form="JPEG", size=None):
    picture = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8))
    file = io.BytesIO()
    picture.resize(size or rng.integers(40, 64, 2).tolist()).save(file, form)
    return file.getvalue()


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)), float)


class Page:
    """All that a script in a worker's browser can read."""

    def __init__(self, client, screens):
        self.client, self.screens = client, screens
        self.uses = Counter(name for screen in screens for side in SIDES for name in screen[side])

    def file(self, names):
        return self.client.get(f"/i/{names[0]}").data if names else b""

    def size(self, names):
        return Image.open(io.BytesIO(self.file(names))).size if names else None


def same_start(one, other):
    return sum(a == b for a, b in zip(one, other, strict=False))


# Each scores one side of a screen, and the script chooses the side with the higher score (or the lower).
SCRIPTS = {
    "the target's name": lambda page, screen, side: screen[side] == screen["target"],
    "the text": lambda page, screen, side: side in screen["text"],
    "the side": lambda page, screen, side: side,
    "the position": lambda page, screen, side: SIDES[page.screens.index(screen) % 2] == side,
    "a name's uses": lambda page, screen, side: page.uses[screen[side][0]],
    "a name's order": lambda page, screen, side: screen[side],
    "a name's last digit": lambda page, screen, side: int(screen[side][0][23], 16) % 2,
    "a name like the target's": lambda page, screen, side: same_start(
        screen[side][0], "".join(screen["target"])
    ),
    "the target's bytes": lambda page, screen, side: page.file(screen[side]) == page.file(screen["target"]),
    "the length": lambda page, screen, side: len(page.file(screen[side])),
    "the target's length": lambda page, screen, side: abs(
        len(page.file(screen[side])) - len(page.file(screen["target"]))
    ),
    "the target's size": lambda page, screen, side: page.size(screen[side]) == page.size(screen["target"]),
}


def hits(folder, task, *, version=2):
    """Return twelve workers' pages, each with the trials behind it."""
    procedure = Procedure(task=task, pairs=40)
    design = Design(procedure=procedure, queries=QUERIES[task], methods=["a", "b"], version=version)
    rng = np.random.default_rng(0)
    with Store(folder / "store.db", durable=False) as store:
        study = studies.freeze(
            store, "s", design, pictures={item: photo(rng) for item in design.items()}, documents={}
        )
        batches.open_batch(store, study, Terms(), workers=1 if task == "similarity" else 12)
        client = create_app(store).test_client()
        for worker in range(1, 13):
            page = Page(client, join(client, f"/s/s?worker=w{worker}")["screens"])
            yield page, find_assignment(store, worker).trials


def shares_right(pages):
    marks = {name: [] for name in SCRIPTS}
    for page, trials in pages:
        for screen, trial in zip(page.screens, trials, strict=True):
            for name, score in SCRIPTS.items() if trial.correct else ():
                marks[name].append(max(SIDES, key=lambda side: score(page, screen, side)) == trial.correct)
    return {name: np.mean(each) for name, each in marks.items()}


@pytest.mark.slow
@pytest.mark.parametrize("task", QUERIES)
def test_no_script_does_better_than_a_coin(tmp_path, task):
    # The site's key is random. Over 132 checks, a coin leaves this range in under one run in 100,000.
    assert shares_right(hits(tmp_path, task)) == pytest.approx(dict.fromkeys(SCRIPTS, 0.5), abs=0.23)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "script"), [("similarity", "the target's name"), ("search", "the text")])
def test_the_same_scripts_pass_every_check_under_the_first_rules(tmp_path, task, script):
    assert shares_right(hits(tmp_path, task, version=1))[script] == 1


def test_someone_who_looks_gets_every_check_and_its_images_are_cached(tmp_path):
    for page, trials in hits(tmp_path, "similarity"):
        for screen, trial in zip(page.screens, trials, strict=True):
            if trial.correct:
                target = pixels(page.file(screen["target"]))
                apart = {side: np.abs(pixels(page.file(screen[side])) - target).mean() for side in SIDES}
                assert 0 < apart[trial.correct] < max(apart.values()) / 4
                assert page.uses[screen["left"][0]] == page.uses[screen["right"][0]] == 1
                assert "immutable" in page.client.get(f"/i/{screen['left'][0]}").headers["Cache-Control"]


@pytest.mark.parametrize("form", ["JPEG", "WEBP"])
@pytest.mark.parametrize("size", [(1, 1), (300, 2), (33, 200), (128, 128)])
def test_both_images_are_jpegs_of_the_same_size(form, size):
    for file in check_images(photo(np.random.default_rng(0), form, size), seed=1):
        picture = Image.open(io.BytesIO(file))
        picture.load()
        assert (picture.format, picture.size) == ("JPEG", size)


@pytest.mark.parametrize("size", [(8, 8), (16, 16), (80, 80), (600, 4)])
@pytest.mark.parametrize("colour", ["white", "grey", "black"])
def test_scrambling_shows_on_a_blank_image(colour, size):
    blank = io.BytesIO()
    Image.new("RGB", size, colour).save(blank, "PNG")
    intact, scrambled = map(pixels, check_images(blank.getvalue(), seed=1))
    assert (intact.std(), scrambled.std()) == pytest.approx((0, 64), abs=3)


def test_a_tiny_image_keeps_its_colours_on_the_intact_side():
    own, file = np.zeros((16, 16, 3), np.uint8), io.BytesIO()
    own[..., 0], own[6:10, 6:10] = 200, (0, 100, 0)
    Image.fromarray(own).save(file, "PNG")
    intact, _ = map(pixels, check_images(file.getvalue(), seed=1))
    assert np.abs(intact - own)[7:9, 7:9].max() < 30
