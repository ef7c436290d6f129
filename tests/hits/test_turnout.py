"""A small lab can finish a study, or is told that it needs more people."""

import random

import pytest

from evalkit_hits.design import Design, Query
from evalkit_hits.progress.vote_table import vote_table
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.status import study_status
from evalkit_hits.store import batches, studies
from evalkit_hits.store.database import Store
from evalkit_hits.tasks import task_of
from tests.hits.test_stopping import open_comparison, prefers_a
from tests.support.workers import complete, open_study, take

NEEDED = "more people are needed"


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

    task = task_of(top_three("ab"))
    assert task.further_hit([hit(0)], [hit(45), hit(60), hit(50)]) == 1
    assert task.further_hit([hit(0)], [hit(45), hit(48), hit(48)]) == 1
    assert task.further_hit([hit(0)], [hit(39), hit(40)]) == 1
    assert task.further_hit([hit(0)], [hit(39), [(q, 1, 0, 0, 0) for q in range(50)]]) is None
    assert task.further_hit([hit(0), hit(40)], [hit(84)]) is None  # 10 and 6 of 150
    assert task.further_hit([hit(0), hit(40)], [hit(85)]) == 0


def test_status_asks_for_people_until_there_are_enough_for_the_hits_each_may_do(store):
    study, batch = open_comparison(store, "ab", workers=30, queries=900, stop_early=False)
    assert time_left(store, study) == "unknown"
    for person in range(15):
        hit = take(store, study, batch, f"p{person}")
        assert time_left(store, study) != NEEDED
        complete(store, study, hit, choose=prefers_a())
        assert (time_left(store, study) == NEEDED) == (person < 14)


def test_status_asks_for_people_when_every_open_hit_would_repeat_theirs(store):
    study, batch = open_comparison(store, "ab", workers=30, queries=30, stop_early=False)
    for person in range(15):
        complete(store, study, take(store, study, batch, f"p{person}"), choose=prefers_a())
    assert time_left(store, study) == NEEDED


def test_a_pooled_study_needs_as_many_people_as_its_workers(store):
    study, batch = open_study(store, workers=3, queries=4)
    for person in range(3):
        complete(store, study, take(store, study, batch, f"p{person}"))
        assert (time_left(store, study) == NEEDED) == (person < 2)
