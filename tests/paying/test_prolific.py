"""A participant's life cycle on Prolific: returns, requests to return, raised rewards and later batches."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date
from decimal import Decimal
from itertools import islice

import httpx
import pytest

from evalkit import EvalkitError
from evalkit.studies.loading import load_evidence
from evalkit_hits.recruiters import calls, prolific_api


@pytest.mark.parametrize("status", ["RETURNED", "REJECTED"])
@pytest.mark.parametrize("notice", ["sync", "quote_pay", "close"])
def test_a_finisher_whose_consent_is_revoked_leaves_the_analysis(prolific, notice, status):
    prolific.launch()
    ann, bob, _ = prolific.work("ann"), prolific.work("bob", submit=False), prolific.work("cat", rushed=True)
    prolific.platform.give_back(bob.visitor.submission, "TIMED-OUT")
    for each in (ann, prolific.assignments[2]):
        prolific.platform.give_back(each.visitor.submission, status)
    assert "would withdraw the votes of 2" in prolific.sync(dry_run=True).sentences[0]
    assert prolific.batches[0].votes == 16
    getattr(prolific, notice)()
    evidence, _ = load_evidence("s", file=prolific.file)
    assert set(evidence.votes["hit"]) == {str(bob.id)} and evidence.excluded is None
    assert evidence.study.flow["Withdrew their data"] == 2


def test_an_analysis_asks_for_withdrawals_itself_or_says_that_it_could_not(prolific, monkeypatch):
    prolific.launch()
    ann = prolific.work("ann")
    prolific.pay()
    prolific.platform.give_back(prolific.work("bob").visitor.submission)
    with monkeypatch.context() as without_token:
        without_token.delenv("PROLIFIC_API_TOKEN")
        (note,) = load_evidence("s", file=prolific.file)[0].notes
        assert "The votes of 1 HIT count, though Prolific could not be asked" in note
    evidence, _ = load_evidence("s", file=prolific.file)
    assert set(evidence.votes["hit"]) == {str(ann.id)} and not evidence.notes


@pytest.mark.parametrize(("budget", "works"), [("1.60", True), ("1.59", False)])
@pytest.mark.parametrize(("status", "rushed"), [("RETURNED", False), ("TIMED-OUT", True)])
def test_a_place_that_a_finisher_frees_has_a_task_before_any_sync(prolific, budget, works, status, rushed):
    prolific.edit(recruit={"budget": budget})
    prolific.launch(workers=1)
    ann = prolific.work("ann", rushed=rushed, submit=False)
    prolific.platform.give_back(ann.visitor.submission, status)
    page = httpx.post(prolific.platform.accept("bob")[1], data={"answer": "agree"}, follow_redirects=True)
    assert ('id="state"' in page.text) == works
    prolific.sync()
    assert prolific.platform.published() == [1] and prolific.spend.committed <= Decimal(budget)


def test_a_withdrawn_hit_is_done_again_and_both_workers_are_paid(prolific):
    prolific.launch(workers=2)
    ann = prolific.work("ann")
    prolific.platform.give_back(ann.visitor.submission)
    prolific.sync()
    assert prolific.work("bob").hit_id == ann.hit_id and prolific.platform.published() == [2]
    prolific.pay(), prolific.pay()
    assert prolific.platform.paid == {"ann": [60], "bob": [60]}


@pytest.mark.parametrize("budget", ["2.40", "50"])
def test_a_place_that_is_asked_back_is_waited_for_and_not_replaced(prolific, budget):
    prolific.edit(recruit={"budget": budget})
    prolific.launch()
    decliners = [prolific.platform.decline(worker) for worker in "xy"]
    prolific.work("ann")
    assert "waiting for 2 places to be returned" in prolific.sync().sentences[0]
    for name in decliners:
        prolific.platform.give_back(name)
    prolific.work("bob"), prolific.work("cat")
    assert "Every HIT is done." in prolific.sync().sentences and prolific.platform.published() == [3]
    assert prolific.spend.committed == Decimal("2.40")


def test_a_place_that_never_comes_back_counts_once_its_batch_is_closed(prolific):
    prolific.launch()
    prolific.platform.decline("x")
    prolific.close()
    assert prolific.spend.committed == Decimal("0.80")


@pytest.mark.parametrize("stops_when_full", [True, False])
def test_a_late_return_does_not_restart_a_full_study_that_was_closed(prolific, stops_when_full):
    prolific.platform.stops_when_full = stops_when_full
    prolific.launch()
    last = [prolific.work(worker) for worker in "abc"][-1]
    prolific.close()
    prolific.platform.give_back(last.visitor.submission)
    assert not prolific.platform.recruiting()
    prolific.sync()
    assert prolific.assignments[-1].state == "withdrawn" and prolific.launch().places == 1


def test_a_later_batch_does_not_invite_earlier_participants(prolific):
    prolific.edit(recruit={"prolific": {"filters": {"previous_studies_blocklist": ["pilot"]}}})
    first = prolific.launch(workers=1)
    prolific.work("ann")
    prolific.launch()
    assert prolific.platform.latest["filters"][0]["selected_values"] == ["pilot", first.platform_id]
    assert not prolific.platform.invites("ann") and prolific.platform.invites("bob")


def test_a_raised_reward_is_not_topped_up_again_and_the_budget_knows(prolific):
    prolific.launch()
    prolific.work("ann", seconds=360)
    prolific.platform.give_back(prolific.work("bob", submit=False).visitor.submission, "TIMED-OUT")
    prolific.pay()
    prolific.work("cat", seconds=360)
    prolific.platform.adjust(81)
    prolific.pay(top_up=True), prolific.pay(top_up=True)
    assert prolific.platform.paid == {"ann": [60, 21], "bob": [60, 21], "cat": [81]}
    assert prolific.spend.spent == 3 * Decimal("1.08")


def test_ranges_and_a_content_warning_reach_prolific(prolific):
    for wrong in {"filters": {"age": {}}}, {"content_warning_details": "Surgery"}:
        prolific.edit(recruit={"prolific": wrong})
        with pytest.raises(EvalkitError, match=r"recruit\.prolific"):
            prolific.launch()
    ranges = {
        "age": {"lower": 0},
        "joined": {"upper": date(2025, 7, 11)},
        "weight": {"lower": 70.5, "upper": 80},
    }
    warning = {"content_warning": "sensitive", "content_warning_details": "Surgery"}
    prolific.edit(recruit={"prolific": {"filters": ranges, **warning}})
    prolific.launch()
    study = prolific.platform.latest
    sent = {rule["filter_id"]: rule["selected_range"] for rule in study["filters"]}
    assert sent == ranges | {"joined": {"upper": "2025-07-11"}}
    assert (study["content_warnings"], study["content_warning_details"]) == (["sensitive"], "Surgery")


def test_arrivals_whom_prolific_answers_slowly_all_get_in(prolific, monkeypatch):
    prolific.launch(workers=12)
    links = [prolific.platform.accept(f"w{at}")[1] for at in range(12)]
    together, send = threading.Barrier(12, timeout=10), prolific_api.send

    def send_once_all_are_waiting(*request, **options):
        together.wait()
        return send(*request, **options)

    monkeypatch.setattr(prolific_api, "send", send_once_all_are_waiting)
    with httpx.Client(timeout=30) as client, ThreadPoolExecutor(12) as crowd:
        replies = list(crowd.map(lambda link: client.post(link, data={"answer": "agree"}), links))
    assert {reply.status_code for reply in replies} == {303} and len(prolific.assignments) == 12


def test_arrivals_that_prolific_keeps_waiting_hold_only_some_threads(prolific, waits, monkeypatch):
    monkeypatch.setattr(calls, "_SERVER_CALLS", threading.BoundedSemaphore(4))
    prolific.launch(workers=8)
    links = [prolific.platform.accept(f"w{at}")[1] for at in range(8)]
    answer = threading.Event()
    prolific.platform.always = lambda _: answer.wait
    with httpx.Client() as client, ThreadPoolExecutor(8) as crowd:
        arrivals = [crowd.submit(client.post, link, data={"answer": "agree"}) for link in links]
        at_once = [each.result().status_code for each in islice(as_completed(arrivals), 4)]
        held = sum(not each.done() for each in arrivals)
        answer.set()
    assert at_once == [503] * 4 and held == 4 and not waits


class History:
    """Participants and a researcher who act at random."""

    def __init__(self, lab, seed):
        self.lab, self.platform, self.rng, self.begun = lab, lab.platform, random.Random(seed), []

    def pick(self, *statuses):
        names = [name for name, row in self.platform.work.items() if row["status"] in statuses]
        return self.rng.choice(names) if names else None

    def arrive(self):
        if self.platform.recruiting():
            self.begun.append(self.lab.begin(f"w{len(self.platform.work)}"))
            assert self.begun[-1], "a recruit found no task"

    def decline(self):
        if self.platform.recruiting():
            self.platform.decline(f"w{len(self.platform.work)}")

    def finish(self):
        if not self.begun:
            return
        hit, pace = self.begun.pop(0), self.rng.choice([0.1, 1.5, 1.5])
        self.lab.finish(hit, pace)
        if self.rng.random() < 0.8:
            self.platform.submit(hit.visitor.submission, seconds=self.rng.choice([60, 360]))
        else:
            self.platform.give_back(hit.visitor.submission, "TIMED-OUT")

    def give_back(self):
        if name := self.pick("ACTIVE", "AWAITING REVIEW"):
            self.platform.give_back(name)
            self.begun = [hit for hit in self.begun if hit.visitor.submission != name]

    def adjust(self):
        self.platform.adjust(80)

    def pay(self):
        self.platform.faults["pay_bonus"] = self.rng.choice([[], ["lose"]])
        self.lab.pay()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_no_history_pays_twice_overbooks_or_turns_a_recruit_away(prolific, seed):
    platform, history = prolific.platform, History(prolific, seed)
    budget = history.rng.choice([Decimal("3.20"), Decimal(5), Decimal(50)])
    prolific.edit(recruit={"budget": str(budget)})
    prolific.launch(workers=4)
    events = {"arrive": 8, "finish": 7, "decline": 2, "give_back": 3, "pay": 1, "adjust": 0.5}
    for event in history.rng.choices(list(events), events.values(), k=30):
        getattr(history, event)()
        (before,) = platform.published()
        prolific.sync()
        study, (batch,) = platform.latest, prolific.batches
        if study["total_available_places"] > before:
            rows = platform.work.values()
            used = sum(
                row["status"] in ("AWAITING REVIEW", "APPROVED") and not row["return_requested"]
                for row in rows
            )
            to_fill = study["total_available_places"] - used
            assert to_fill <= 4 - batch.counts.get("counted", 0)
            assert (batch.finished + to_fill) * study["reward"] * 4 <= budget * 100 * 3
    prolific.pay(), prolific.pay()
    finishers = [each for each in prolific.assignments if each.finished]
    assert {worker: sum(cents) for worker, cents in platform.paid.items()} == {
        each.visitor.worker: platform.latest["reward"] for each in finishers
    }
    for each in finishers:
        assert (each.state == "withdrawn") == (platform.work[each.visitor.submission]["status"] == "RETURNED")
