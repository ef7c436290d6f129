"""Large outputs and slow links, judged by the pixels on the screen and the requests that are made."""

import io
import re
from functools import cache

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

import evalkit
from evalkit.studies.project import load_project
from evalkit_hits.store import studies
from tests.browser.drivers import firefox, until, webkit
from tests.browser.kit import agree, start
from tests.support.site import page_state, running
from tests.support.slow_link import slow_link
from tests.support.workers import shown

pytestmark = pytest.mark.slow

PLACES = ("target", "left", "right")
SHARP = "#stage:not(.sharpening):not(.waiting) #choose-left:not([aria-disabled])"
IMAGE_BYTES = """performance.getEntriesByType("resource").filter(({ name }) => name.includes("/i/"))
    .reduce((sum, { transferSize }) => sum + transferSize, 0)"""
SIZES = {
    "large": {"a": (2011, 1507), "b": (2011, 1507), "truth": (2011, 1507)},
    "uneven": {"a": (2000, 1500), "b": (1000, 750), "truth": (2000, 1500)},
    "heavy": {"a": (900, 900), "b": (900, 900), "truth": (900, 900)},
}
QUERIES = {"large": 2, "uneven": 1, "heavy": 9}


@cache
def picture(study, method, query):
    """Return pixels whose red and green spell their place within 256, and whose blue is noise."""
    width, height = SIZES[study][method]
    y, x = np.mgrid[:height, :width]
    blue = np.random.default_rng([*method.encode(), query]).integers(0, 256, (height, width))
    return np.dstack([x % 256, y % 256, blue]).astype(np.uint8)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("downloads"), {}
    for study, methods in SIZES.items():
        for method in methods:
            (folder / study / method).mkdir(parents=True)
            for query in range(QUERIES[study]):
                Image.fromarray(picture(study, method, query)).save(folder / study / method / f"{query}.bmp")
        sources = {"outputs": study, "references": f"{study}/truth"}
        settings[study] = {"task": "compare", "workers": 30, "quality": False, **sources}
    settings["checked"] = settings["large"] | {"quality": {}}
    (file := folder / "experiments.yaml").write_text(yaml.safe_dump({"studies": settings}))
    for study in settings:
        evalkit.launch(study, file=file)
    with running(file) as server:
        yield server


def assert_exact(browser, site, places=PLACES):
    """Each pane must show the same part of its own file, pixel for pixel."""
    browser.evaluate("new Promise(requestAnimationFrame)")
    screen = np.asarray(Image.open(io.BytesIO(browser.screenshot())).convert("RGB"))
    with load_project(site.folder).store() as store:
        items = {f"{name}.jpg": item for item, name in studies.find_study(store, "large").images.items()}
    density, corners = browser.evaluate("devicePixelRatio"), set()
    for place in places:
        pane = f"document.querySelector('#{place} .pictures')"
        box = browser.evaluate(f"{pane}.getBoundingClientRect().toJSON()")
        left, top, right, bottom = (round(box[edge] * density) for edge in ("left", "top", "right", "bottom"))
        seen = screen[top + 2 : bottom - 2, left + 2 : right - 2]
        method, query, _ = re.split("[/.]", items[browser.evaluate(f"{pane}.firstChild.dataset.name")])
        own = picture("large", method.replace("reference", "truth"), int(query))
        (corner,) = (
            (x, y)
            for x in range(seen[0, 0, 0], own.shape[1], 256)
            for y in range(seen[0, 0, 1], own.shape[0], 256)
            if np.array_equal(seen, own[y : y + len(seen), x : x + seen.shape[1]])
        )
        corners.add(corner)
    assert np.ptp(list(corners), axis=0).max() <= 1  # a pane's edge may fall inside a pixel


@pytest.mark.parametrize("density", [1.25, 2])
def test_one_to_one_is_exact_wherever_the_worker_goes(new_page, site, density):
    page, asked = new_page(1400, 600, device_scale_factor=density), []
    page.on("request", lambda request: asked.append(request.url))
    start(page, site, "large", f"exact{density}")
    for keys in "1", "dd", "w" * 20 + "a" * 30, "s" * 30 + "d" * 40:
        page.wait_for_selector(SHARP)
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_selector(SHARP)
        assert_exact(page, site)
    strips = [re.search(r"/i/1/(\d+)/(\d+)-(\d+)/(.*)", address) for address in asked]
    tiles = [(s[1], at, s[4]) for s in strips if s for at in range(int(s[2]), int(s[3]) + 1)]
    assert len(tiles) == len(set(tiles)) > 0


@pytest.mark.parametrize("engine", [firefox, webkit])
def test_one_to_one_is_exact_in_the_other_engines(site, engine, tmp_path):
    with engine(tmp_path) as browser:
        browser.goto(f"{site.url}/s/large?worker={engine.__name__}")
        browser.click("#agree")
        browser.click("#start")
        for key in "1f":
            browser.wait_for(SHARP)
            browser.press(key)
            browser.wait_for(SHARP)
            assert_exact(browser, site, PLACES if key == "1" else ["left"])


@pytest.mark.parametrize("study", ["large", "uneven"])
def test_no_side_is_sharp_before_the_others_and_voting_does_not_wait(page, site, study):
    held = []
    start(page, site, study, "fair")
    page.wait_for_selector(SHARP)
    page.route(f"**/i/1/**/{shown(page)[0][0]}", lambda route: held.append(route), times=1)
    page.keyboard.press("1")
    expect(page.locator("#loading")).to_have_text("Loading full detail…", use_inner_text=True)
    page.wait_for_function("() => loaded.value > 0.9")
    assert page.locator("canvas + canvas").count() == 0
    expect(page.locator("#left .pictures")).to_have_css(
        "filter", "blur(12px)" if study == "uneven" else "none"
    )
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#count:text('2 of 2'), #ending:visible")).to_have_count(1)


def test_detail_that_cannot_be_painted_is_tried_again(page, site):
    start(page, site, "large", "forgetful")
    page.wait_for_selector(SHARP)
    page.evaluate(
        """() => {
          const decode = createImageBitmap;
          window.createImageBitmap = () => { window.createImageBitmap = decode; return Promise.reject(); };
        }"""
    )
    page.keyboard.press("1")
    page.wait_for_selector(SHARP)
    assert_exact(page, site)


def test_views_that_were_left_keep_no_memory_and_raise_no_alarm_at_the_end(page, site):
    start(page, site, "uneven", "restless")
    page.wait_for_selector(SHARP)
    page.route("**/i/1/**", lambda route: route.fulfill(status=503))
    page.evaluate(
        """() => {
          const create = document.createElement.bind(document);
          window.made = [];
          document.createElement = (tag) => made[made.push(create(tag)) - 1];
        }"""
    )
    for at, key in enumerate("1ddd", 1):
        for _ in range(2):
            page.keyboard.press(key)
        page.wait_for_function(f"() => made.length >= {2 * at}")
    assert page.evaluate("made.filter((canvas) => canvas.width).length") == 2  # an output and the reference
    expect(page.locator("#trouble")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#ending")).to_be_visible()
    assert not page.is_visible("#trouble") and not page.evaluate("made.some((canvas) => canvas.width)")


def test_the_forms_megabytes_are_what_a_worker_downloads(new_page, site):
    page = new_page(1920, 950)
    page.goto(f"{site.url}/s/checked?worker=weighed")
    (checked,) = evalkit.check("checked", file=site.folder)
    stated = re.search(r"about (\d+) MB of images, and more if you zoom in", page.inner_text("body"))[1]
    page.add_init_script("performance.setResourceTimingBufferSize(1e4)")
    page.click("#agree")
    page.click("#start")
    for _ in range(int(page.get_attribute("#bar", "max"))):
        shown(page)
        page.keyboard.press("ArrowLeft")
    assert checked.megabytes_per_hit == pytest.approx(page.evaluate(IMAGE_BYTES) / 1e6, rel=0.1)
    assert 0 <= int(stated) - checked.megabytes_per_hit < 1


def test_a_slow_download_shows_progress_and_is_never_given_up(new_page, site):
    page, asked = new_page(patient=True), []
    page.on("request", lambda request: asked.append(request.url))
    with slow_link(site.port, megabits=1.5) as url:  # the first pair takes 13 s, and silence is borne for 8
        page.goto(f"{url}/s/heavy?worker=slow")
        page.click("#agree")
        page.click("#start")
        page.wait_for_function("() => loaded.value > 0.05")
        expect(page.locator("#loaded")).to_be_visible()
        assert not page.is_visible("#trouble")
        shown(page)
        assert page.evaluate("performance.now()") > 10_000
    assert not [address for address in asked if "try=" in address]


def test_the_page_looks_ten_megabytes_ahead(page, site):
    def received():
        page.wait_for_timeout(20)
        return page.evaluate(IMAGE_BYTES)

    agree(page, site, "heavy", "ahead")
    page.wait_for_selector("#start")
    until(lambda: received() > 12e6, "the pair that is due, of 2.5 MB, and 10 MB more")
    page.wait_for_timeout(1000)
    assert received() < 18e6 < 1e6 * evalkit.check("heavy", file=site.folder)[0].megabytes_per_hit


def test_trouble_ahead_raises_no_alarm_until_that_pair_is_due(page, site):
    agree(page, site, "large", "calm")
    page.wait_for_selector("#start")
    (later,) = page_state(page.content())["screens"][1]["left"]
    page.route(f"**/0/*/{later}*", lambda route: route.fulfill(status=503))
    with page.expect_request(re.compile("try=3")):
        page.reload()
        page.click("#start")
    assert shown(page) and not page.is_visible("#trouble")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#trouble")).to_contain_text("An image has not loaded")
    page.unroute(f"**/0/*/{later}*")
    assert shown(page)[1] == [later]
    expect(page.locator("#trouble")).to_be_hidden()


def test_images_come_from_a_cdn(page, site):
    file = site.folder / "experiments.yaml"
    with slow_link(site.port, megabits=1000, round_trip=0) as cdn:
        settings = yaml.safe_load(file.read_text())
        settings["studies"]["cached"] = settings["studies"]["uneven"] | {"cdn": cdn}
        file.write_text(yaml.safe_dump(settings))
        evalkit.launch("cached", file=file)
        with page.expect_response(f"{cdn}/i/**"):
            start(page, site, "cached", "far")
        assert all(shown(page))
