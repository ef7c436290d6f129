"""Votes that share a commit, on SQLite and on PostgreSQL: each sender hears the truth about their own."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from evalkit_hits.design import Answer
from evalkit_hits.store import reading, states
from evalkit_hits.store.answers import answered, read_answers
from evalkit_hits.store.database import Store, Unavailable
from evalkit_hits.store.votes import VoteWriter
from tests.support.workers import Clock, complete, open_study, take


@pytest.fixture
def store(database):
    with Store(database, clock=Clock(), durable=False) as opened:
        opened.turn = threading.RLock()  # PostgreSQL has none, and `together` holds the commit back with it
        yield opened


def together(store, writer, sent):
    """Queue each assignment's answers in order, let one commit take them all, and return the futures."""
    threads, futures = ThreadPoolExecutor(len(sent)), []
    deadline = time.monotonic() + 120
    with store.turn:
        for hit, answers in sent:
            futures.append(threads.submit(writer.save, hit, answers))
            while len(writer._queue) < len(futures) and time.monotonic() < deadline:
                time.sleep(0.001)
    assert not wait(futures, 120).not_done
    threads.shutdown()
    return futures


def left(*positions):
    return [Answer(position, "left", 1.0) for position in positions]


@pytest.mark.parametrize("workers", [3, 50, 60])  # 50 send all that one statement takes
def test_each_vote_of_a_group_is_stored_under_its_own_sender(store, workers):
    study, batch = open_study(store, workers=workers)
    sent = [
        (
            take(store, study, batch, f"w{n}"),
            [Answer(at, "left" if (n + at) % 3 else "right", n + at / 32) for at in range(20)],
        )
        for n in range(workers)
    ]
    with VoteWriter(store) as writer:
        assert [future.result() for future in together(store, writer, sent)] == [[]] * workers
    with store.reading() as connection:
        assert [(hit, read_answers(connection, hit.id)) for hit, _ in sent] == sent


def test_one_group_may_hold_new_repeated_conflicting_late_and_lapsed_votes(store):
    study, batch = open_study(store, workers=3)
    lapsed = take(store, study, batch, "lapsed")
    store.clock.now += 3600
    states.expire_holds(store, study.id)
    ann, done = take(store, study, batch, "ann"), take(store, study, batch, "done")
    complete(store, study, done, choose=lambda _: "right")
    other = [Answer(0, "right", 1.0), Answer(1, "right", 1.0)]
    sent = [(ann, left(0)), (ann, left(0)), (ann, other), (done, left(5)), (lapsed, left(2))]
    with VoteWriter(store) as writer:
        refused = [future.result() for future in together(store, writer, sent)]
    with store.reading() as connection:
        first = read_answers(connection, ann.id)[0].choice
    assert refused[:3] == ([[], [], [0]] if first == "left" else [[0], [0], []])
    assert refused[3:] == [[5], []]
    assert (answered(store, ann.id), answered(store, lapsed.id)) == ([0, 1], [2])
    assert reading.progress(store, study.id).counts["active"] == 2


@pytest.mark.parametrize("fault", [Unavailable("gone"), MemoryError()])
def test_a_failed_commit_acknowledges_none_of_its_group_and_holds_up_no_later_vote(store, monkeypatch, fault):
    study, batch = open_study(store, workers=3)
    sent = [(take(store, study, batch, f"w{n}"), left(0)) for n in range(3)]

    def fail():
        raise fault

    with VoteWriter(store) as writer:
        with monkeypatch.context() as patch:
            patch.setattr(store, "check_file", fail)
            errors = [type(future.exception()) for future in together(store, writer, sent)]
        assert errors == [type(fault), Unavailable, Unavailable]
        assert [future.result() for future in together(store, writer, sent)] == [[]] * 3
    assert [answered(store, hit.id) for hit, _ in sent] == [[0]] * 3
