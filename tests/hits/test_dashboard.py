import io
import time
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import evalkit
from tests.support.researcher import Researcher, hidden
from tests.support.workers import answer_in_browser, join, page_state, running, vote, write_study


@pytest.fixture
def file(tmp_path):
    return write_study(tmp_path, items=9, workers=2, pairs=5, quality=False, analysis={"resamples": 20})


def at_dashboard(file):
    return Researcher(evalkit.create_app(file), evalkit.dashboard_path(file=file))


def states(file):
    return [batch.state for batch in evalkit.status(file=file)["s"].progress.batches]


def test_workers_and_other_sites_can_reach_none_of_it(file):
    evalkit.launch("s", file=file)
    app = evalkit.create_app(file)
    worker, researcher = app.test_client(), Researcher(app, evalkit.dashboard_path(file=file))
    token = join(worker, "/s/s?worker=ann")["token"]
    assert researcher.client.get("/admin/").headers["X-Frame-Options"] == "DENY"
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("dashboard.")]
    assert len(rules) == 11
    values = {"name": "s", "action": "close", "showing": "x", "rest": "s/s", "file": "report.html"}
    values["digest"] = "0" * 24
    for rule in rules:
        path = rule.build(values, append_unknown=False)[1]
        method = "POST" if "POST" in rule.methods else "GET"
        forged = worker.open(f"{path}?key={token}", method=method, data={"token": researcher.token})
        assert forged.status_code == 403
        if "GET" not in rule.methods:
            assert researcher.client.post(path, data={"token": "é"}).status_code == 403
    assert researcher.press("launch", workers="-1").status_code == 400
    assert states(file) == ["open"]


def test_two_projects_on_one_host_stay_signed_in(file, tmp_path):
    other = write_study(tmp_path / "other", items=3)
    cookies = [
        evalkit.create_app(each).test_client().get(evalkit.dashboard_path(file=each)).headers["Set-Cookie"]
        for each in (file, other)
    ]
    assert len({cookie.partition("=")[0] for cookie in cookies}) == 2


@pytest.mark.parametrize("typo", ["studies: [", "studys: {}", "databse: x.db"])
def test_a_whole_study_is_stopped_whatever_is_wrong_with_its_file(file, cli, typo):
    file.write_text(file.read_text() + "database: elsewhere.db\n")
    evalkit.launch("s", file=file)
    evalkit.launch("s", file=file, workers=3)
    file.write_text(f"{file.read_text()}{typo}\n")
    researcher = at_dashboard(file)
    assert "experiments.yaml, line" in researcher.press("pause").text and states(file) == ["paused"] * 2
    cli("resume", "s", "-f", file)
    assert states(file) == ["open"] * 2
    assert "experiments.yaml, line" in cli("close", "other", "-f", file, fails=True)
    page = researcher.press("close").text
    assert states(file) == ["closed"] * 2 and "Time left" not in page and "`evalkit" not in page


def test_confirming_warns_and_holds_only_for_the_file_that_was_shown(file):
    researcher = at_dashboard(file)
    asked = researcher.press("launch").text
    assert "freezes the design" in asked and "Too few candidates for a full pool" in asked
    file.write_text(file.read_text().replace("resamples: 20", "resamples: 30"))
    assert researcher.press("launch", seal=hidden("seal", asked)).status_code == 409
    assert evalkit.status(file=file) == {"s": None}
    researcher.launch()
    assert states(file) == ["open"] and "freezes" not in researcher.press("launch", workers="3").text


@pytest.mark.parametrize("launched", [False, True])
def test_a_preview_is_the_real_hit_in_the_next_wording_and_stores_nothing(tmp_path, launched):
    (tmp_path / "practice.csv").write_text("target,better,worse\ndisc0,disc1,disc8\n")
    file = write_study(tmp_path, items=12, workers=1, pairs=20, practice="practice.csv", consent="Old words.")
    if launched:
        evalkit.launch("s", file=file)
    file.write_text(file.read_text().replace("Old words.", "New words."))
    researcher = at_dashboard(file)
    consent = researcher.press("preview")
    assert "New words." in consent.text and "End the preview" in consent.text
    state = join(researcher.client, consent.request.url)
    assert state["practice"] and state["total"] > 20
    assert researcher.client.get(state["images"] + state["practice"]["left"][0]).data.startswith(b"\xff\xd8")
    assert vote(researcher.client, state, 0).status_code == 403  # the real site knows nothing of it
    status = evalkit.status(file=file)["s"]
    assert status.progress.counts == {} if launched else status is None


@pytest.mark.slow
def test_the_report_is_made_in_the_background_from_real_votes_only(file):
    evalkit.launch("s", file=file)
    evalkit.simulate("s", file=file)
    researcher = at_dashboard(file)

    def make_report():
        assert "is being made" in researcher.press("report").text
        for _ in range(1200):
            if "is being made" not in (page := researcher.read("s/s/report")):
                return page
            time.sleep(0.1)
        raise TimeoutError

    assert "no finished HIT yet" in make_report()
    assert researcher.client.get("/admin/s/s/report/report.html").status_code == 404
    worker = researcher.client
    state = join(worker, "/s/s?worker=ann")
    for position in range(state["total"]):
        vote(worker, state, position)
    worker.post("/api/finish", json={"token": state["token"]})
    assert not page_state(worker.get("/s/s?worker=ann").text)
    assert "tables/ground_truth.csv" in make_report()
    later = at_dashboard(file)
    assert "method0" in later.read("s/s/report/report.html")
    archive = zipfile.ZipFile(io.BytesIO(later.client.get("/admin/s/s/report.zip").data))
    assert {"report.html", "tables/ground_truth.csv"} <= set(archive.namelist())
    assert later.client.get("/admin/s/s/report/..%2F..%2Fevalkit.db").status_code == 404


def test_an_open_page_shows_a_launch_from_the_terminal_and_a_workers_whole_row(file, new_page):
    page = new_page(375, 620)
    with running(file) as server:
        page.goto(server.url + evalkit.dashboard_path(file=file))
        evalkit.launch("s", file=file)
        expect(page.locator(".state")).to_have_text("open", timeout=20_000)
        join(evalkit.create_app(file).test_client(), "/s/s?worker=ann")
        page.click("text=Workers and comments")
        page.wait_for_url("**/workers*")
        assert page.locator(".scroll").evaluate("table => table.scrollWidth == table.clientWidth")


def test_a_study_runs_from_a_phone(file, new_page, cli):
    page = new_page(375, 620)
    with running(file) as server:
        page.goto(server.url + cli("status", "--link", "-f", file).strip())
        page.get_by_role("button", name="Preview").click()
        answer_in_browser(page)
        page.click("text=End the preview")
        assert evalkit.status(file=file) == {"s": None}
        page.click("text=Launch…")
        page.click("text=Confirm and launch")
        link = page.inner_text(".link code")
        assert link == f"{server.url}/s/s" and "/s/s\n" in cli("status", "-f", file)
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        page.get_by_role("button", name="Pause").focus()
        worker = page.context.new_page()
        worker.goto(f"{link}?worker=ann")
        answer_in_browser(worker, comment="<img src=x onerror=alert(1)>")
        page.bring_to_front()
        expect(page.locator("dd").first).to_have_text("1 of 2", timeout=20_000)
        expect(page.get_by_role("button", name="Pause")).to_be_focused()
        assert Axe().run(page).response["violations"] == []
        page.on("dialog", lambda dialog: dialog.accept())
        for button, state in ("Pause", "paused"), ("Resume", "open"), ("Close", "closed"):
            page.get_by_role("button", name=button).click()
            expect(page.locator(".state")).to_have_text(state)
        page.click("text=Workers and comments")
        expect(page.locator("td").last).to_have_text("<img src=x onerror=alert(1)>")
        page.click("text=All studies")
        page.wait_for_url("**/admin/")  # and for its script, before the server goes
        assert evalkit.dashboard_path(file=file) not in server.log.read_text()
        assert "Cannot listen" in cli("serve", "-f", file, "--port", server.port, fails=True)
    expect(page.locator("#stale")).to_be_visible(timeout=20_000)
