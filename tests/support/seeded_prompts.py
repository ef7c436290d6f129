"""Studies of two equally good generators on several seeds of each prompt, with a simulated crowd."""

import tempfile
from pathlib import Path

from scipy.special import expit

from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.store import batches, looks, studies
from evalkit_hits.store.database import Store
from tests.support.workers import complete, take

LEADS = {
    "normal": lambda rng, prompts: rng.normal(0, 1.4, prompts),
    "all or nothing": lambda rng, prompts: rng.choice([-4.0, 4.0], prompts),
    "heavy-tailed": lambda rng, prompts: 0.5 * rng.standard_t(2, prompts),
}
"""Ways to draw each prompt's lead, in log-odds, for one generator over the other."""


def names_a_winner(rng, prompts, seeds, *, leads="normal", told=True, hits=30):
    """Run a compare study through the store, a worker a HIT, and say whether any look decided it.

    Unless the study is ``told`` the prompts, each query shows words of its own.
    """
    names = [f"{prompt}/{seed}" for prompt in range(prompts) for seed in range(seeds)]
    queries = [
        Query(name=name, text=name.split("/")[0] if told else name, lists={m: [m + name] for m in "ab"})
        for name in names
    ]
    procedure = Procedure(task="compare", pairs=50, quality=None, seed=int(rng.integers(2**31)))
    by_query = LEADS[leads](rng, prompts).repeat(seeds) + rng.normal(0, 0.5, len(names))
    lead = dict(zip(names, by_query, strict=True))
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "study.db"), durable=False) as store:
        design = Design(procedure=procedure, queries=queries, methods=("a", "b"))
        study = studies.freeze(store, "s", design, pictures={}, documents={})
        batch = batches.open_batch(store, study, Terms(), workers=hits)
        for worker in range(hits):
            taste = rng.normal(0, 0.3)

            def choose(trial, taste=taste):
                prefers_a = rng.random() < expit(lead[trial.query] + taste)
                return "left" if prefers_a == (trial.left == "a") else "right"

            complete(store, study, take(store, study, batch, str(worker)), choose=choose)
            if looks.is_settled(store, study.id):
                return True
    return False
