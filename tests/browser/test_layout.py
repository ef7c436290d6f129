"""What a worker sees on a laptop, and on a phone both ways up."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.kit import PHONE, agree, change_screens, drawn, start
from tests.support.workers import press_through, shown

WINDOWS = [(1366, 650), (375, 620), (740, 340)]


def accessible(page):
    assert Axe().run(page).response["violations"] == []


def in_view(page):
    return page.eval_on_selector("main", "m => m.scrollWidth <= innerWidth && m.scrollHeight <= innerHeight")


@pytest.mark.parametrize(
    ("name", "width", "height"), [*(("short", *window) for window in WINDOWS), ("lists", 375, 620)]
)
def test_every_page_passes_axe_and_the_pairs_fit_without_scrolling(new_page, site, name, width, height):
    page = new_page(width, height, has_touch=True)
    page.goto(f"{site.url}/s/{name}")
    accessible(page)
    page.goto(f"{site.url}/s/{name}?worker=axe{width}")
    for button in "#agree", "#start":
        page.wait_for_selector(button)
        accessible(page)
        page.tap(button)
    shown(page)
    accessible(page)
    assert in_view(page)
    assert page.locator("#left").bounding_box()["height"] > height / 4
    for _ in range(int(page.get_attribute("#bar", "max"))):
        shown(page)
        page.tap("#left")
    accessible(page)
    page.tap("#finish")
    page.wait_for_selector("#code")
    accessible(page)


def test_on_a_phone_held_sideways_the_pictures_fill_the_screen(new_page, site):
    page = new_page(740, 340, **PHONE)
    agree(page, site, "short", "sideways")
    change_screens(page, [{"text": "− cat + dog"}])
    shown(page)
    assert min(drawn(page, place) for place in ("target", "left", "right")) > 190
    assert page.locator("#target img").bounding_box()["y"] < page.locator("#left").bounding_box()["y"] - 20


@pytest.mark.parametrize(("width", "height"), WINDOWS)
def test_screens_of_one_hit_may_have_a_target_words_both_or_neither(new_page, site, width, height):
    page = new_page(width, height)
    agree(page, site, "short", f"mixed{width}")
    prompt = {"text": "<b>a very long prompt</b> " * 60}
    change_screens(page, [{"target": []}, prompt, {"target": []} | prompt, {}])
    for target, words in (False, False), (True, True), (False, True), (True, False):
        shown(page)
        assert (page.is_visible("#target"), page.is_visible("#words")) == (target, words)
        assert in_view(page) and not page.query_selector("#words b")
        assert drawn(page, "left") == drawn(page, "right") > 100
        press_through(page, 1)


def test_practice_marks_the_right_answer_and_names_its_stages(new_page, site):
    page = new_page(375, 620, **PHONE)
    agree(page, site, "drill", "learner")
    expect(page.locator("#instructions")).to_contain_text(
        "every practice pair correct, and you have two tries"
    )
    page.click("#start")
    for right, next_stage, button in (
        (False, "One more try", "#again"),
        (True, "The practice is over", "#begin"),
    ):
        target, left, _ = shown(page)
        better, worse = ("#left", "#right") if left == target else ("#right", "#left")
        page.tap(better if right else worse)
        verdict = "Correct" if right else "Not quite"
        expect(page.locator("#feedback")).to_have_text(f"{verdict}. It is the same disc.")
        marks = [page.inner_text(side).strip() for side in (better, worse)]
        assert marks == ["✓ Correct", "" if right else "✗ Your choice"]
        assert in_view(page) and page.locator("#feedback").bounding_box()["width"] > 300
        accessible(page)
        page.tap("#next")
        expect(page.locator("h1:visible")).to_have_text(next_stage)
        page.tap(button)
    expect(page.locator("#count")).to_have_text("1 of 2")
    shown(page)
    assert page.inner_text("#stage").strip() == ""


def test_finish_is_in_view_on_a_phone_held_sideways(new_page, site):
    page = new_page(780, 280, **PHONE)
    start(page, site, "short", "low")
    press_through(page, 4)
    expect(page.locator("#finish")).to_be_in_viewport(ratio=1)
