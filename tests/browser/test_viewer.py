"""Zooming, panning and flipping, judged by the pixels on the screen."""

import io
import threading
import zlib
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

import evalkit
from evalkit.studies.loading import load_evidence
from evalkit_analysis.evidence import DisplayFacts
from evalkit_hits.tasks.similarity import Similarity
from tests.browser.drivers import firefox, webkit
from tests.browser.kit import PHONE, agree, change_screens, start, stored
from tests.support.site import write_study
from tests.support.workers import shown

pytestmark = pytest.mark.slow

PLACES = ("target", "left", "right")
WIDTH, HEIGHT = 1503, 1101


@lru_cache(16)
def picture(address):
    """Return pixels that spell their own place, with noise that differs from one address to the next."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    tile = np.random.default_rng(zlib.crc32(address.rpartition("/")[2].encode())).integers(0, 4, (16, 16))
    blue = x // 256 + y // 256 * 8 + tile[y % 16, x % 16] * 64
    return np.dstack([x % 256, y % 256, blue]).astype(np.uint8)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A study with the viewer switched on, whose every image is a `picture`."""
    file = write_study(tmp_path_factory.mktemp("viewer"), workers=30, pairs=2, quality=False, cant_tell=True)
    evalkit.launch("s", file=file)
    app = evalkit.create_app(file)

    def serve(environ, respond):
        path = environ["PATH_INFO"]
        if not path.startswith("/i/"):
            return app(environ, respond)
        image, png = Image.fromarray(picture(path)), io.BytesIO()
        (image.reduce(3) if "small" in path else image).save(png, "PNG", compress_level=0)
        headers = {"Cache-Control": "max-age=600"}
        return Response(png.getvalue(), headers=headers, mimetype="image/png")(environ, respond)

    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Similarity, "zoomable", True)
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.port}", folder=file.parent)
    server.shutdown()


def corners(browser, places=PLACES):
    """Check that each pane shows a part of its image pixel for pixel, and return where those parts begin."""
    screen = np.asarray(Image.open(io.BytesIO(browser.screenshot())).convert("RGB"))
    density, found = browser.evaluate("devicePixelRatio"), []
    for place in places:
        box = browser.evaluate(
            f"document.querySelector('#{place} .pictures').getBoundingClientRect().toJSON()"
        )
        left, top, right, bottom = (round(box[edge] * density) for edge in ("left", "top", "right", "bottom"))
        seen = screen[top + 2 : bottom - 2, left + 2 : right - 2]
        red, green, blue = map(int, seen[0, 0])
        x, y = red + blue % 8 * 256, green + blue % 64 // 8 * 256
        own = picture(browser.evaluate(f"document.querySelector('#{place} img').dataset.name"))
        assert np.array_equal(seen, own[y : y + len(seen), x : x + seen.shape[1]])
        found.append((x, y))
    return found


def middle(page, place):
    box = page.locator(f"#{place} .pictures").bounding_box()
    return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)


def visible(page):
    return [place for place in PLACES if page.is_visible(f"#{place} img")]


@pytest.mark.parametrize("density", [1.5, 2])
def test_one_to_one_is_exact_and_all_images_pan_together(new_page, site, density):
    page = new_page(device_scale_factor=density)
    start(page, site, "s", f"exact{density}")
    shown(page)
    page.click("text=1:1 >> visible=true")
    ((x, y),) = set(corners(page))
    at = middle(page, "right")
    page.mouse.move(*at)
    page.mouse.down()
    page.mouse.move(at[0] - 40, at[1] + 20, steps=2)
    page.mouse.up()
    assert set(corners(page)) == {(x + 40 * density, y - 20 * density)}
    page.keyboard.press("a")
    assert set(corners(page)) == {(x - 20 * density, y - 20 * density)}
    for _ in range(8):
        page.keyboard.press("w")
    assert corners(page)[0][1] <= 3  # it stops at the image's edge
    assert page.inner_text("#count") == "1 of 2"


@pytest.mark.parametrize("engine", [firefox, webkit])
def test_one_to_one_is_exact_in_the_other_engines(site, engine, tmp_path):
    with engine(tmp_path) as browser:
        browser.goto(f"{site.url}/s/s?worker={engine.__name__}")
        browser.click("#agree")
        browser.click("#start")
        browser.wait_for("#choose-left:not([aria-disabled])")
        browser.press("1")
        assert len(set(corners(browser))) == 1
        browser.press("f")
        first = corners(browser, ["left"])
        browser.click("#left .pictures")
        assert corners(browser, ["right"]) == first


def test_flipping_shows_each_image_in_one_place_and_the_next_pair_starts_afresh(page, site):
    start(page, site, "s", "flipper")
    shown(page)
    whole = page.inner_text("#scale")
    page.keyboard.press("1")
    seen = set()
    for act, place in (
        (lambda: page.keyboard.press("f"), "left"),
        (lambda: page.mouse.click(*middle(page, "left")), "right"),
        (lambda: page.keyboard.press("r"), "target"),
        (lambda: page.click("#flip-to-target"), "right"),
    ):
        act()
        assert visible(page) == [place]
        seen.add((middle(page, place), *corners(page, [place])))
    assert len(seen) == 1
    page.click("#choose-left")
    shown(page)
    assert (visible(page), page.inner_text("#scale")) == (list(PLACES), whole)
    page.click("#tie")
    page.click("#finish")
    page.wait_for_selector("#code")
    _, votes = stored(site, "s", "flipper")
    assert [row[3] for row in votes] == ["left", "tie"]
    # A third of the window's width holds each image. One pair of the two was zoomed and flipped.
    assert load_evidence("s", file=site.folder)[0].study.display == DisplayFacts(
        zoomable=True, hits=1, width=450, least_width=450, most_width=450, scale=0.3, zoomed=0.5, flipped=0.5
    )


def test_the_wheel_keeps_the_point_under_the_pointer(page, site):
    def under_pointer():
        box = page.locator("#left img").bounding_box()
        return (x - box["x"]) / box["width"], box["width"]

    start(page, site, "s", "wheel")
    shown(page)
    x, y = middle(page, "left")
    x += 100
    before, width = under_pointer()
    page.mouse.move(x, y)
    page.mouse.wheel(0, -600)
    page.wait_for_function(
        f"() => document.querySelector('#left img').getBoundingClientRect().width > {width * 2}"
    )
    assert under_pointer() == pytest.approx((before, 4 * width), rel=0.01)


def test_fingers_pinch_drag_and_tap_without_voting(new_page, site):
    page = new_page(375, 620, device_scale_factor=2, **PHONE)
    start(page, site, "s", "fingers")
    shown(page)
    session = page.context.new_cdp_session(page)
    x, y = middle(page, "left")

    def touch(*steps):
        for at, fingers in enumerate([*steps, []]):
            kind = "touchEnd" if not fingers else "touchMove" if at else "touchStart"
            points = [{"id": finger, "x": x + offset, "y": y} for finger, offset in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.evaluate("new Promise(requestAnimationFrame)")

    def widths():
        return [page.locator(f"#{place} img").bounding_box()["width"] for place in PLACES]

    whole = widths()
    touch([-20, 20], [-40, 40], [-60, 60])
    assert widths() == pytest.approx([3 * width for width in whole], rel=0.02)
    touch([0])
    assert widths() == whole
    page.wait_for_timeout(400)  # or it is a double tap
    touch([0])
    before = corners(page)
    touch([0], [-20], [-50])
    assert corners(page) == [(left + 100, top) for left, top in before]
    assert page.inner_text("#count") == "1 of 2"


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (375, 620), (740, 340)])
def test_images_of_any_size_are_shown_alike_with_or_without_a_reference(new_page, site, width, height):
    page = new_page(width, height)
    agree(page, site, "s", f"sizes{width}")
    change_screens(page, [{"left": ["small"]}, {"target": [], "text": "a red disc"}])
    for places in PLACES, PLACES[1:]:
        shown(page)
        assert visible(page) == list(places)
        sizes = [page.locator(f"#{place} img").bounding_box()["width"] for place in places]
        assert max(sizes) - min(sizes) <= 1 and min(sizes) > 170
        expect(page.locator("#side-by-side")).to_be_in_viewport(ratio=1)
        assert Axe().run(page).response["violations"] == []
        page.keyboard.press("ArrowLeft")
