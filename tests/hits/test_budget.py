"""The budget binds, whoever lapses and returns."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pytest

from evalkit_hits.design import Answer
from evalkit_hits.payments.spending import spend
from evalkit_hits.progress.working import finish
from evalkit_hits.settings import QualitySettings, RecruitSettings, Terms
from evalkit_hits.status import study_status
from evalkit_hits.store import batches, holds, personal_links, reading, upkeep
from evalkit_hits.store.assignments import Refused, carry_on
from evalkit_hits.store.database import Store
from evalkit_hits.store.votes import VoteWriter
from evalkit_hits.web.app import create_app
from tests.support.workers import Clock, complete, join, open_study, page_state, take, vote

HOLD = 21 * 60


@pytest.fixture
def store(database):
    with Store(database, clock=Clock(), durable=False) as opened:
        yield opened


@pytest.fixture
def client(store):
    return create_app(store).test_client()


def paying(budget):
    return Terms(contact="lab", recruit=RecruitSettings(reward="1.00", budget=budget))


def paid_study(store, *, places, budget, **procedure):
    study, _ = open_study(store, workers=0, **{"pairs": 4} | procedure)
    return study, batches.open_batch(store, study, paying(budget), workers=places, cost_per_place=Decimal(1))


def owed(store, study):
    """Count the rewards from the assignments themselves, and not from the running totals."""
    return sum(each.finished is not None for each in reading.list_assignments(store, study.id))


@pytest.mark.parametrize(("budget", "paid"), [(5, 5), (8, 8), (None, 5), (50, 20)])
def test_four_waves_that_lapse_and_then_finish_are_owed_no_more_than_the_budget(store, budget, paid):
    study, batch = paid_study(store, places=5, budget=budget)
    waves = []
    for wave in range(4):
        waves += [take(store, study, batch, f"w{wave}-{n}") for n in range(5)]
        store.clock.now += HOLD
    for hit in waves:
        with suppress(Refused):
            complete(store, study, hit)
    assert owed(store, study) == paid
    assert reading.progress(store, study.id).done == 5


@pytest.mark.parametrize("seed", range(12))
def test_what_is_owed_never_passes_the_budget_in_any_history(tmp_path, seed):
    rng = np.random.default_rng(seed)
    budget = int(rng.integers(4, 10))
    with Store(tmp_path / "s.db", clock=Clock(), durable=False) as store:
        study, batch = paid_study(store, places=4, budget=budget, quality=QualitySettings())
        begun = []
        for _ in range(70):
            event = rng.choice(
                ["arrive", "lapse", "untouched", "return", "finish", "close", "launch", "erase"],
                p=[0.36, 0.14, 0.05, 0.15, 0.16, 0.04, 0.08, 0.02],
            )
            hit = begun[rng.integers(len(begun))] if begun else None
            if event == "arrive":
                begun += filter(None, [take(store, study, batch, f"w{rng.integers(30)}", another=True)])
            elif event in ("lapse", "untouched"):
                store.clock.now += HOLD if event == "lapse" else 200
                holds.free_untouched(store, study.id)
            elif event == "close":
                batches.update_batch(store, batch, state="closed")
            elif event == "launch":
                lacking = batches.shortfall(store, study, workers=4)
                if lacking and spend(store, study.id).committed + lacking <= budget:
                    batch = batches.open_batch(
                        store, study, paying(budget), workers=4, cost_per_place=Decimal(1)
                    )
            elif hit and event == "erase":
                upkeep.erase(store, hit)
                begun = [other for other in begun if other.id != hit.id]
            elif hit:
                with suppress(Refused):
                    carry_on(store, hit)
                    if event == "finish":
                        complete(store, study, hit, seconds=rng.choice([0.1, 2.0, 2.0]))
            # Whoever is at work may finish, so they count too.
            at_work = [each for each in reading.list_assignments(store, study.id) if each.state == "active"]
            assert owed(store, study) + len(at_work) <= budget
            assert len({each.visitor for each in at_work}) == len(at_work)
        assert spend(store, study.id).spent == owed(store, study) > 0


def test_a_worker_whose_place_is_still_free_regains_it_by_voting(store, client):
    study, _ = paid_study(store, places=1, budget=1)
    state = join(client, "/s/s?worker=ann")
    store.clock.now += HOLD
    assert study_status(store, "s", study.id).progress.counts == {"lapsed": 1}
    assert vote(client, state, 0).status_code == 200
    assert reading.progress(store, study.id).counts == {"active": 1}
    assert "full for now" in client.get("/s/s?worker=bob").text


def test_an_open_tab_is_told_at_its_next_vote_which_is_kept_and_can_carry_on_later(store, client):
    study, _ = paid_study(store, places=1, budget=1)
    ann = join(client, "/s/s?worker=ann")
    store.clock.now += HOLD
    assert join(client, "/s/s?worker=bob")
    reply = vote(client, ann, 0)
    assert (reply.status_code, "refused" in reply.json) == (409, False)
    told = client.get("/s/s?worker=ann").text
    assert ("no longer held" in told, "A1" in told, 'id="more"' in told) == (True, True, False)
    store.clock.now += HOLD
    assert page_state(client.get("/s/s?worker=ann").text)["answered"] == [0]
    assert reading.progress(store, study.id).counts == {"active": 1, "lapsed": 1}


def test_a_worker_whose_hit_has_gone_can_start_another_and_then_not_the_first(store, client):
    study, batch = paid_study(store, places=2, budget=2)
    first = join(client, "/s/s?worker=ann")
    store.clock.now += HOLD
    take(store, study, batch, "bob")
    assert "Start a new set" in client.get("/s/s?worker=ann").text
    second = page_state(client.post("/s/s?worker=ann", data={"answer": "more"}, follow_redirects=True).text)
    assert second["reference"] == "A3"
    store.clock.now += HOLD
    assert (vote(client, first, 0).status_code, vote(client, second, 0).status_code) == (409, 200)


def test_a_lapsed_worker_with_every_vote_stored_cannot_finish_past_the_budget(store):
    study, batch = paid_study(store, places=1, budget=1)
    late = take(store, study, batch, "late")
    with VoteWriter(store) as writer:
        writer.save(late, [Answer(at, "left", 1.0) for at in range(late.screens)])
    store.clock.now += HOLD
    complete(store, study, take(store, study, batch, "prompt"))
    with pytest.raises(Refused):
        finish(store, study, late.id)
    batches.set_limits(store, study.id, paying(2).recruit)
    assert finish(store, study, late.id).state == "surplus"


def test_a_lowered_budget_stops_arrivals_and_status_says_so(store):
    study, batch = paid_study(store, places=5, budget=5)
    batches.set_limits(store, study.id, paying(1).recruit)
    complete(store, study, take(store, study, batch, "ann"))
    assert take(store, study, batch, "bob") is None
    assert "stopped at the budget of 1.00" in spend(store, study.id).stopped


def test_an_untouched_hit_is_freed_after_three_minutes_but_only_for_someone_who_wants_it(store, client):
    study, _ = paid_study(store, places=3, budget=3)
    join(client, "/s/s?worker=idle")
    vote(client, join(client, "/s/s?worker=busy"), 0)
    store.clock.now += 181
    assert join(client, "/s/s?worker=third")
    assert reading.progress(store, study.id).counts == {"active": 3}
    assert join(client, "/s/s?worker=fourth")
    assert not join(client, "/s/s?worker=fifth")
    listed = reading.list_assignments(store, study.id)
    assert [each.visitor.worker for each in listed if each.state == "lapsed"] == ["idle"]


def test_idle_made_up_ids_do_not_regain_their_places_once_links_are_personal(store, client):
    study, batch = paid_study(store, places=2, budget=2)
    links = [
        f"/s/s?worker={worker}" for worker in ("made-up", personal_links.personal_id(store, study, "ann"))
    ]
    assert all(join(client, link) for link in links)
    batches.update_batch(store, batch, state="closed")
    assert spend(store, study.id).stopped == "Recruiting is closed, and the last HITs are under way."
    personal_links.require(store, study, required=True)
    store.clock.now += HOLD
    assert study_status(store, "s", study.id).progress.counts == {"lapsed": 2}
    assert [bool(page_state(client.get(link).text)) for link in links] == [False, True]


def test_a_run_of_exclusions_pauses_recruiting_and_counts_afresh_after_a_resume(store):
    study, batch = paid_study(store, places=100, budget=100, quality=QualitySettings())

    def rush(name):
        for n in range(100):
            store.clock.now += 1
            if (hit := take(store, study, batch, f"{name}{n}")) is None:
                return n
            complete(store, study, hit, seconds=0.01)
        return 100

    assert rush("a") == 10
    assert "paused itself, because 10 HITs failed the checks" in spend(store, study.id).stopped
    batches.update_batch(store, batch, state="open")
    assert rush("b") == 10
    batches.update_batch(store, batch, state="open")
    batches.update_batch(store, batch, state="paused")
    assert spend(store, study.id).reason == "Recruiting is paused."


@pytest.mark.parametrize("state", ["open", "closed"])
def test_made_up_ids_that_hold_every_place_before_they_click_left_are_owed_ten_rewards(store, state):
    study, batch = paid_study(store, places=100, budget=100, quality=QualitySettings())
    *made_up, real = (take(store, study, batch, f"w{n}") for n in range(100))
    batches.update_batch(store, batch, state=state)
    for hit in made_up:
        with suppress(Refused):
            complete(store, study, hit, choose=lambda _: "left")
    assert owed(store, study) == 10
    assert complete(store, study, real).state == "counted"
    batches.update_batch(store, batch, state="open")
    assert complete(store, study, made_up[-1], choose=lambda _: "left").state == "excluded"


def test_one_exclusion_in_two_does_not_pause(store):
    study, batch = paid_study(store, places=20, budget=40, quality=QualitySettings())
    for n in range(24):
        store.clock.now += 60
        complete(store, study, take(store, study, batch, f"w{n}"), seconds=2.0 if n % 2 else 0.01)
    assert reading.progress(store, study.id).counts == {"counted": 12, "excluded": 12}
    assert spend(store, study.id).stopped == ""
