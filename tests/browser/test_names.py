"""A browser offers to carry on under the name that was entered in it, and no other browser does."""

from playwright.sync_api import expect

from tests.support.workers import answer_in_browser, press_through, shown


def enter(page, site, name):
    page.goto(f"{site.url}/s/lists")
    page.fill("#name", name)
    page.press("#name", "Enter")


def test_ann_carries_on_and_another_ann_is_told_what_to_do(new_page, site):
    page, other = new_page(), new_page()
    carry_on = page.get_by_role("link", name="Carry on as Ann")
    enter(page, site, "Ann")
    page.click("#agree")
    page.click("#start")
    before = shown(page)
    for start in ("/", "/s/lists"):
        page.goto(site.url + start)
        expect(carry_on).to_be_visible()
    enter(page, site, "ann")
    carry_on.click()
    page.click("#start")
    assert shown(page) == before
    press_through(page, int(page.get_attribute("#bar", "max")))
    page.click("#finish")
    code = page.inner_text("#code")

    enter(other, site, "ANN")
    expect(other.locator("h1")).to_have_text("ANN has already taken part")
    expect(other.locator(".carry-on")).to_be_hidden()
    assert code not in other.content()
    other.click("#rename")
    other.fill("#name", "Ann Smith")
    other.press("#name", "Enter")
    answer_in_browser(other)

    page.get_by_role("link", name="have this browser forget you").click()
    page.wait_for_url("**/s/lists")
    expect(carry_on).to_be_hidden()
    other.goto(f"{site.url}/s/lists")
    other.get_by_role("link", name="That is not me").click()
    expect(other.locator(".carry-on")).to_be_hidden()


def test_a_name_is_entered_where_storage_is_blocked(page, site):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('no'); }})")
    enter(page, site, "Bo")
    answer_in_browser(page)
