"""What a worker finds at their link: who they are, their codes, and another set or the reason for none."""

import csv
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from click.testing import CliRunner

import evalkit
from evalkit.cli import main
from evalkit_hits.consent import consent_text
from evalkit_hits.design import PracticePair
from evalkit_hits.progress import working
from evalkit_hits.quality import practice_side
from evalkit_hits.settings import Terms
from evalkit_hits.store import batches, reading
from evalkit_hits.store.database import Store
from evalkit_hits.web import arrival, limits
from evalkit_hits.web.app import create_app
from tests.support.site import write_study
from tests.support.workers import complete, join, open_study, page_state, take, vote

ANN = "/s/s?worker=ann"
MORE = 'id="more"'


def finish_all(client, state):
    for position in range(state["total"]):
        vote(client, state, position)
    return client.post("/api/finish", json={"token": state["token"]}).json


def another(client, link=ANN):
    return client.post(link, data={"answer": "more"}, follow_redirects=True).text


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("url", ["", "https://panel.test/{code}"])
def test_a_finisher_gets_another_set_after_an_extension_or_a_relaunch(store, client, closed, url):
    terms = Terms(recruit={"completion_url": url})
    study, batch = open_study(store, workers=1, queries=2, pairs=2, terms=terms)
    first = complete(store, study, take(store, study, batch, "ann"))
    complete(store, study, take(store, study, batch, "bob"))
    assert MORE not in client.get(ANN).text
    if closed:
        batches.update_batch(store, batch, state="closed")
    batches.open_batch(store, study, terms, workers=2)
    assert MORE in client.get(ANN).text
    second = finish_all(client, page_state(another(client)))
    assert first.code in second["html"]
    assert "no further set" in second["html"] or url


def test_every_code_stays_in_reach_and_the_practice_is_done_once(store, client):
    pair = PracticePair(target="t", text="", better="good", worse="bad", feedback="")
    study, batch = open_study(store, workers=1, queries=3, pairs=2, practice=[pair])
    hit = take(store, study, batch, "ann")
    working.practise(store, study, hit.id, step=0, choice=practice_side(hit.id, 0))
    codes = [complete(store, study, hit).code]
    for _ in range(2):
        page = another(client)
        assert all(code in page for code in codes)
        assert page_state(page)["practice"] is None
        codes.append(finish_all(client, page_state(page))["code"])
    batches.update_batch(store, batch, state="closed")
    assert [client.get(ANN).text.count(code) for code in codes] == [1, 1, 1]
    assert not any(code in client.get("/s/s?worker=bob").text for code in codes)


def test_each_reason_for_having_no_place_says_whether_to_come_back(store, client):
    def page():
        return client.get("/s/s?worker=bob").text

    study, batch = open_study(store, workers=1)
    batches.update_batch(store, batch, state="paused")
    assert all(words in page() for words in ("is paused", "again later"))
    batches.update_batch(store, batch, state="open")
    hit = take(store, study, batch, "ann")
    assert all(words in page() for words in ("is full for now", "again in a few minutes"))
    complete(store, study, hit)
    assert all(words in page() for words in ("is full<", "no need to come back"))
    batches.update_batch(store, batch, state="closed")
    assert all(words in page() for words in ("is closed", "no need to come back"))


@pytest.mark.parametrize("link", ["/s/s", "/s/s?worker=ID"])
@pytest.mark.parametrize("name", ["Ann", "O\u2019Brien", "प्रिया", "李 明", "ID"])
def test_each_entry_of_a_name_has_an_address_of_its_own(store, client, link, name):
    study, _ = open_study(store, workers=2, queries=2, pairs=2)
    assert 'id="name"' in client.get(link).text
    own = ["/s/s" + client.post(link, data={"name": name}).location for _ in range(2)]
    code = finish_all(client, join(client, own[0]))["code"]
    assert join(client, own[1])["answered"] == []
    assert [code in client.get(each).text for each in (*own, f"/s/s?worker={quote(name)}")] == [
        True,
        False,
        False,
    ]
    ids = {each.visitor.worker for each in reading.list_assignments(store, study.id)}
    assert [each.rpartition("-")[0] for each in ids] == [name, name]


def test_a_name_with_no_letter_is_asked_for_again_and_a_paid_link_asks_for_none(store, client):
    open_study(store, workers=1)
    assert "a letter or a digit" in client.post("/s/s", data={"name": " ?! "}).text
    assert client.post("/s/s", data={"name": "<b>Ann, Lee\n"}).location.startswith("?worker=b+Ann+Lee-")
    open_study(store, workers=1, name="paid", terms=Terms(recruit={"reward": 1}))
    assert client.post("/s/paid", data={"name": "Ann"}).status_code == 400


def test_the_consent_form_states_the_hold_and_speaks_of_pay_only_if_there_is_some(store):
    study, _ = open_study(store, workers=1, quality={})
    unpaid = " ".join(consent_text(study.task, Terms(hold_minutes=45)))
    assert "stop for 45 minutes, or do not start within 3" in unpaid
    assert ("paid" in unpaid, "pay" in unpaid) == (False, False)
    assert "paid only if the study still has room" in " ".join(
        consent_text(study.task, Terms(recruit={"reward": 1}))
    )


def test_personal_links_shut_out_made_up_ids_in_later_batches_too(tmp_path):
    file = write_study(tmp_path, items=12, workers=9, pairs=4, pool={"nearest": 6, "random": 2}, quality=None)
    evalkit.launch("s", file=file)
    client = evalkit.create_app(file).test_client()
    early = join(client, "/s/s?worker=early")
    written = CliRunner().invoke(main, ["links", "s", "प्रिया", "--count", "2", "-f", str(file)]).stdout
    links = {row["name"]: row["link"] for row in csv.DictReader(written.lstrip("\ufeff").splitlines())}
    assert links == evalkit.links("s", ["प्रिया"], count=2, file=file)
    assert join(client, links["प्रिया"])
    assert finish_all(client, early)["code"] in client.get("/s/s?worker=early").text

    evalkit.close("s", file=file)
    evalkit.launch("s", file=file)
    real = parse_qs(urlsplit(links["p1"]).query)["worker"][0]
    for made_up in ("p1", real[:-1], real.replace("p1", "p3", 1), "p1-प"):
        assert not join(client, f"/s/s?worker={made_up}")
        assert "personal links only" in client.get(f"/s/s?worker={made_up}").text
    assert client.post("/s/s", data={"name": "Ann"}).status_code == 400
    assert join(client, links["p1"])
    evalkit.links("s", allow_any_id=True, file=file)
    assert join(client, "/s/s?worker=anyone")
    for names, fault in ([], "Give the workers"), (["Ann", " Ann"], "would share"), (["?"], "needs a letter"):
        with pytest.raises(evalkit.EvalkitError, match=fault):
            evalkit.links("s", names, file=file)


def test_clients_behind_a_proxy_have_a_limit_each_and_others_cannot_claim_an_address(store, monkeypatch):
    monkeypatch.setattr(limits, "PER_ADDRESS", 1)
    client = create_app(store).test_client()

    def status(forwarded, peer="127.0.0.1"):
        headers, environ = {"X-Forwarded-For": forwarded}, {"REMOTE_ADDR": peer}
        return client.get("/", headers=headers, environ_base=environ).status_code

    assert [status("192.0.2.1"), status("192.0.2.2"), status("192.0.2.9, 192.0.2.1")] == [200, 200, 429]
    assert [status("192.0.2.3", "192.0.2.50"), status("192.0.2.4", "192.0.2.50")] == [200, 429]


def test_an_old_sqlite_is_named_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(evalkit.EvalkitError, match=r"needs 3\.35"):
        Store(tmp_path / "store.db")
    assert list(tmp_path.iterdir()) == []


def test_arrivals_take_turns_and_a_vote_does_not_wait_for_them(store, client, monkeypatch):
    open_study(store, workers=5)
    state = join(client, ANN)
    inside, entered, go_on = [], threading.Event(), threading.Event()

    def slow_form(*_):
        inside.append(1)
        entered.set()
        go_on.wait(30)
        return []

    monkeypatch.setattr(arrival, "consent_text", slow_form)
    with ThreadPoolExecutor(3) as threads:
        pages = [threads.submit(client.get, f"/s/s?worker=w{n}") for n in range(3)]
        entered.wait(30)
        during = vote(client, state, 0).status_code, len(inside)
        go_on.set()
    assert during == (200, 1)
    assert [page.result().status_code for page in pages] == [200] * 3
