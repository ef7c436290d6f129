"""Hasty fingers, second tabs, bad networks and unfit browsers, in real Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import evalkit_hits.web
from tests.browser.kit import PHONE, agree, start, stored, wait_for_votes
from tests.support.workers import answer_in_browser, press_through, shown

STATIC = Path(evalkit_hits.web.__file__).parent / "static"


def freeze_time(page):
    """Let the page's timers run only when the test says so."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)


def test_a_pair_takes_no_answer_in_its_first_moments(new_page, site):
    page = new_page(patient=True, has_touch=True)
    agree(page, site, "short", "hasty")
    page.wait_for_selector("#start:not([aria-disabled])")
    freeze_time(page)
    page.click("#start")
    page.wait_for_selector("#stage:not(.waiting)")
    left = page.locator("#left").bounding_box()
    presses = [
        lambda: page.touchscreen.tap(left["x"] + 50, left["y"] + 50),
        lambda: page.keyboard.press("ArrowLeft"),
        lambda: page.mouse.click(left["x"] + 50, left["y"] + 50),
    ]
    for number, press in enumerate(presses, 1):
        page.wait_for_selector("#stage:not(.waiting)")
        page.clock.run_for(250)
        for early in presses:
            early()
        assert page.inner_text("#count") == f"{number} of 4"
        page.clock.run_for(100)
        press()
        expect(page.locator("#count")).to_have_text(f"{number + 1} of 4")
    wait_for_votes(page, site, "short", "hasty", 3)


def test_a_double_click_on_finish_leaves_the_code_on_screen(new_page, site):
    page = new_page(patient=True)
    start(page, site, "short", "twice")
    press_through(page, 4)
    page.wait_for_selector("#finish:not([aria-disabled])")
    freeze_time(page)
    page.click("#finish")
    page.click("#more", force=True)
    page.wait_for_timeout(300)
    assert page.inner_text("#code") == stored(site, "short", "twice")[0].code


def test_both_sides_look_alike_after_any_answer(page, site):
    def looks(side):
        return page.eval_on_selector(
            f"#choose-{side}",
            "e => ['outline', 'border', 'boxShadow', 'background'].map(name => getComputedStyle(e)[name])",
        )

    start(page, site, "short", "ringed")
    for act in (
        lambda: page.click("#left"),
        lambda: page.keyboard.press("ArrowRight"),
        lambda: (page.keyboard.press("Tab"), page.keyboard.press("Enter")),
    ):
        before = shown(page)
        act()
        assert shown(page) != before
        page.keyboard.press("Shift")
        assert looks("left") == looks("right")


def test_a_stale_tab_says_that_its_answer_was_not_saved_and_catches_up(page, site):
    start(page, site, "short", "stale")
    other = page.context.new_page()
    other.goto(page.url)
    other.click("#start")
    for _ in range(2):
        shown(other)
        other.keyboard.press("ArrowLeft")
    wait_for_votes(page, site, "short", "stale", 2)
    shown(page)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#overtaken")).to_contain_text("was not saved")
    page.click("#catch-up")
    expect(page.locator("#count")).to_have_text("3 of 4")
    assert [row[3] for row in stored(site, "short", "stale")[1]] == ["left", "left"]

    press_through(page, 1)
    wait_for_votes(page, site, "short", "stale", 3)
    other.evaluate("dispatchEvent(new Event('focus'))")
    expect(other.locator("#count")).to_have_text("4 of 4")


def test_a_refusal_reloads_the_page_once_and_keeps_the_vote(page, site):
    start(page, site, "short", "refused")
    loads = []
    page.on("request", lambda request: request.is_navigation_request() and loads.append(request))
    page.route("**/api/vote", lambda route: route.fulfill(status=409, json={"error": "No place is left."}))
    press_through(page, 1)
    expect(page.locator("#refusal")).to_have_text("No place is left.")
    assert len(loads) == 1
    page.unroute("**/api/vote")
    page.click("#broken button")
    wait_for_votes(page, site, "short", "refused", 1)


@pytest.mark.parametrize(("width", "height"), [(375, 620), (740, 340)])
def test_offline_the_task_stays_in_view_and_closing_asks_first(new_page, site, width, height):
    page = new_page(width, height, **PHONE)
    start(page, site, "short", f"offline{width}")
    shown(page)
    page.route("**/api/vote", lambda route: route.abort())
    press_through(page, 1)
    page.wait_for_selector("#trouble")
    banner, question, tie = (page.locator(name).bounding_box() for name in ("#trouble", "#question", "#tie"))
    assert banner["y"] + banner["height"] <= question["y"]
    assert tie["y"] + tie["height"] <= height

    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    page.unroute("**/api/vote")
    wait_for_votes(page, site, "short", f"offline{width}", 1)
    page.wait_for_selector("#trouble", state="hidden")
    with page.expect_event("close"):
        page.close(run_before_unload=True)


def test_an_image_that_hangs_is_asked_for_again(new_page, site):
    page, hanging = new_page(patient=True), []
    page.clock.install()
    page.route("**/i/*", lambda route: hanging.append(route), times=1)
    start(page, site, "short", "hung")
    expect(page.locator("#loading")).to_be_visible()
    page.clock.fast_forward(10_000)
    assert [hanging[0].request.url.rpartition("/")[2]] in shown(page)
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_script_that_fails_to_load_leaves_advice_and_a_reference(page, site):
    script = "outbox.js"
    page.route(f"**/{script}", lambda route: route.abort())
    agree(page, site, "short", script)
    advice = page.locator(".overdue")
    expect(advice).to_be_visible(timeout=10_000)
    expect(advice).to_contain_text(f"the lab and quote {stored(site, 'short', script)[0].reference}")


def test_an_old_browser_is_told_before_consent(page, site):
    page.add_init_script("CSS.supports = (name) => name !== 'aspect-ratio'")  # as in Safari 14
    page.goto(f"{site.url}/s/short?worker=old")
    expect(page.get_by_role("alert")).to_contain_text("too old")
    assert (page.is_visible("#agree"), page.is_visible("#decline")) == (False, True)


def test_a_hit_needs_nothing_that_safari_15_or_firefox_115_lacks(page, site):
    page.add_init_script(
        """delete AbortSignal.timeout; delete AbortSignal.any; delete Promise.withResolvers;
        delete Object.hasOwn; delete Object.groupBy; delete URL.canParse; delete structuredClone;
        for (const name of ["at", "findLast", "toSorted", "toReversed", "with"]) delete Array.prototype[name];
        for (const name in Element.prototype) if (/^aria/.test(name)) delete Element.prototype[name];"""
    )
    agree(page, site, "short", "safari")
    answer_in_browser(page, consent=False)
    assert stored(site, "short", "safari")[0].state == "counted"
    too_new = re.compile(r":has\(|@container|@layer|color-mix|subgrid|\d[dsl]v[hw]\b|^await ", re.MULTILINE)
    for file in STATIC.iterdir():
        if file.stem != "admin":
            assert not too_new.search(file.read_text(encoding="utf-8")), file.name


@pytest.mark.parametrize(
    ("width", "height", "fits"),
    [(1280, 720, True), (800, 1280, True), (1279, 1024, False), (390, 844, False)],
)
def test_the_least_screen_is_checked_before_consent(new_page, site, width, height, fits):
    page = new_page(390, 600, screen={"width": width, "height": height})
    page.goto(f"{site.url}/s/large?worker=screen")
    assert (page.is_visible("#agree"), page.is_visible("#small-screen")) == (fits, not fits)


def test_a_hit_cannot_be_carried_on_to_a_screen_that_is_too_small(new_page, site):
    laptop, phone = new_page(1366, 768), new_page(390, 844)
    start(laptop, site, "large", "mover")
    phone.goto(laptop.url)
    expect(phone.get_by_role("alert")).to_contain_text("at least 1280 × 720, and yours is 390 × 844")
    assert not phone.is_visible("#start")


def test_a_zoomed_page_is_told_to_reset_the_zoom_and_then_admitted(new_page, site):
    page = new_page(960, 540)  # what Firefox reports of 1920 × 1080 at 200%
    page.goto(f"{site.url}/s/large?worker=zoomed")
    expect(page.get_by_role("alert")).to_contain_text("reset the zoom")
    page.set_viewport_size({"width": 1920, "height": 1080})
    expect(page.locator("#agree")).to_be_visible()
    assert not page.query_selector("#no-webp")  # its images are JPEG


def test_a_comment_outlives_a_reload_and_reaches_other_tabs(page, site):
    start(page, site, "short", "writer")
    press_through(page, 4)
    wait_for_votes(page, site, "short", "writer", 4)
    page.fill("#comment", "Too dark")
    page.reload()
    expect(page.locator("#comment")).to_have_value("Too dark")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#comment")).to_have_value("Too dark")
    page.fill("#comment", "Too small")
    expect(other.locator("#comment")).to_have_value("Too small")
    other.click("#finish")
    other.wait_for_selector("#code")
    page.fill("#comment", "And slow")
    page.click("#finish")
    page.wait_for_selector("#code")
    assert stored(site, "short", "writer")[0].comment == "Too small\nAnd slow"
    assert page.evaluate("localStorage.length") == 0


def test_a_double_click_on_another_set_and_a_later_reload_take_one_hit(page, site):
    agree(page, site, "short", "eager")
    answer_in_browser(page, consent=False)
    page.request.post(page.url, form={"answer": "more"})  # the first click, whose reply the second cancels
    page.click("#more")
    page.click("#start")
    press_through(page, 4)
    page.click("#finish")
    code = page.inner_text("#code")
    assert page.reload().request.method == "GET"
    expect(page.locator("#code")).to_have_text(code)


@pytest.mark.parametrize("noticed", [True, False])
def test_a_stale_tab_catches_up_with_the_practice(page, site, noticed):
    start(page, site, "drill", f"stale{noticed}")
    target, left, _ = shown(page)
    better, worse = ("#left", "#right") if left == target else ("#right", "#left")
    other = page.context.new_page()
    other.goto(page.url)
    other.click("#start")
    shown(other)
    other.click(worse)
    expect(other.locator("#feedback")).to_contain_text("Not quite")
    if noticed:
        page.evaluate("dispatchEvent(new Event('focus'))")
    else:
        page.click(better)
        expect(page.locator("#overtaken")).to_be_visible()
        page.click("#catch-up")
    expect(page.locator("h1:visible")).to_have_text("One more try")


def test_the_instructions_can_be_read_again_without_casting_a_vote(new_page, site):
    page = new_page(patient=True)
    start(page, site, "short", "forgetful")
    pair = shown(page)
    page.click("#reread")
    expect(page.locator("#instructions")).to_contain_text("You will see one image on top")
    page.keyboard.press("ArrowDown")
    page.wait_for_selector("#start:not([aria-disabled])")
    freeze_time(page)
    page.click("text=Back to the task")
    page.click("#choose-left", force=True)
    assert (shown(page), page.inner_text("#count")) == (pair, "1 of 4")
    page.clock.run_for(350)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#count")).to_have_text("2 of 4")
