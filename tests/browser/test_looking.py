"""Reading a long prompt and looking at small photos beside a reference, on laptops and phones."""

from contextlib import suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect

import evalkit
from tests.browser.kit import PHONE, agree, start, stored, wait_for_votes
from tests.studies.test_outputs import noise, save
from tests.support.workers import running, shown

pytestmark = pytest.mark.slow
PROMPT = "A red kite.\nA grey sky.\n" + "Far below, a child runs along the beach with a dog. " * 30
STUDIES = """
x-common: &common {task: compare, outputs: out, references: truth, queries: q.csv, quality: false, workers: 9}
studies:
  one: {<<: *common}
  several: {<<: *common, questions: {real: "Which looks real?", fit: "Which fits the words better?"}}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looking")
    for at, query in enumerate(("kite", "dog", "sea")):
        for number, place in enumerate(("out/a", "out/b", "truth")):
            save(noise(number, at, size=(32, 24)).resize((320, 240)), folder / place / f"{query}.png")
    (folder / "q.csv").write_text(f'query,text\nkite,"{PROMPT}"\ndog,"{PROMPT}"\nsea,"{PROMPT}"\n')
    (folder / "experiments.yaml").write_text(STUDIES)
    for name in "one", "several":
        evalkit.launch(name, file=folder)
    with running(folder / "experiments.yaml") as server:
        yield server


def width(page):
    return page.locator("#left img").bounding_box()["width"]


def test_the_down_key_scrolls_a_prompt_that_is_being_read_and_otherwise_answers(page, site):
    start(page, site, "one", "reader")
    for number, turn_to_prompt in enumerate(
        (
            lambda: page.click("#words"),
            lambda: page.keyboard.press("Tab"),
            lambda: (page.hover("#words"), page.mouse.wheel(0, 1), page.wait_for_selector("#words:focus")),
        ),
        1,
    ):
        shown(page)
        page.keyboard.press("Shift+ArrowRight")
        turn_to_prompt()
        page.keyboard.press("ArrowDown")
        assert page.inner_text("#count") == f"{number} of 3"
        page.wait_for_function("() => document.getElementById('words').scrollTop > 10")
        if number == 3:
            page.click("#question")
        page.keyboard.press("ArrowDown" if number == 3 else "ArrowLeft")
    wait_for_votes(page, site, "one", "reader", 3)
    assert [row[3] for row in stored(site, "one", "reader")[1]] == ["left", "left", "tie"]


def test_one_who_reads_the_prompt_while_the_images_load_goes_on_reading(page, site):
    held = []
    page.route("**/i/**", lambda route: held.append(route))
    start(page, site, "one", "early")
    page.click("#words")
    page.unroute_all(behavior="ignoreErrors")
    for route in held:
        with suppress(Error):  # unrouting may have let it go already
            route.continue_()
    shown(page)
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#count") == "1 of 3"
    page.wait_for_function("() => document.getElementById('words').scrollTop > 10")
    for answer in "ArrowLeft", "ArrowDown":  # an answer ends the reading
        shown(page)
        page.keyboard.press(answer)
    wait_for_votes(page, site, "one", "early", 2)
    assert [row[3] for row in stored(site, "one", "early")[1]] == ["left", "tie"]


@pytest.mark.parametrize("name", ["one", "several"])
@pytest.mark.parametrize("size", [(375, 620), (780, 280)])
def test_on_a_phone_the_pictures_fill_the_room_and_all_the_text_can_be_found(new_page, site, name, size):
    page = new_page(*size, device_scale_factor=3, **PHONE)
    start(page, site, name, f"phone{size[0]}")
    shown(page)
    whole = width(page)
    assert whole > 160
    assert page.inner_text("#text").startswith("A red kite.\nA grey sky.\n")
    for button in page.locator("#task button:visible").all():
        expect(button).to_be_in_viewport(ratio=1)
    assert Axe().run(page).response["violations"] == []
    cut = page.locator("#words").bounding_box()["height"]
    page.tap("text=Read all")
    assert page.locator("#words").bounding_box()["height"] > 2 * cut
    page.tap("text=Show less")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert width(page) == whole


def test_a_double_tap_and_a_pinch_across_two_panes_zoom(new_page, site):
    page = new_page(375, 620, **PHONE)
    start(page, site, "one", "fingers")
    shown(page)
    whole, box = width(page), page.locator("#left .pictures").bounding_box()
    y = box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)

    def touch(kind, *xs, **when):
        points = [{"id": finger, "x": x, "y": y} for finger, x in enumerate(xs)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points, **when})
        page.evaluate("new Promise(requestAnimationFrame)")

    touch("Start", 150, 230)
    touch("Move", 110, 270)
    touch("End")
    assert width(page) == pytest.approx(2 * whole, rel=0.02)
    page.keyboard.press("0")
    now = page.evaluate("Date.now() / 1000")
    for delay in 0, 0.15:
        touch("Start", 90, timestamp=now + delay)
        touch("End", timestamp=now + delay + 0.05)
    assert width(page) > 1.5 * whole
    assert page.inner_text("#count") == "1 of 3"


@pytest.mark.parametrize(
    "pinch",
    [
        # Chrome and Firefox send -100 ln(scale), in small steps.
        "for (let step = 0; step < 10; step++) send(new WheelEvent('wheel', {ctrlKey: true, deltaY: -6.93}))",
        "for (const [type, scale] of [['gesturestart', 1], ['gesturechange', 1.5], ['gesturechange', 2]])"
        " send(Object.assign(new MouseEvent(type), {scale}))",
    ],
    ids=["wheel", "safari"],
)
def test_a_trackpad_zooms_as_far_as_the_fingers_spread(page, site, pinch):
    start(page, site, "one", f"trackpad{len(pinch)}")
    shown(page)
    whole = width(page)
    page.eval_on_selector(
        "#left .pictures", f"pane => {{ const send = e => pane.dispatchEvent(e); {pinch} }}"
    )
    assert width(page) == pytest.approx(2 * whole, rel=0.02)


def test_a_browser_without_webp_is_told_before_consent_and_in_a_hit(new_page, site):
    able, unable = new_page(), new_page()
    unable.add_init_script(
        """const {set} = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
        Object.defineProperty(HTMLImageElement.prototype, "src", {
          set(address) { set.call(this, address.replace(/(webp;base64,).*/, "$1AAAA")); }})"""
    )
    unable.goto(f"{site.url}/s/one?worker=catalina")
    expect(unable.get_by_role("alert")).to_contain_text("cannot show this study’s images")
    assert not unable.is_visible("#agree")
    agree(able, site, "one", "catalina")
    able.wait_for_selector("#start")
    unable.reload()
    expect(unable.locator("#no-webp")).to_be_visible()
    assert not unable.is_visible("#start")
