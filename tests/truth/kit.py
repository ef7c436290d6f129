"""Planted truths and the tables made from them."""

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.results import establish
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.simulated_crowd import draw_workers


def names(count):
    return np.array([f"i{at:04}" for at in range(count)])


def simulated(strength, rng, *, votes=2000, workers=20, query="q"):
    """Uniform pairs answered by uneven workers."""
    size = len(strength)
    left = rng.integers(size, size=votes)
    right = (left + rng.integers(1, size, votes)) % size
    worker = np.arange(votes) % workers
    won = draw_workers(workers, rng).choose_left(worker, strength[left] - strength[right], rng)
    sides = {"left": names(size)[left], "right": names(size)[right], "winner": np.where(won, "left", "right")}
    return pd.DataFrame({"query": query, **sides, "worker": worker.astype(str)})


def listed(*rows):
    """Votes from (left, right, winner, times)."""
    each = [("q", *row[:3]) for row in rows for _ in range(row[3])]
    return pd.DataFrame(each, columns=["query", "left", "right", "winner"])


def ranked(scores, *, method="m", query="q", items=None):
    items = names(len(scores)) if items is None else list(items)
    return pd.DataFrame({"query": query, "method": method, "item": items, "score": np.asarray(scores, float)})


def analysed(votes, rankings=None, *, settings=None, **more):
    """Run the analysis, and check that no table holds a gap."""
    found = establish(Evidence(votes, rankings, **more), AnalysisSettings(resamples=200, **settings or {}))
    for table in vars(found).values():
        if isinstance(table, pd.DataFrame):
            assert not table.isna().any(axis=None)
            assert np.isfinite(table.select_dtypes("number").to_numpy(float)).all()
    return found
