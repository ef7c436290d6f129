"""Simulated votes between two methods on queries that have groups and categories."""

import numpy as np
import pandas as pd
from scipy.special import expit


def labelled_votes(rng, leads, categories, *, seeds=1, votes=8, workers=30, taste=0.3):
    """Vote on ``seeds`` queries of each group, where `new` leads `old` by the group's entry in ``leads``."""
    group = np.arange(len(leads)).repeat(seeds * votes)
    query, worker = np.arange(len(group)) // votes, rng.integers(workers, size=len(group))
    lead = np.asarray(leads)[group] + rng.normal(0, taste, workers)[worker]
    new_won, new_left = rng.random(len(group)) < expit(lead), rng.random(len(group)) < 0.5
    columns = {
        "query": query,
        "group": group,
        "category": np.asarray(categories)[group],
        "worker": worker,
        "left": np.where(new_left, "new", "old"),
        "right": np.where(new_left, "old", "new"),
        "winner": np.where(new_won == new_left, "left", "right"),
    }
    return pd.DataFrame(columns).astype("str")
