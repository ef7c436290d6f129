"""The worker's page in real Chromium, against the real server."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

import evalkit
from evalkit.studies.project import load_project
from evalkit_hits.store import studies
from tests.browser.kit import start, stored, wait_for_votes
from tests.support.workers import answer_in_browser, press_through, shown


def test_after_37_answers_a_reload_and_a_restart_pair_38_is_the_same(page, site):
    start(page, site, "long", "resumer")
    press_through(page, 37)
    before = shown(page)
    wait_for_votes(page, site, "long", "resumer", 37)
    site.kill()
    site.start()
    page.reload()
    assert (shown(page), page.inner_text("#count")) == (before, "38 of 100")
    assert len(stored(site, "long", "resumer")[1]) == 37


def test_dropped_votes_are_retried_and_the_code_waits_for_them(page, site):
    def drop():
        page.route("**/api/vote", lambda route: route.abort())

    start(page, site, "long", "patchy")
    press_through(page, 39)
    drop()
    press_through(page, 6)
    page.unroute("**/api/vote")
    press_through(page, 54)
    wait_for_votes(page, site, "long", "patchy", 99)
    drop()
    press_through(page, 1)
    page.click("#finish")
    expect(page.locator("#trouble")).to_contain_text("connection is down")
    assert not page.is_visible("#code")
    page.unroute("**/api/vote")
    code = page.inner_text("#code")
    hit, votes = stored(site, "long", "patchy")
    assert (hit.state, hit.code, len(votes), page.is_visible("#trouble")) == ("counted", code, 100, False)


def test_what_is_stored_is_what_was_shown_and_chosen(page, site):
    start(page, site, "short", "exact")
    seen = []
    for act in (
        lambda: page.click("#right"),
        lambda: page.keyboard.press("ArrowLeft"),
        lambda: page.keyboard.press("ArrowDown"),
        lambda: page.click("#tie"),
    ):
        seen.append([group[0].removesuffix(".jpg") for group in shown(page)])
        act()
    page.fill("#comment", "Fine <b>task</b>")
    page.click("#finish")
    page.wait_for_selector("#code")
    hit, votes = stored(site, "short", "exact")
    with load_project(site.folder).store() as store:
        images = studies.find_study(store, "short").images
    assert [[images[item] for item in row[:3]] for row in votes] == seen
    assert ([row[3] for row in votes], hit.comment) == (["right", "left", "tie", "tie"], "Fine <b>task</b>")
    page.click("#more")
    page.click("#start")
    assert not any(word in page.content() for word in ("disc", "method0", "method1"))
    assert seen[0][0] not in shown(page)[0][0]


def test_a_held_key_and_a_double_click_are_one_vote_each(page, site):
    start(page, site, "long", "heavy")
    shown(page)
    for _ in range(30):
        page.keyboard.down("ArrowLeft")
    page.keyboard.up("ArrowLeft")
    shown(page)
    page.dblclick("#right", delay=60)
    assert page.inner_text("#count") == "3 of 100"
    wait_for_votes(page, site, "long", "heavy", 2)


def test_a_server_error_shows_a_reference_and_a_contact(page, site):
    start(page, site, "long", "unlucky")
    page.route("**/api/vote", lambda route: route.fulfill(status=500, json={"error": "Trouble."}))
    press_through(page, 1)
    expect(page.locator("#trouble")).to_contain_text("the lab")
    reference = page.inner_text("#trouble strong")
    assert [row[1] for row in evalkit.workers("long", file=site.folder) if row[0] == reference] == ["unlucky"]


def test_no_vote_and_no_timer_until_all_images_show(page, site):
    held, failed = [], []

    def hinder(route):
        if len(failed) < 2:
            failed.append(route)
            route.fulfill(status=404) if len(failed) == 1 else route.fulfill(
                body=b"\xff\xd8\xff", content_type="image/jpeg"
            )
        elif not held:
            held.append(route)
        else:
            route.continue_()

    page.route("**/i/*", hinder)
    start(page, site, "long", "patient")
    page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(2500)
    assert (page.is_visible("#loading"), page.is_visible("#left"), page.inner_text("#count")) == (
        True,
        False,
        "1 of 100",
    )
    clock = page.evaluate("performance.now()")
    held[0].continue_()
    press_through(page, 1)
    since = page.evaluate("performance.now()") - clock
    wait_for_votes(page, site, "long", "patient", 1)
    assert stored(site, "long", "patient")[1][0][4] <= since / 1000


def test_a_hit_completes_in_a_cross_site_frame_with_no_storage(page, site):
    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            frame = 'iframe width=900 height=600 sandbox="allow-scripts allow-forms allow-same-origin"'
            self.wfile.write(f'<{frame} src="{site.url}/s/short?worker=framed"></iframe>'.encode())

    page.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        " Object.defineProperty(window, name, {get() { throw new DOMException('blocked'); }})"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{host.server_port}/")
        answer_in_browser(page.frames[1])
        host.shutdown()
    assert (stored(site, "short", "framed")[0].state, page.context.cookies()) == ("counted", [])


def test_an_adaptive_hit_fetches_its_pairs_as_it_goes(page, site):
    page.goto(f"{site.url}/s/steered?worker=steered")
    answer_in_browser(page)
    assert len({frozenset(row[1:3]) for row in stored(site, "steered", "steered")[1]}) == 60
