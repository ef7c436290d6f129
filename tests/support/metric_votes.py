"""Simulated votes between methods, with metrics that see each output's quality through noise."""

from itertools import combinations

import numpy as np
import pandas as pd


def metric_votes(rng, noises, *, groups=30, seeds=1, methods=4, votes=3, workers=20, taste=0.0):
    """Return votes and metrics. ``noises`` gives each metric's error, which a group's ``seeds`` share."""
    quality = rng.normal(size=(groups, methods)).repeat(seeds, axis=0)
    queries = np.arange(len(quality))
    pairs = np.array(list(combinations(range(methods), 2))).repeat(votes, axis=0)
    query, (left, right) = (
        queries.repeat(len(pairs)),
        rng.permuted(np.tile(pairs, (len(queries), 1)), axis=1).T,
    )
    errors = {name: rng.normal(size=(groups, methods)).repeat(seeds, axis=0) for name in noises}
    # A worker's taste is for what one metric sees and the others do not.
    worker, lead = rng.integers(workers, size=len(query)), quality[query, left] - quality[query, right]
    for error in errors.values():
        lead += rng.normal(0, taste, workers)[worker] * (error[query, left] - error[query, right])
    table = pd.DataFrame(
        {"query": query, "group": query // seeds, "left": left, "right": right, "worker": worker}
    )
    table = table.astype("str").assign(winner=np.where(lead > rng.logistic(size=len(lead)), "left", "right"))
    ids = pd.MultiIndex.from_product([queries, range(methods)], names=["query", "method"]).to_frame(
        index=False
    )
    values = {name: (quality + noise * errors[name]).ravel() for name, noise in noises.items()}
    return _named(table, "left", "right"), _named(ids.astype("str").assign(**values), "method")


def _named(table, *methods):
    return table.assign(
        query="q" + table["query"].map(_word), **{name: "m" + table[name] for name in methods}
    )


def _word(number):
    """Numbered names would pass for the seeds of one prompt."""
    return number.translate(str.maketrans("0123456789", "abcdefghij"))
