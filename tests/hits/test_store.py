"""The store's promises, on SQLite and on PostgreSQL."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.budget import committed
from evalkit_hits.design import Answer
from evalkit_hits.progress import working
from evalkit_hits.settings import AdaptiveSettings, QualitySettings, RecruitSettings, Terms
from evalkit_hits.store import assignments, batches, hits, in_bulk, reading, schema, studies, upkeep
from evalkit_hits.store import database as database_module
from evalkit_hits.store.database import Store
from evalkit_hits.store.votes import VoteWriter
from tests.support.workers import Clock, complete, honest, open_study, take


@pytest.fixture
def store(database):
    with Store(database, clock=Clock(), durable=False) as opened:
        yield opened


def counted(store, study):
    return list(reading.vote_rows(store, study.id, "counted"))


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_newer_schema_is_refused_and_left_alone(store, database):
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(EvalkitError, match=r"schema 9999.*Upgrade evalkit"):
        Store(database)


def test_a_vote_sent_again_changes_nothing_and_a_conflicting_one_is_refused(store):
    study, batch = open_study(store, workers=1)
    hit = take(store, study, batch, "ann")
    with VoteWriter(store) as writer:
        assert writer.save(hit, [Answer(0, "left", 1.0)]) == writer.save(hit, [Answer(0, "left", 9.0)]) == []
        assert writer.save(hit, [Answer(0, "right", 1.0), Answer(1, "right", 2.0)]) == [0]
    rows = list(reading.vote_rows(store, study.id, "active"))
    assert [row[:5] for row in rows] == [
        (*hit.trials[0][1:4], "left", 1.0),
        (*hit.trials[1][1:4], "right", 2.0),
    ]


def test_there_is_no_code_until_every_vote_is_stored_and_finishing_twice_only_adds_a_comment(store):
    study, batch = open_study(store, workers=1)
    hit = take(store, study, batch, "ann")
    with pytest.raises(assignments.Refused, match="20 answers"):
        working.finish(store, study, hit.id)
    done = complete(store, study, hit, comment="first")
    assert working.finish(store, study, hit.id) == done
    for _ in range(2):
        assert working.finish(store, study, hit.id, comment="second") == replace(
            done, comment="first\nsecond"
        )
    assert (done.state, done.comment, reading.progress(store, study.id).votes) == ("counted", "first", 20)


def test_a_hundred_workers_racing_for_twenty_hits_get_exactly_twenty(store, database):
    study, batch = open_study(store, workers=20)
    with Store(database, clock=store.clock) as other, ThreadPoolExecutor(10) as threads:
        taken = list(threads.map(lambda n: take((store, other)[n % 2], study, batch, f"w{n}"), range(100)))
    assert len({hit.hit_id for hit in taken if hit}) == sum(map(bool, taken)) == 20


def test_one_worker_in_many_browsers_has_one_assignment(store):
    study, batch = open_study(store, workers=5, queries=3)
    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(lambda _: take(store, study, batch, "ann").id, range(12)))) == 1


def test_a_worker_may_do_several_queries_but_none_twice(store):
    study, batch = open_study(store, workers=5, queries=3)
    done = []
    while hit := take(store, study, batch, "ann", another=True):
        done.append(complete(store, study, hit).block)
    assert sorted(done) == ["q0", "q1", "q2"]
    assert take(store, study, batch, "ann").state == "counted"
    assert len({row[5] for row in counted(store, study)}) == 1


def test_when_thirty_of_a_hundred_quit_the_counts_and_balance_still_match_the_plan(store):
    study, _ = open_study(store, workers=60, size=9, pairs=7)
    batches.open_batch(store, study, Terms(), workers=100)
    first, second = batches.list_batches(store, study.id)
    with VoteWriter(store) as writer:
        for n in range(100):
            hit = take(store, study, first, f"w{n}") or take(store, study, second, f"w{n}")
            complete(store, study, hit) if n % 10 >= 3 else writer.save(hit, [Answer(0, "left", 1.0)])
    assert take(store, study, first, "early") is None
    store.clock.now += 21 * 60
    for n in range(30):
        complete(store, study, take(store, study, first, f"new{n}") or take(store, study, second, f"new{n}"))
    showings = np.zeros((9, 9))
    for _, left, right, *_ in counted(store, study):
        showings[int(left), int(right)] += 1
    assert showings.sum() == 700
    assert np.ptp((showings + showings.T)[np.triu_indices(9, 1)]) == 1
    assert np.abs(showings - showings.T).max() == 1
    assert len(list(reading.vote_rows(store, study.id, "lapsed"))) == 30
    assert reading.progress(store, study.id).counts == {"counted": 100, "lapsed": 30}


def test_a_slow_worker_keeps_the_hold_by_voting(store):
    study, batch = open_study(store, workers=1)
    hit = take(store, study, batch, "slow")
    with VoteWriter(store) as writer:
        for position in range(3):
            store.clock.now += 15 * 60
            writer.save(hit, [Answer(position, "left", 900.0)])
            assert take(store, study, batch, "next") is None


def test_a_worker_who_returns_late_can_finish_but_a_hit_counts_once(store):
    study, batch = open_study(store, workers=1)
    late = take(store, study, batch, "late")
    store.clock.now += 3600
    assert complete(store, study, take(store, study, batch, "prompt")).state == "counted"
    assert complete(store, study, late).state == "surplus"
    assert len(counted(store, study)) == 20


def test_failing_finishers_are_excluded_and_replaced_until_the_budget_is_spent(store):
    study, _ = open_study(store, workers=0, pairs=40, quality=QualitySettings())
    terms = Terms(contact="lab", recruit=RecruitSettings(reward="1.00", budget="8.00"))
    batch = batches.open_batch(store, study, terms, workers=5, cost_per_place=Decimal(1))
    finished = []
    while hit := take(store, study, batch, f"w{len(finished)}"):
        finished.append(complete(store, study, hit, choose=lambda _: "left"))
    assert Counter(hit.state for hit in finished) == {"excluded": 8}
    assert "one side" in finished[0].reason
    assert committed(batches.list_batches(store, study.id)) == 8
    assert counted(store, study) == []


@pytest.mark.parametrize("seed", range(3))
def test_running_counts_equal_a_recount_after_any_history(store, seed):
    rng = np.random.default_rng(seed)
    study, batch = open_study(store, workers=6, queries=2, quality=QualitySettings())
    held = []
    for _ in range(60):
        store.clock.now += rng.exponential(200)
        if rng.random() < 0.5:
            held += filter(None, [take(store, study, batch, f"w{rng.integers(25)}", another=True)])
        elif held:
            hit = held.pop(rng.integers(len(held)))
            if rng.random() < 0.15:
                held = [other for other in held if other.id != hit.id]
                upkeep.erase(store, hit)
            else:
                with suppress(assignments.Refused):  # its worker lapsed, and took another
                    complete(store, study, hit, seconds=rng.choice([0.1, 2.0, 2.0]))
    progress, every = reading.progress(store, study.id), reading.list_assignments(store, study.id)
    assert progress.counts == Counter(hit.state for hit in every)
    assert (
        progress.votes
        == len(counted(store, study))
        == 20 * len({a.hit_id for a in every if a.state == "counted"})
    )


def test_erasing_a_worker_removes_their_votes_and_reopens_the_hit(store, database):
    study, batch = open_study(store, workers=1)
    complete(store, study, take(store, study, batch, "MARKER-WORKER"), comment="MARKER-COMMENT")
    upkeep.erase(store, *upkeep.assignments_of(store, "MARKER-WORKER"))
    assert counted(store, study) == upkeep.assignments_of(store, "MARKER-WORKER") == []
    assert take(store, study, batch, "next") is not None
    if store.is_sqlite:
        assert all(b"MARKER" not in path.read_bytes() for path in database.parent.iterdir())


def test_a_backup_restores_whole_into_either_database_and_carries_on(store, database, tmp_path):
    with Store(tmp_path / "source.db") as source:
        study, batch = open_study(source, workers=3)
        complete(source, study, take(source, study, batch, "ann"))
        upkeep.copy(source, store)
        expected = counted(source, study), source.keys
    with Store(database) as moved:
        complete(moved, study, take(moved, study, batch, "bob"))
        upkeep.backup(moved, tmp_path / "backup.db")
    with Store(tmp_path / "backup.db") as saved:
        secrets = {name: key for name, key in saved.keys.items() if name != "restored"}
        assert (counted(saved, study)[:20], secrets) == expected
        assert len(counted(saved, study)) == 40
        assert studies.find_study(saved, "s") == study
        with pytest.raises(EvalkitError, match="already holds studies"):
            upkeep.copy(saved, store)


def test_adaptive_hits_are_balanced_distinct_and_the_same_after_a_reload(store):
    study, batch = open_study(
        store, workers=6, size=14, pairs=60, adaptive=AdaptiveSettings(), quality=QualitySettings()
    )
    together = [take(store, study, batch, f"w{n}") for n in range(6)]
    assert len({frozenset(frozenset(t[2:4]) for t in hit.trials) for hit in together}) == 6
    assert take(store, study, batch, "w0").trials == together[0].trials
    more = working.extend(store, study, together[0].id, have=len(together[0].trials))
    assert working.extend(store, study, more.id, have=len(together[0].trials)) == more
    for hit in together:
        done = complete(store, study, hit)
        assert Counter(trial.kind for trial in done.trials) == {"pair": 60, "scrambled": 11, "repeat": 4}
        assert len({frozenset(trial[2:4]) for trial in done.trials if trial.kind == "pair"}) == 60
    sides = Counter(row[1:3] for row in counted(store, study))
    assert all(abs(count - sides[right, left]) <= 1 for (left, right), count in sides.items())


def test_an_excluded_workers_votes_stop_steering(tmp_path):
    def second_hit(name, choose):
        with Store(tmp_path / name) as store:
            study, batch = open_study(
                store, workers=2, adaptive=AdaptiveSettings(), quality=QualitySettings()
            )
            assert (
                complete(store, study, take(store, study, batch, "a"), choose=choose, seconds=0.1).state
                == "excluded"
            )
            return [trial for trial in take(store, study, batch, "b").trials if trial.kind == "pair"]

    assert second_hit("one.db", honest) == second_hit("two.db", lambda _: "left")


def test_a_query_that_is_precise_enough_gives_its_hits_to_the_others(store):
    rng = np.random.default_rng(0)
    study, batch = open_study(
        store, workers=8, queries=2, size=8, pairs=28, adaptive=AdaptiveSettings(top=3, stop_at=0.99)
    )
    done = Counter()
    for n in range(30):
        if hit := take(store, study, batch, f"w{n}"):
            choose = honest if hit.block == "q0" else lambda _: str(rng.choice(["left", "right"]))
            done[complete(store, study, hit, choose=choose).block] += 1
    assert done["q0"] < 8 < done["q1"]
    assert done.total() <= 16


def test_queries_that_share_a_dealing_keep_their_balances_through_an_extension(store, monkeypatch):
    monkeypatch.setattr(hits, "_DEALT_AFRESH", 8)
    study, _ = open_study(store, workers=4, size=7, queries=5, pairs=13)
    batches.open_batch(store, study, Terms(), workers=7)
    shown = {block: Counter() for block in study.task.blocks}
    for hit in in_bulk.open_hits(store, study.id):
        shown[hit.block].update(map(tuple, hit.dealt))
    assert len({tuple(sorted(counts.items())) for counts in shown.values()}) < len(shown)
    for counts in shown.values():
        both_ways = [(counts[one, other], counts[other, one]) for one in range(7) for other in range(one)]
        assert {sum(ways) for ways in both_ways} == {4, 5}
        assert max(abs(one - other) for one, other in both_ways) == 1


def test_a_launch_that_is_cut_short_shows_no_study_and_the_next_is_whole(store, monkeypatch):
    monkeypatch.setattr(database_module, "_LONGEST_TURN", 0)
    monkeypatch.setattr(database_module, "_GIVING_WAY", 0)
    monkeypatch.setattr(hits, "_ROWS_AT_ONCE", 4)
    design = open_study(store, workers=1, name="other", queries=3)[0].design
    with pytest.raises(sqlalchemy.exc.IntegrityError):
        studies.freeze(store, "s", design, pictures={"0": b"jpeg", None: b"jpeg"}, documents={})
    assert list(studies.study_ids(store)) == ["other"]

    study, insert, calls = studies.freeze(store, "s", design, pictures={}, documents={}), hits._insert, []

    def insert_twice_only(*arguments):
        calls.append(insert(*arguments))
        if len(calls) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(hits, "_insert", insert_twice_only)
    with pytest.raises(KeyboardInterrupt):
        batches.open_batch(store, study, Terms(), workers=5)
    assert batches.open_batch(store, study, Terms(), workers=5).places == 15
    assert set(Counter(hit.block for hit in in_bulk.open_hits(store, study.id)).values()) == {5}
