"""Simulated studies whose workers each lean toward one method."""

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.pooled.inference.across import Mean
from evalkit_analysis.statistics.clusters import sampled_factors
from evalkit_analysis.statistics.proportions import proportions
from tests.support.simulated_studies import table_of

QUERIES, ITEMS, RETRIEVED, VOTES = 24, 20, 14, 200
TASTE = 0.6
_ZIPF = 1 / np.arange(1, 31) ** 1.5
CROWDS = {
    "8 workers answer every query": lambda rng, votes: np.arange(votes) % 8,
    "one of 8 workers answers each query": lambda rng, votes: np.full(votes, rng.integers(8)),
    "two of 8 workers answer each query": lambda rng, votes: np.resize(rng.permutation(8)[:2], votes),
    "one of 30 workers casts 45% of the votes": lambda rng, votes: rng.choice(
        30, votes, p=_ZIPF / _ZIPF.sum()
    ),
}


def leaning_study(rng, crowd: str) -> Evidence:
    """Simulate two random rankings. Each worker leans to one as far as they lean away from the other."""
    taste = rng.normal(0, TASTE, 30)
    votes, rankings, pools = [], [], []
    for query in range(QUERIES):
        truth, a, b = rng.normal(size=(3, ITEMS))
        items, worker = query * ITEMS + np.arange(ITEMS), CROWDS[crowd](rng, VOTES)
        left = rng.integers(ITEMS, size=VOTES)
        right = (left + rng.integers(1, ITEMS, VOTES)) % ITEMS
        lead = truth[left] - truth[right] + taste[worker] * ((a - b)[left] - (a - b)[right])
        votes.append((query, items[left], items[right], lead > rng.logistic(size=VOTES), worker))
        rankings += [(query, 0, items, a), (query, 1, items, b)]
        pools.append((query, items, pd.Series(a).rank(ascending=False).to_numpy() <= RETRIEVED))
    return Evidence(
        votes=table_of(votes, query=None, left=None, right=None, winner=("right", "left"), worker=None),
        rankings=table_of(rankings, query=None, method=["a", "b"], item=None, score=float),
        pools=table_of(pools, query=None, item=None, retrieved=bool),
        study=StudyFacts("simulated", "similarity", simulated=True, pool_from=("a",)),
    )


def leaning_preference(rng, crowd: str):
    """Test two equally good result lists, with 8 votes a query from workers who each lean to one."""
    query = np.arange(QUERIES).repeat(8)
    worker = np.concatenate([CROWDS[crowd](rng, 8) for _ in range(QUERIES)])
    lead = rng.normal(0, 1, 30)[worker] + rng.normal(0, 0.5, QUERIES)[query]
    won = 1.0 * (lead > rng.logistic(size=len(lead)))
    _, found = proportions(np.zeros(len(won), int), won, sampled_factors(query=query, worker=worker), size=1)
    return Mean(*(column[0] for column in vars(found).values()), QUERIES)
