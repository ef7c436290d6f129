"""A compare study spends nothing on what is decided, and lets a worker do several HITs."""

from collections import Counter

import numpy as np

from evalkit_hits.batches.launching import launch
from evalkit_hits.batches.quoting import quote
from evalkit_hits.design import Design, Query
from evalkit_hits.progress.vote_table import vote_table
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.store import batches, reading, studies
from evalkit_hits.store.database import Store
from tests.support.workers import complete, take


def open_comparison(store, methods, *, workers, queries=200, terms=None, documents=None, **procedure):
    design = Design(
        procedure=Procedure(task="compare", pairs=30, quality=None, **procedure),
        queries=[Query(name=str(q), lists={m: [f"{m}{q}"] for m in methods}) for q in range(queries)],
        methods=tuple(methods),
    )
    study = studies.freeze(store, "s", design, pictures={}, documents=documents or {})
    return study, batches.open_batch(store, study, terms or Terms(), workers=workers)


def prefers_a(seed=0):
    """Choose `a` nine times in ten, and between other methods by lot."""
    rng = np.random.default_rng(seed)
    return lambda trial: (
        "left" if rng.random() < {trial.left: 0.9, trial.right: 0.1}.get("a", 0.5) else "right"
    )


def side_of(method, trial):
    return "left" if trial.left == method else "right"


def work(store, study, batch, prefix="w"):
    """Send new workers until none gets a HIT, and return their assignments."""
    done, choose = [], prefers_a()
    while hit := take(store, study, batch, f"{prefix}{len(done)}"):
        done.append(complete(store, study, hit, choose=choose))
    return done


def test_a_decided_study_closes_after_the_hit_that_is_under_way(database):
    with Store(database) as store:
        study, batch = open_comparison(store, "ab", workers=30)
        slow = take(store, study, batch, "slow")
        done = work(store, study, batch)
        assert 3 < len(done) < 20
        assert reading.progress(store, study.id).batches[0].state == "open"
        last = complete(store, study, slow, choose=prefers_a())
        assert (last.state, last.trials) == ("counted", slow.trials)
        progress = reading.progress(store, study.id)
        assert (progress.done, progress.hits) == (len(done) + 1, len(done) + 1)
        assert progress.batches[0].state == "closed"
        more = quote(store, "s", study.design, Terms(), workers=60, rule=all_pairs)
        assert not more.places and "evalkit analyze" in more.sentences[0]


def test_hits_under_way_that_undo_the_verdict_start_the_study_again(tmp_path):
    with Store(tmp_path / "store.db") as store:
        study, batch = open_comparison(store, "ab", workers=30)
        contrary = [take(store, study, batch, f"slow{at}") for at in range(4)]
        work(store, study, batch)
        assert reading.progress(store, study.id).hits < 30
        for hit in contrary:
            complete(store, study, hit, choose=lambda trial: side_of("b", trial))
        assert reading.progress(store, study.id).hits == 30
        assert take(store, study, batch, "late")


def test_the_votes_that_are_left_go_to_the_undecided_pair_also_after_an_extension(tmp_path):
    with Store(tmp_path / "store.db") as store:
        study, batch = open_comparison(store, "abc", workers=24)
        done = work(store, study, batch)
        more = launch(
            store, study, quote(store, "s", study.design, Terms(), workers=27, rule=all_pairs), workers=27
        )
        done += work(store, study, more, "later")
        met = [Counter("".join(sorted(trial[2:4])) for trial in hit.trials) for hit in done]
        assert met[0] == {"ab": 10, "ac": 10, "bc": 10}
        assert met[22:] == [{"bc": 30}] * 5


def test_with_a_baseline_only_its_pairs_need_deciding(tmp_path):
    with Store(tmp_path / "store.db") as store:
        study, batch = open_comparison(store, "abc", workers=30, documents={"analysis": {"baseline": "a"}})
        assert len(work(store, study, batch)) < 25


def test_stopping_can_be_switched_off(tmp_path):
    with Store(tmp_path / "store.db") as store:
        assert len(work(store, *open_comparison(store, "ab", workers=20, stop_early=False))) == 20


def test_a_worker_does_a_fair_part_of_the_hits_and_is_never_asked_the_same_twice(database):
    with Store(database) as store:
        study, batch = open_comparison(store, "bc", workers=30, queries=120, stop_early=False)
        eager = batches.open_batch(store, study, Terms(hits_per_worker=9), workers=39)
        for worker, door in ("ann", batch), ("bob", eager):
            while hit := take(store, study, door, worker, another=True):
                complete(store, study, hit, choose=prefers_a())
        votes = vote_table(store, study, "counted")
        assert votes.groupby("worker", sort=False)["hit"].nunique().tolist() == [2, 4]
        assert not votes.duplicated(["worker", "query"]).any()


def test_the_first_workers_taste_does_not_close_a_study(tmp_path):
    with Store(tmp_path / "store.db") as store:
        study, batch = open_comparison(store, "ab", workers=5)
        complete(store, study, take(store, study, batch, "fan"), choose=lambda trial: side_of("a", trial))
        assert reading.progress(store, study.id).hits == 5
        assert take(store, study, batch, "next")


def all_pairs():
    return {"baseline": None, "groups": None}
