"""Several questions about one pair, as a worker meets them."""

import pytest
from playwright.sync_api import expect

import evalkit
from tests.browser.kit import start, wait_for_votes
from tests.studies.test_questions import QUESTIONS, write
from tests.support.workers import running, shown

pytestmark = pytest.mark.slow
LONG = "Which of the two is closer to the reference, in its details as well as in its colours and contrast?"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("asked"), questions=QUESTIONS | {"fidelity": LONG}, quality=False)
    evalkit.launch("s", file=folder)
    with running(folder / "experiments.yaml") as server:
        yield server


def layout(page):
    shown(page)
    return [page.locator(f"#{side} img").bounding_box() for side in ("left", "right")]


@pytest.mark.parametrize("size", [(1280, 720), (390, 760), (780, 330)])
def test_the_pictures_and_the_zoom_stay_while_the_questions_change(site, page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    start(page, site, "s", f"w{size[0]}")
    whole, pair = layout(page), shown(page)
    page.keyboard.press("+")
    zoomed, colours = layout(page), set()
    assert zoomed != whole
    steps = [("Which looks real?", False, False), ("Which fits the words?", False, True), (LONG, True, True)]
    for number, (question, reference, prompt) in enumerate(steps, 1):
        expect(page.locator("#question")).to_have_text(question)
        expect(page.locator("#step")).to_have_text(f"Question {number} of 3")
        assert (layout(page), shown(page)) == (zoomed, pair)
        page.keyboard.press("r")
        assert (page.is_visible("#target img"), page.is_visible("#text")) == (reference, prompt)
        assert page.is_visible("#left img") != reference
        page.keyboard.press("Escape")
        colours.add(page.eval_on_selector("#asked", "band => getComputedStyle(band).backgroundColor"))
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#step")).to_have_text("Question 1 of 3")
    assert len(colours) == 3 and layout(page) == whole and shown(page) != pair


def test_a_reload_carries_on_at_the_next_question_about_the_same_pair(site, page):
    start(page, site, "s", "reloads")
    pair = shown(page)
    page.keyboard.press("ArrowRight")
    wait_for_votes(page, site, "s", "reloads", 1)
    page.reload()
    assert shown(page) == pair
    expect(page.locator("#question")).to_have_text("Which fits the words?")
