"""Simulated studies with a known truth: the product's pools, pairs and crowd, on a large collection."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.simulated_crowd import draw_workers
from evalkit_analysis.statistics.pair_counts import win_matrix
from evalkit_hits.adaptive import choose_pairs
from evalkit_hits.pairs import deal_lists, deal_pairs
from evalkit_hits.pools import draw_pool

COLLECTION = 3000
SPREAD = 1.4  # log-odds a standard deviation of the collection, which leaves about 1 among the retrieved
_DEALS = 8

Scores = Mapping[str, np.ndarray]


def noisy(**noise: float) -> Callable[[np.ndarray, np.random.Generator], Scores]:
    """Methods that see the truth through noise of a given size. Infinite noise is a random ranking."""
    return lambda truth, rng: {
        name: truth / size + rng.normal(size=len(truth)) for name, size in noise.items()
    }


def biased(rng: np.random.Generator, collection: int, **noise: float):
    """As `noisy`, but a method makes the same error about an image in every query."""
    errors = {name: rng.normal(size=collection) for name in noise}
    return lambda truth, _: {name: truth / size + errors[name] for name, size in noise.items()}


@cache
def _dealt(size: int, per_hit: int, hits: int, which: int) -> np.ndarray:
    """Dealing is slow and knows nothing of the images, so the queries draw on a few deals."""
    return np.array(list(islice(deal_pairs(size, per_hit, np.random.default_rng(which)), hits)))


def balanced(strength, crowd, who, per_hit, rng):
    """Have the workers ``who`` answer a HIT each. Return (left, right, worker, chose left), a vote each."""
    hits = _dealt(len(strength), per_hit, len(who), int(rng.integers(_DEALS)))
    left, right = hits.reshape(-1, 2).T
    worker = who.repeat(hits.shape[1])
    return left, right, worker, crowd.choose_left(worker, strength[left] - strength[right], rng)


def adaptive(strength, crowd, who, per_hit, rng):
    """As `balanced`, with the product's sampler choosing 25 pairs at a time for the top 10."""
    size = len(strength)
    wins, shown, nothing = np.zeros((3, size, size))
    votes = []
    for worker in who:
        seen = np.zeros((size, size), bool)
        for _ in range(per_hit // 25):
            left, right = choose_pairs(wins, nothing, shown, seen, count=25, top=10, rng=rng).T
            voter = np.full(len(left), worker)
            chose = crowd.choose_left(voter, strength[left] - strength[right], rng)
            wins += win_matrix(left, right, chose.astype(float), size)
            shown[left, right] += 1
            seen[left, right] = seen[right, left] = True
            votes.append((left, right, voter, chose))
    return tuple(map(np.concatenate, zip(*votes, strict=True)))


def pair_study(
    rng: np.random.Generator,
    pickers: Callable[[np.ndarray, np.random.Generator], Scores],
    *,
    reorder: Callable[[np.ndarray, int, np.random.Generator], Scores] | None = None,
    queries: int = 6,
    workers: int = 100,
    per_hit: int = 100,
    retrieved: int = 40,
    random: int = 10,
    spread: float = SPREAD,
    collection: int = COLLECTION,
    appeal: float = 0.0,
    collect=balanced,
) -> Evidence:
    """Simulate a similarity study in which the same workers answer every query.

    ``pickers`` score the whole collection and fill the pool. ``reorder``, given the pool's truth and how
    many of it were retrieved, gives the methods under test in their place. ``appeal`` is the share of the
    truth's variance that belongs to the image, whatever the query.
    """
    crowd = draw_workers(workers, rng)
    votes, rankings, pools = [], [], []
    liked = appeal**0.5 * rng.normal(size=collection) if appeal else 0
    for query in range(queries):
        truth = liked + (1 - appeal) ** 0.5 * rng.normal(size=collection)
        picking = pickers(truth, rng)
        pool = draw_pool(list(picking.values()), retrieved=retrieved, random=random, rng=rng)
        members = pool.members
        scores = {name: score[members] for name, score in picking.items()}
        if reorder:
            scores = reorder(truth[members], pool.retrieved, rng)
        left, right, worker, chose = collect(
            spread * truth[members], crowd, rng.permutation(workers), per_hit, rng
        )
        votes.append((query, members[left], members[right], chose, worker))
        pools.append((query, members, np.arange(len(members)) < pool.retrieved))
        rankings += [(query, at, members, score) for at, score in enumerate(scores.values())]
    sizes = dict.fromkeys(map(str, range(queries)), collection)
    return Evidence(
        votes=table_of(votes, query=None, left=None, right=None, winner=("right", "left"), worker=None),
        rankings=table_of(rankings, query=None, method=list(scores), item=None, score=float),
        pools=table_of(pools, query=None, item=None, retrieved=bool),
        study=StudyFacts("simulated", "similarity", True, collect is not balanced, tuple(picking), sizes),
    )


def search_study(
    rng: np.random.Generator,
    *,
    lead: float,
    queries: int = 30,
    workers: int = 30,
    by_query: float = 1.0,
    by_worker: float = 0.5,
) -> Evidence:
    """Simulate a search study. ``new`` leads ``base`` by log-odds that vary by query and by worker."""
    hits = np.concatenate(list(islice(deal_lists(queries, 2, rng), workers)))
    query, left, right = hits.T
    worker = np.arange(workers).repeat(queries)
    ahead = lead + rng.normal(0, by_query, queries)[query] + rng.normal(0, by_worker, workers)[worker]
    chose = draw_workers(workers, rng).choose_left(worker, ahead * (left - right), rng)
    sides = ("base", "new")
    votes = table_of(
        [(query, left, right, chose, worker)],
        query=None,
        left=sides,
        right=sides,
        winner=("right", "left"),
        worker=None,
    )
    return Evidence(votes, study=StudyFacts("simulated", "search", True), compares="methods")


def table_of(parts: Sequence[tuple], **columns) -> pd.DataFrame:
    """Stack arrays into a table. Each column is given a type, the names for its codes, or None for ids."""
    stacked = map(np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True))
    table = {}
    for (name, kind), values in zip(columns.items(), stacked, strict=True):
        if isinstance(kind, type):
            table[name] = values
        else:
            names = _ids(int(values.max()) // COLLECTION + 1) if kind is None else pd.array(kind, "str")
            table[name] = names.take(values.astype(int))
    return pd.DataFrame(table)


@cache
def _ids(collections: int):
    return pd.array(np.arange(collections * COLLECTION).astype(str), "str")
