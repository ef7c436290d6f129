"""One account of a study's state, checked against what workers meet at its link."""

import html
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
import yaml
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import evalkit
from evalkit.api.dashboard_controls import ProjectControls
from evalkit.api.dashboard_reports import Reports
from evalkit.studies.project import load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.status import study_status
from evalkit_hits.store import reading, studies
from evalkit_hits.store.assignments import Refused
from evalkit_hits.store.states import expire_holds, find_assignment
from evalkit_hits.web.app import create_app
from tests.support.planted_site import write_greys
from tests.support.researcher import Researcher, hidden
from tests.support.workers import Clock, complete, join

HEADINGS = {
    "paused": "This study is paused",
    "closed": "This study is closed",
    "full": "This study is full for now",
    "complete": "This study is full",
}


class Site:
    """A compare study in which `b` is better, on a clock that the test moves."""

    def __init__(self, folder, methods="ab", **settings):
        lists = {
            f"q{n}": {m: [2 if m == "a" else 20 + at] for at, m in enumerate(methods)} for n in range(40)
        }
        self.file = write_greys(folder, lists, **{"pairs": 20} | settings) / "experiments.yaml"
        project = load_project(self.file)
        self.store = project.store()
        self.store.clock = Clock()
        app = create_app(self.store, ProjectControls(project, self.store))
        self.client = app.test_client(use_cookies=False)
        self.researcher = Researcher(app, f"/admin/?key={self.store.keys['dashboard']}")
        self.researcher.launch()
        self.study, self.arrivals = studies.find_study(self.store, "s"), 0

    @property
    def status(self):
        return study_status(self.store, "s", self.study.id)

    def edit(self, **settings):
        content = yaml.safe_load(self.file.read_text())
        content["studies"]["s"] |= settings
        self.file.write_text(yaml.safe_dump(content))

    def link(self):
        self.arrivals += 1
        self.store.clock.now += 1
        return f"/s/s?worker=w{self.arrivals}"

    def arrive(self):
        state = join(self.client, self.link())
        return find_assignment(self.store, int(state["reference"][1:])) if state else None

    def finish(self, hit):
        def choose(trial):
            return "left" if trial.right == "a" or (trial.left != "a" and hit.id % 2) else "right"

        return complete(self.store, self.study, hit, choose=choose, seconds=0.01)

    def run(self):
        return [self.finish(hit) for hit in iter(self.arrive, None)]

    def wait(self, minutes):
        self.store.clock.now += 60 * minutes

    def work(self, *states):
        expire_holds(self.store, self.study.id)
        return [each for each in reading.list_assignments(self.store, self.study.id) if each.state in states]


def paying(budget):
    return {"contact": "lab@example.org", "recruit": {"reward": "1.00", "budget": budget}}


class Life(RuleBasedStateMachine):
    @initialize(
        workers=st.sampled_from([12, 2]), paid=st.sampled_from([True, True, False]), run=st.booleans()
    )
    def launch(self, workers, paid, run):
        self.no_reports = mock.patch.object(Reports, "start")
        self.no_reports.start()
        self.folder = Path(tempfile.mkdtemp())
        self.site = Site(self.folder, workers=workers, **(paying(20) if paid else {}))
        self.workers, self.paid, self.held_back = workers, paid, False
        self.most_owed = 20 if paid else 999
        if run:
            self.site.run()

    def teardown(self):
        if hasattr(self, "site"):
            self.site.store.__exit__(None, None, None)
            shutil.rmtree(self.folder)
            self.no_reports.stop()

    def batch_states(self):
        return {batch.state for batch in reading.progress(self.site.store, self.site.study.id).batches}

    @rule(more=st.integers(1, 2), by_command=st.booleans())
    def pause_and_extend(self, more, by_command):
        self.switch("pause")
        self.extend(more, by_command)

    @rule(action=st.sampled_from(["resume", "pause", "close"]))
    def switch(self, action):
        self.site.researcher.press(action)
        self.held_back = action == "pause" and "paused" in self.batch_states()

    @rule(more=st.integers(0, 2), by_command=st.booleans())
    def extend(self, more, by_command):
        self.workers += more
        self.held_back &= "paused" in self.batch_states()  # a verdict closes a paused study too
        if by_command:
            try:
                evalkit.launch("s", file=self.site.file, workers=self.workers, confirmation=lambda _: True)
            except EvalkitError as error:
                assert "budget" in str(error)
        elif (asked := self.site.researcher.press("launch", workers=self.workers)).status_code == 200:
            self.site.researcher.press("launch", workers=self.workers, seal=hidden("seal", asked.text))

    @precondition(lambda self: self.paid)
    @rule(budget=st.integers(1, 4))
    def change_the_budget(self, budget):
        self.site.edit(**paying(budget))
        self.site.researcher.press("launch")
        self.most_owed = max(budget, len(self.site.work("active", "counted", "surplus", "erased")))
        self.arrive(workers=3, minutes=0)

    @rule(workers=st.integers(1, 3), minutes=st.sampled_from([4, 0]))
    def arrive(self, workers, minutes):
        for _ in range(workers):
            assert (self.site.status.state == "open") == (self.site.arrive() is not None)
        self.site.wait(minutes)

    @rule()
    def finish(self):
        for each in self.site.work("active", "lapsed")[:1]:
            try:
                self.site.finish(find_assignment(self.site.store, each.id))
            except Refused:
                assert each.state == "lapsed"

    @rule(minutes=st.sampled_from([4, 60]))
    def lapse(self, minutes):
        self.site.wait(minutes)

    @rule(drop_out=st.booleans())
    def decide(self, drop_out):
        if drop_out:
            self.site.arrive()
        self.site.run()
        self.site.wait(60 * drop_out)

    @rule()
    def forget(self):
        for each in self.site.work("counted")[:1]:
            evalkit.forget(each.visitor.worker, file=self.site.file)

    @invariant()
    def the_link_and_the_badge_agree_with_status(self):
        status, page = self.site.status, self.site.client.get(self.site.link()).text
        assert ('id="agree"' in page) == (status.state == "open")
        assert not (self.held_back and status.state == "open")
        if status.state != "open":
            assert re.search("<h1>(.*)</h1>", page)[1] == HEADINGS[self.site.status.state]
        if "have decided it" in status.notice:
            assert status.state == "closed" or self.site.work("active")
            assert status.state != "open" and len(self.site.work("counted")) >= 5
        assert f'<span class="state {self.site.status.state}">' in self.site.researcher.read()

    @invariant()
    def the_budget_binds(self):
        assert len(self.site.work("active", "counted", "surplus", "erased")) <= self.most_owed


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=25,
    stateful_step_count=12,
    deadline=None,
    phases=["generate"],
    derandomize=True,
    database=None,
)


@pytest.mark.parametrize("button", ["launch", "resume"])
def test_a_budget_that_is_lowered_in_the_file_binds_at_the_dashboard(tmp_path, button):
    site = Site(tmp_path, workers=5, **paying(10))
    site.edit(**paying(3))
    site.researcher.press(button)
    assert len(site.run()) == 3 and site.status.state == "complete"


def test_a_paused_study_stays_paused_when_it_is_extended(tmp_path, cli):
    site = Site(tmp_path, workers=2)
    cli("pause", "s", "-f", site.file)
    assert "Batch 2 is paused too" in cli("launch", "s", "--workers", 3, "-f", site.file)
    assert site.arrive() is None and "s (paused)" in cli("status", "-f", site.file)
    assert "has places for 3 HITs" in site.researcher.press("launch").text
    assert "3 HITs</span> to" in site.researcher.press("resume").text and len(site.run()) == 3


def test_a_study_that_is_decided_while_someone_drops_out_recruits_nobody_else(tmp_path):
    site = Site(tmp_path, workers=30)
    site.arrive()
    done = site.run()
    assert len(done) < 20 and site.status.state == "full"
    site.wait(60)
    assert site.arrive() is None and site.status.state == "closed"
    assert site.status.figures["HITs done"] == f"{len(done)} of {len(done)}"


def test_a_study_that_its_last_hit_decides_is_not_said_to_have_stopped_early(tmp_path):
    site = Site(tmp_path, workers=5)
    assert len(site.run()) == 5 and site.status.settled
    said = [site.status.notice, *evalkit.quote_launch("s", file=site.file).sentences]
    assert "early" not in " ".join(said)


def test_a_verdict_that_forgetting_undoes_is_taken_back_and_launch_carries_on(tmp_path):
    site = Site(tmp_path, workers=30)
    for hit in site.run()[4:]:
        evalkit.forget(hit.visitor.worker, file=site.file)
    assert site.status.spend.reason == "Recruiting is closed, with 26 HITs left."
    site.researcher.launch()
    assert site.run() and "have decided it" in site.status.notice


def test_a_link_to_this_computer_says_so_and_has_no_qr_code(tmp_path):
    client = Site(tmp_path, workers=2).researcher.client
    assert "this computer only" in (page := client.get("/admin/").text) and "QR code" not in page
    hint = study_status(Site(tmp_path / "lan", workers=2).store, "s", 1, site="http://lab:8000").link_hint
    assert hint.startswith("Everyone")


def test_launch_says_who_can_open_the_link_as_status_does(tmp_path, cli):
    site = Site(tmp_path, workers=2)
    said = cli("launch", "s", "--workers", 3, "-f", site.file)
    assert "this computer only" in said and site.status.link_hint in said and site.status.link in said


def test_status_leaves_the_answer_of_a_stopped_study_to_the_report(tmp_path, cli):
    site = Site(tmp_path, workers=30)
    assert "analyze" not in cli("status", "-f", site.file)
    site.run()
    said = cli("status", "-f", site.file)
    assert "evalkit analyze s" in said and "apart" not in said


def test_status_loads_no_task(tmp_path):
    site = Site(tmp_path, workers=3)
    site.finish(site.arrive())
    program = "import sys, evalkit; print(evalkit.status(file=sys.argv[1]), 'numpy' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", program, site.file], text=True)
    assert "needs up to 2 more people" in said and said.endswith("False\n")


def test_a_misspelt_setting_is_shown(tmp_path):
    site = Site(tmp_path, workers=2)
    site.edit(wrokers=3)
    assert "s.wrokers: this is not a setting" in site.researcher.read()


def test_a_search_ignores_the_case_of_any_letter(tmp_path):
    site = Site(tmp_path, workers=2)
    join(site.client, "/s/s?worker=Émilie")
    for typed in "émilie", "e\N{COMBINING ACUTE ACCENT}milie":
        assert "<td>Émilie</td>" in site.researcher.read(f"s/s/workers?search={typed}")


def once_made(site, path=""):
    for _ in range(1200):
        if not re.search("is being (made|worked out)", page := site.researcher.read(path)):
            return page
        time.sleep(0.1)
    raise TimeoutError


def test_the_card_has_the_reports_answer_though_another_studys_lines_are_broken(tmp_path):
    site = Site(tmp_path, "abc", workers=30, analysis={"baseline": "a", "names": {"b": "Béta"}})
    site.run()
    answer = evalkit.analyze("s", file=site.file).summary.answer.claim
    site.file.write_text(site.file.read_text() + "  other: [\n")
    page = once_made(site)
    assert "Béta" in answer and f'<p class="answer">{answer}</p>' in html.unescape(page)
    assert "told apart from a" not in site.status.notice and not list(tmp_path.glob(".*.yaml"))


def test_a_report_gives_its_age_in_votes_and_an_old_error_goes(tmp_path):
    site = Site(tmp_path, workers=3)
    site.researcher.press("report")
    assert "no finished HIT" in once_made(site, "s/s/report")
    site.finish(site.arrive())
    assert "no finished HIT" not in site.researcher.read("s/s/report")
    site.researcher.press("report")
    assert "It has all 20 votes" in once_made(site, "s/s/report")
    site.run()
    assert "It has 20 votes, and the study now has 60." in site.researcher.read("s/s/report")


def test_the_cards_answer_follows_an_edit_of_the_groups(tmp_path):
    (tmp_path / "q.csv").write_text("query,group\n" + "".join(f"q{n},g{n}\n" for n in range(40)))
    site = Site(tmp_path, workers=30, queries="q.csv")
    site.run()
    before = evalkit.analyze("s", file=site.file).summary.answer.claim
    assert before in html.unescape(once_made(site))
    (tmp_path / "q.csv").write_text("query,group\n" + "".join(f"q{n},g{n % 2}\n" for n in range(40)))
    after = evalkit.analyze("s", file=site.file).summary.answer.claim
    assert after != before and after in html.unescape(once_made(site))


def test_a_follow_ups_report_is_out_of_date_once_the_earlier_round_loses_a_worker(tmp_path):
    site = Site(tmp_path, workers=3)
    first = site.run()
    content = yaml.safe_load(site.file.read_text())
    content["studies"]["t"] = {"extends": "s", "rankings": "c.csv", "workers": 1}
    site.file.write_text(yaml.safe_dump(content))
    rows = "".join(f"q{n},c,q{n}-2,1\n" for n in range(40))
    (tmp_path / "c.csv").write_text(f"query,method,item,rank\n{rows}")
    evalkit.launch("t", file=site.file)
    hit = find_assignment(site.store, int(join(site.client, "/s/t?worker=new")["reference"][1:]))
    complete(site.store, studies.find_study(site.store, "t"), hit, choose=lambda _: "left")
    site.researcher.client.post("/admin/s/t/report", data={"token": site.researcher.token})
    assert "It has all" in once_made(site, "s/t/report")
    evalkit.forget(first[0].visitor.worker, file=site.file)
    assert "It is out of date" in site.researcher.read("s/t/report")
