"""A small lab can finish a study, or is told that it needs more people."""

import random

import pytest

from evalkit_hits.batches.quoting import quote
from evalkit_hits.design import Design, Query
from evalkit_hits.progress.vote_table import vote_table
from evalkit_hits.records import Visitor
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.status import study_status
from evalkit_hits.store import batches, studies
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import documents
from evalkit_hits.store.standing import Door, standing
from evalkit_hits.tasks import task_of
from tests.hits.test_stopping import open_comparison, prefers_a
from tests.support.workers import complete, honest, open_study, take


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store.db") as opened:
        yield opened


def top_three(methods, **procedure):
    rng = random.Random(0)
    queries = [
        Query(name=str(q), lists={m: [f"{q}-{at}" for at in rng.sample(range(6), 3)] for m in methods})
        for q in range(200)
    ]
    settings = Procedure(task="compare", pairs=50, list_length=3, quality=None, stop_early=False, **procedure)
    return Design(procedure=settings, queries=queries, methods=tuple(methods))


def outputs(methods, queries, **procedure):
    settings = Procedure(**{"task": "compare", "pairs": 50, "quality": None, "list_length": 1} | procedure)
    lists = [Query(name=str(q), lists={m: [f"{m}{q}"] for m in methods}) for q in range(queries)]
    return Design(procedure=settings, queries=lists, methods=tuple(methods))


def pools(task="similarity", **procedure):
    queries = [Query(name=f"q{at}", target="t", pool=tuple("012345"), retrieved=6) for at in range(4)]
    settings = Procedure(task=task, pairs=15, quality=None, **procedure)
    return Design(procedure=settings, queries=queries, methods=("m",))


def time_left(store, study):
    return study_status(store, study.name, study.id).figures.get("Time left")


@pytest.mark.parametrize(("methods", "ours", "hits"), [("ab", None, 30), ("abcd", "a", 45)])
def test_fifteen_people_finish_and_few_of_their_pairs_come_twice(store, methods, ours, hits):
    design = top_three(methods, ours=ours)
    study = studies.freeze(store, "s", design, pictures={}, documents={})
    batch = batches.open_batch(store, study, Terms(), workers=hits)
    for person in random.Random(1).sample(list(range(15)) * (hits // 15), hits):
        complete(store, study, take(store, study, batch, f"p{person}", another=True), choose=prefers_a())
    votes = vote_table(store, study, "counted").query("not automatic").copy()
    votes["pair"] = [
        frozenset([(vote.left, vote.left_item), (vote.right, vote.right_item)]) for vote in votes.itertuples()
    ]
    repeated = votes.duplicated(["worker", "query", "pair"])
    assert 0 < repeated.mean() < 0.03 and repeated.groupby(votes["worker"]).mean().max() <= 0.1


def test_a_further_hit_repeats_least_and_a_tenth_of_all_at_most():
    def hit(first):
        return [(query, 0, 1, 0, 0) for query in range(first, first + 50)]

    task = task_of(outputs("ab", 60))
    assert task.further_hit([hit(0)], [hit(45), hit(60), hit(50)]) == 1
    assert task.further_hit([hit(0)], [hit(45), hit(48), hit(48)]) == 1
    assert task.further_hit([hit(0)], [hit(39), hit(40)]) == 1
    assert task.further_hit([hit(0)], [hit(39), [(q, 1, 0, 0, 0) for q in range(50)]]) is None
    assert task.further_hit([hit(0), hit(40)], [hit(84)]) is None  # 10 and 6 of 150
    assert task.further_hit([hit(0), hit(40)], [hit(85)]) == 0


@pytest.mark.parametrize("order", ["in turn", "by lot"])
@pytest.mark.parametrize(
    ("design", "workers", "most", "people"),
    [
        (outputs("ab", 20, pairs=10, stop_early=False), 30, None, 30),
        (outputs("ab", 30, pairs=10, stop_early=False), 30, None, 15),
        (outputs("ab", 80, pairs=10, stop_early=False), 48, None, 16),
        (outputs("ab", 60, pairs=10, stop_early=False), 20, 9, 4),
        (outputs("abc", 30, pairs=10, ours="a"), 45, None, 15),
        (outputs("ab", 10, task="search"), 30, None, 30),
        (pools(), 3, None, 3),
        (pools("swap"), 3, 1, 12),
        (pools(), 3, 3, 6),
        (pools(adaptive={"top": 2, "stop_at": 0.99}), 4, None, 16),
    ],
)
def test_the_people_that_launch_names_can_finish_the_study(store, design, workers, most, people, order):
    terms, rng = Terms(hits_per_worker=most), random.Random(0)
    said = quote(store, "s", design, terms, workers=workers, rule=None).sentences
    assert f"{people} people can finish it" in " ".join(said)
    study = studies.freeze(store, "s", design, pictures={}, documents={})
    batch, willing = batches.open_batch(store, study, terms, workers=workers), list(range(people))
    while willing:
        person = willing[0] if order == "in turn" else rng.choice(willing)
        hit = take(store, study, batch, f"p{person}", another=True)
        if hit:
            complete(store, study, hit, choose=honest if design.queries[0].pool else lambda _: "left")
        else:
            willing.remove(person)
    assert study_status(store, "s", study.id).spend.reason == "Every HIT is done."


def test_status_counts_down_the_people_who_are_lacking(store):
    study, batch = open_comparison(store, "ab", workers=30, queries=900, stop_early=False)
    assert time_left(store, study) == "unknown"
    for person in range(13):
        hit = take(store, study, batch, f"p{person}")
        assert "needs" not in time_left(store, study)
        complete(store, study, hit, choose=prefers_a())
        assert time_left(store, study) == f"needs up to {14 - person} more people"


def test_status_asks_for_people_when_every_open_hit_would_repeat_theirs(store):
    study, batch = open_comparison(store, "ab", workers=30, queries=30, stop_early=False)
    for person in range(15):
        complete(store, study, take(store, study, batch, f"p{person}"), choose=prefers_a())
    assert time_left(store, study) == "needs up to 15 more people"


@pytest.mark.parametrize("released", [False, True])
def test_a_pooled_study_needs_as_many_people_as_its_workers_who_pass(store, released):
    study, batch = open_study(store, workers=3, queries=4, quality={"copies": 0})
    if released:
        with store.writing() as connection:
            connection.execute(documents.delete().filter_by(name=batches.ENOUGH_PEOPLE))
    for person in range(3):
        complete(store, study, take(store, study, batch, f"p{person}"))
        assert ("needs" in time_left(store, study)) == (person < 2)
    assert (
        complete(store, study, take(store, study, batch, "p0", another=True), seconds=0).state == "excluded"
    )
    assert time_left(store, study) == "needs up to 1 more person"


def test_closing_and_launching_again_gives_nobody_more_than_a_fifteenth(store):
    study, first = open_comparison(store, "ab", workers=30, queries=900, stop_early=False)
    batches.update_batch(store, first, state="closed")
    batch = batches.open_batch(store, study, Terms(), workers=30)
    for _ in range(2):
        complete(store, study, take(store, study, batch, "p", another=True), choose=prefers_a())
    assert take(store, study, batch, "p", another=True) is None


def test_one_who_may_do_more_is_not_sent_away_for_good_while_others_hold_the_rest(store):
    study, batch = open_comparison(store, "ab", workers=2, terms=Terms(hits_per_worker=2))
    take(store, study, batch, "slow")
    complete(store, study, take(store, study, batch, "keen"), choose=prefers_a())
    every = batches.list_batches(store, study.id)
    assert standing(store, Door(study, every, every[0], Visitor("keen"))).obstacle == "no place"


def test_a_study_whose_queries_have_all_stopped_is_not_told_to_raise_workers(store):
    study, batch = open_study(store, workers=3, size=6, pairs=15, adaptive={"top": 2, "stop_at": 0.5})
    complete(store, study, take(store, study, batch, "p"))
    said = quote(store, "s", study.design, Terms(), workers=9, rule=None).sentences
    assert said == ("Nothing to add: every query of s has reached adaptive.stop_at.",)
