"""Run one query through the store's own assignment code, as the server would, and keep its votes in order."""

import tempfile
from pathlib import Path

import numpy as np

from evalkit_analysis.tally import Tally, tally_of
from evalkit_hits.design import Answer, Design, Query
from evalkit_hits.progress import working
from evalkit_hits.records import Visitor
from evalkit_hits.settings import AdaptiveSettings, Procedure, Terms
from evalkit_hits.store import batches, studies
from evalkit_hits.store.database import Store
from evalkit_hits.store.votes import VoteWriter

SIZE = 50
_CHOICES = {1.0: "left", 0.5: "tie", 0.0: "right"}


def collect(answer, votes: int, *, adaptive: bool, seed: int, per_hit: int = 100) -> Tally:
    """Gather ``votes`` from one worker after another. ``answer(worker, left, right)`` gives left's share."""
    pool = tuple(map(str, range(SIZE)))
    procedure = Procedure(
        task="similarity",
        pairs=per_hit,
        cant_tell=True,
        adaptive=AdaptiveSettings() if adaptive else None,
        quality=None,
        seed=seed,
    )
    query = Query(name="q", target="t", pool=pool, retrieved=SIZE)
    design = Design(procedure=procedure, queries=(query,), methods=("m",))
    cast = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder) / "votes.db", durable=False) as store,
        VoteWriter(store) as writer,
    ):
        study = studies.freeze(store, "s", design, pictures={}, documents={})
        batch = batches.open_batch(store, study, Terms(), workers=votes // per_hit)
        for worker in range(votes // per_hit):
            hit, done = working.take(store, study, batch, Visitor(f"w{worker}"), consent=""), 0
            while done < hit.screens:
                hit = working.extend(store, study, hit.id, have=done) if done else hit
                left, right = np.array([(int(t.left), int(t.right)) for t in hit.trials[done:]]).T
                share = np.asarray(answer(worker, left, right), float)
                writer.save(hit, [Answer(at, _CHOICES[each], 2.0) for at, each in enumerate(share, done)])
                cast.append((left, right, share, np.full(len(left), worker)))
                done = len(hit.trials)
            working.finish(store, study, hit.id)
    left, right, share, worker = map(np.concatenate, zip(*cast, strict=True))
    return tally_of(np.array(pool, object), left, right, share, np.unique(worker).astype(str), worker)


def first(tally: Tally, votes: int) -> Tally:
    """Return the study as it stood after its first ``votes``."""
    left, right, share, worker = (
        each[:votes] for each in (tally.left, tally.right, tally.outcome, tally.worker)
    )
    return tally_of(tally.items, left, right, share, tally.workers[: worker[-1] + 1], worker)
