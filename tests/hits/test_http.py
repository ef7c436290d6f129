"""The site as a client sees it: the flow, tokens, limits and bad input."""

import json
import re
import shutil
import sqlite3

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalkit_hits.design import PracticePair
from evalkit_hits.settings import Terms
from evalkit_hits.store import batches, database, reading
from evalkit_hits.store.database import Store
from evalkit_hits.web import limits, tokens
from evalkit_hits.web.app import create_app
from tests.support.workers import complete, join, open_study, page_state, take, vote

MARKUP = "<script>alert(1)</script>"


def finish(client, state, **body):
    return client.post("/api/finish", json={"token": state["token"], **body})


def test_every_answer_and_the_finish_can_be_sent_twice(store, client):
    study, _ = open_study(store, workers=1)
    state = join(client, "/s/s?worker=ann")
    assert finish(client, state).status_code == 409
    for position in range(20):
        first, again = vote(client, state, position), vote(client, state, position)
        assert (first.status_code, first.json) == (again.status_code, again.json) == (200, {"stored": True})
    done = finish(client, state).json
    assert finish(client, state).json == done
    assert vote(client, state, 3).status_code == 200
    assert vote(client, state, 3, "right").status_code == 409
    assert reading.progress(store, study.id).votes == 20
    assert done["code"] in client.get("/s/s?worker=ann").text
    assert done["code"] not in json.dumps(state)


@pytest.mark.parametrize(
    "query",
    [
        "",
        "?worker=",
        "?worker=ID",
        "?worker=%20",
        "?worker={{%25PROLIFIC_PID%25}}",
        "?worker=%25SURVEY_CODE%25",
    ],
)
def test_a_missing_or_unfilled_id_gets_help_and_takes_no_hit(store, client, query):
    study, _ = open_study(store, workers=1, terms=Terms(recruit={"completion_url": "https://panel.test/"}))
    for reply in client.get(f"/s/s{query}"), client.post(f"/s/s{query}", data={"answer": "agree"}):
        assert (reply.status_code, "participant id" in reply.text) == (400, True)
    assert reading.list_assignments(store, study.id) == []


def test_looking_and_declining_store_nothing_and_no_address_is_ever_stored(store, client, tmp_path):
    open_study(store, workers=1)
    assert "I agree" in client.get("/s/s?worker=MARKER").text
    assert "Nothing about you" in client.post("/s/s?worker=MARKER", data={"answer": "decline"}).text
    client.environ_base["REMOTE_ADDR"] = "127.9.8.7"
    assert vote(client, join(client, "/s/s?worker=ann"), 0).status_code == 200
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert (b"MARKER" in stored, b"127.9.8.7" in stored, b"ann" in stored) == (False, False, True)


def test_a_full_or_paused_study_says_so_before_any_work_and_holders_carry_on(store, client):
    _, batch = open_study(store, workers=2)
    state = join(client, "/s/s?worker=ann")
    batches.update_batch(store, batch, state="paused")
    assert "This study is paused" in client.get("/s/s?worker=bob").text
    assert vote(client, state, 0).status_code == 200
    batches.update_batch(store, batch, state="open")
    assert join(client, "/s/s?worker=bob")
    assert "This study is full for now" in client.get("/s/s?worker=cy").text


def test_a_token_answers_only_its_own_hit_and_expires(store, client):
    study, _ = open_study(store, workers=2)
    ann, bob = join(client, "/s/s?worker=ann"), join(client, "/s/s?worker=bob")
    claim, signature = ann["token"].rsplit(".", 1)
    others_claim, _ = bob["token"].rsplit(".", 1)
    for forged in (f"{others_claim}.{signature}", f"{claim}.{'0' * len(signature)}", claim, ""):
        assert vote(client, {"token": forged}, 0).status_code == 403
    assert vote(client, ann, 20).status_code == vote(client, ann, 0, "tie").status_code == 400
    assert vote(client, ann, 0).status_code == 200
    store.clock.now += tokens.LIFETIME + 1
    assert vote(client, ann, 1).status_code == 403
    assert reading.count_answers(store, [1, 2]) == {1: 1}
    assert vote(client, page_state(client.get("/s/s?worker=ann").text), 1).status_code == 200
    assert len(reading.list_assignments(store, study.id)) == 2


@pytest.mark.parametrize(("marks", "screened"), [("1011", False), ("1001", True)])
def test_practice_failed_once_continues_and_failed_twice_stays_screened_out(store, client, marks, screened):
    pair = PracticePair(target="t", text="", better="good", worse="bad", feedback="Look at the size.")
    study, _ = open_study(store, workers=1, practice=[pair, pair])
    state = join(client, "/s/s?worker=ann")
    assert (state["screens"], vote(client, state, 0).status_code) == ([], 400)
    screen = state["practice"]
    for mark in marks:
        assert page_state(client.get("/s/s?worker=ann").text)["practice"] == screen
        choice = "left" if (screen["left"] == [study.images["good"] + ".jpg"]) == (mark == "1") else "right"
        body = {"token": state["token"], "step": screen["step"], "choice": choice}
        reply = client.post("/api/practice", json=body).json
        assert client.post("/api/practice", json=body).json == reply
        assert (reply["right"], reply["feedback"]) == (mark == "1", "Look at the size.")
        screen = reply["next"]
    assert ("not a match" in client.get("/s/s?worker=ann").text) == reply["screened"] == screened
    assert (vote(client, state, 0).status_code == 200) != screened
    assert bool(join(client, "/s/s?worker=bob")) == screened


def test_only_a_studys_own_images_are_served(store, client):
    study, _ = open_study(store, workers=1)
    assert client.get(f"/i/{study.images['3']}.jpg").data == b"jpeg"
    for path in (
        "/i/3.jpg",
        "/i/../store.db",
        "/i/%2e%2e%2fstore.db.jpg",
        "/static/../app.py",
        f"/i/{'0' * 24}.jpg",
        "/admin/",
    ):
        assert client.get(path).status_code == 404


def test_votes_and_images_answer_other_methods_and_errors_as_any_route_does(store, client):
    study, _ = open_study(store, workers=1)
    image = f"/i/{study.images['3']}.jpg"
    head = client.head(image)
    assert (head.data, head.content_length, head.mimetype) == (b"", 4, "image/jpeg")
    assert "GET" in client.options(image).allow
    assert "POST" in client.options("/api/vote").allow
    for reply, status in (client.get("/api/vote"), 405), (client.post("/api/vote"), 400):
        assert (reply.status_code, list(reply.json)) == (status, ["error"])
    assert "Content-Security-Policy" in client.get(f"/i/{'0' * 24}.jpg").headers


def test_markup_in_any_text_stays_text(store, client):
    open_study(
        store,
        workers=1,
        question=MARKUP,
        instructions=MARKUP,
        terms=Terms(title=MARKUP, consent=MARKUP, contact=MARKUP),
    )
    pages = [client.get("/").text, client.get("/s/s?worker=ann").text]
    join(client, "/s/s?worker=ann")
    for html in [*pages, client.get("/s/s?worker=ann").text]:
        assert MARKUP not in html
        assert "&lt;script&gt;" in html


def test_oversized_and_too_frequent_requests_are_refused(store, monkeypatch):
    monkeypatch.setattr(limits, "PER_ASSIGNMENT", 5)
    client = create_app(store).test_client()
    open_study(store, workers=2)
    ann, bob = join(client, "/s/s?worker=ann"), join(client, "/s/s?worker=bob")
    assert client.post("/api/vote", data=b" " * (limits.MAX_REQUEST_BYTES + 1)).status_code == 413
    assert [vote(client, ann, 0).status_code for _ in range(6)] == [200] * 5 + [429]
    assert vote(client, bob, 0).status_code == 200
    store.clock.now += limits.WINDOW_SECONDS
    assert vote(client, ann, 0).status_code == 200


def test_a_locked_database_gives_a_retry_and_never_an_acknowledgement(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.05)
    with Store(tmp_path / "store.db") as store:
        open_study(store, workers=2)
        client = create_app(store).test_client()
        state = join(client, "/s/s?worker=ann")
        lock = sqlite3.connect(tmp_path / "store.db")
        lock.execute("BEGIN IMMEDIATE")
        for reply in vote(client, state, 0), client.post("/s/s?worker=bob", data={"answer": "agree"}):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
        lock.close()
        assert reading.count_answers(store, [1]) == {}
        assert vote(client, state, 0).status_code == client.get("/health").status_code == 200


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["left", "tie", 0, 1, "\0"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["position", "choice", "seconds"]), inner)
    ),
    max_leaves=6,
)
BODIES = st.dictionaries(st.sampled_from(["token", "votes", "step", "choice", "have", "comment"]), VALUES)


@pytest.fixture
def site(database):
    with Store(database, durable=False) as store:
        open_study(store, workers=500)
        client = create_app(store).test_client()
        yield client, join(client, "/s/s?worker=ann")["token"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(route=st.sampled_from(["vote", "practice", "pairs", "finish"]), body=BODIES | st.binary())
def test_no_call_gives_a_server_error(site, route, body):
    client, token = site
    data = body if isinstance(body, bytes) else json.dumps({"token": token} | body)
    reply = client.post(f"/api/{route}", data=data)
    assert reply.status_code < 500
    assert reply.is_json


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    start=st.sampled_from(
        ["/", "/s/", "/s/s/", "/s/s?worker=", "/s/s/1?worker=a", "/i/", "/static/", "/health?"]
    ),
    rest=st.text().map(lambda text: "".join(f"%{byte:02x}" for byte in text.encode()))
    | st.integers().map(str),
    answer=st.sampled_from([None, "agree", "decline", "more", "\0"]),
)
def test_no_address_gives_a_server_error(site, start, rest, answer):
    reply = site[0].open(start + rest, method="POST" if answer else "GET", data={"answer": answer or ""})
    assert reply.status_code < 500


def test_another_hit_under_new_terms_needs_new_consent(store, client):
    study, batch = open_study(store, workers=1, queries=2)
    first = complete(store, study, take(store, study, batch, "ann"))
    batches.update_batch(store, batch, state="closed")
    batches.open_batch(store, study, Terms(consent="New words."), workers=1)
    form = client.post("/s/s?worker=ann", data={"answer": "more", "version": first.consent_version}).text
    assert ("New words." in form, len(reading.list_assignments(store, study.id))) == (True, 1)
    version, answer = re.findall(r'name="(?:version|answer)" value="(\w+)"', form)[:2]
    client.post("/s/s?worker=ann", data={"answer": answer, "version": version})
    assert [hit.consent_version for hit in reading.list_assignments(store, study.id)] == [version, "v1"]


@pytest.mark.parametrize("how", ["renamed", "copied and deleted", "replaced"])
def test_no_vote_is_acknowledged_into_a_database_that_has_left_its_place(tmp_path, how):
    home = tmp_path / "study"
    with Store(home / "store.db", durable=False) as store:
        open_study(store, workers=1)
        client = create_app(store).test_client()
        state = join(client, "/s/s?worker=ann")
        assert vote(client, state, 0).status_code == client.get("/health").status_code == 200
        if how == "renamed":
            home.rename(tmp_path / "moved")
        else:
            shutil.copytree(home, tmp_path / "moved")
            shutil.rmtree(home)
        if how == "replaced":
            shutil.copytree(tmp_path / "moved", home)
        assert vote(client, state, 1).status_code == client.get("/health").status_code == 503
    with Store(tmp_path / "moved" / "store.db") as moved:
        assert reading.count_answers(moved, [1]) == {1: 1}
