"""Work through a study HIT by HIT, by the same assignment and voting code as real workers."""

import numpy as np

from evalkit.simulation.crowd import Crowd
from evalkit_analysis.base.progress import Progress
from evalkit_hits.design import Answer
from evalkit_hits.progress import working
from evalkit_hits.records import Assignment, Batch, Launched, Visitor
from evalkit_hits.store import reading
from evalkit_hits.store.database import Store
from evalkit_hits.store.votes import VoteWriter


def work_through(store: Store, study: Launched, batch: Batch, crowd: Crowd, progress: Progress) -> None:
    """Have one worker after another take HITs for as long as they may, until none is left."""
    store.keys["signing"] = "simulated"  # so that the seed decides the checks too
    done = 0
    with VoteWriter(store) as writer:

        def answer(hit: Assignment, worker: int) -> Assignment:
            answered, spent = 0, 0.0
            while answered < hit.screens:
                if answered:
                    hit = working.extend(store, study, hit.id, have=answered)
                chose_left, seconds = crowd.answer(worker, list(map(crowd.lead, hit.trials[answered:])))
                choices = np.where(chose_left, "left", "right").tolist()
                writer.save(
                    hit, list(map(Answer, range(answered, len(hit.trials)), choices, seconds.tolist()))
                )
                answered, spent = len(hit.trials), spent + float(seconds.sum())
            store.clock = lambda: hit.started + spent  # simulated time passes as workers answer
            return working.finish(store, study, hit.id)

        for worker in range(len(crowd)):
            visitor, before = Visitor(f"simulated-{worker}"), done
            while hit := working.take(store, study, batch, visitor, consent="", another=True):
                done += answer(hit, worker).state == "counted"
                progress(f"Simulating {study.name}", done, batch.places)
            if done == before and done >= reading.progress(store, study.id).hits:
                break
