"""A first round and its follow-up, by the product's own dealing and sampler, without a store."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.rounds import join_rounds
from evalkit_analysis.simulated_crowd import draw_workers
from evalkit_analysis.statistics.pair_counts import win_matrix
from evalkit_hits.adaptive import choose_pairs
from evalkit_hits.design import Query
from evalkit_hits.follow_up import pairs_for, settled_pairs
from evalkit_hits.pairs import deal_pairs
from evalkit_hits.pools import draw_pool, nearest
from tests.support.head_to_head import Contest


def balanced_round(size, answer, rng, *, workers, pairs):
    """Return rows of (left, right, left's share, worker). ``answer(worker, left, right)`` gives the share."""
    hits = islice(deal_pairs(size, pairs, rng), workers)
    return np.vstack([_answered(hit, answer, worker) for worker, hit in enumerate(hits)])


def follow_up_round(earlier, judged, size, answer, rng, *, workers, pairs):
    """Place the items from ``judged`` to ``size``, one worker after another, and return the new rows."""
    query = Query(name="q", pool=tuple(map(str, range(size))), judged=judged)
    wins, none, rows = wins_of(earlier, size), np.zeros((size, size)), []
    shown = none.copy()
    for worker in range(workers):
        hit = choose_pairs(
            wins, none, shown, settled_pairs(query), count=pairs_for(query, pairs), top=None, rng=rng
        )
        rows.append(_answered(hit, answer, worker))
        wins += wins_of(rows[-1], size)
        shown[tuple(hit.T)] += 1
    return np.vstack(rows)


def extended_study(rng, *, queries, sharpness, noise=1.0, workers=6, pairs=50):
    """Methods `a` and `b`, of noise 1, fill pools of 20 + 4. `c` then brings its top 10 to a second crowd.

    ``sharpness`` is the second crowd's as a multiple of the first's, and ``noise`` is that of `c`.
    """
    crowds, size = [draw_workers(workers, rng) for _ in range(2)], {"workers": workers, "pairs": pairs}
    votes, pools, rankings = ([], []), ([], []), []
    for query in map(str, range(queries)):
        strength = rng.normal(0, 1.5, 500)
        scores = strength + rng.normal(0, 1.5, (3, 500)) * np.c_[[1, 1, noise]]
        pool = draw_pool(scores[:2], retrieved=20, random=4, rng=rng).members
        items = np.array(list(dict.fromkeys([*pool, *nearest(scores[2], 10, rng)])))
        names = np.array([f"{query}/{item}" for item in items])
        first = balanced_round(24, _answering(crowds[0], strength[items], rng), rng, **size)
        later = _answering(crowds[1], sharpness * strength[items], rng)
        for at, rows in enumerate((first, follow_up_round(first, 24, len(items), later, rng, **size))):
            left, right, won, worker = rows.astype(int).T
            columns = {"left": names[left], "right": names[right], "winner": np.where(won, "left", "right")}
            votes[at].append(pd.DataFrame(columns | {"query": query, "worker": at * workers + worker}))
        pools[0].append(pd.DataFrame({"query": query, "item": names[:24], "retrieved": np.arange(24) < 20}))
        pools[1].append(pd.DataFrame({"query": query, "item": names, "retrieved": True}))
        columns = {"method": np.repeat(list("abc"), len(items)), "item": np.tile(names, 3)}
        rankings.append(pd.DataFrame(columns | {"query": query, "score": scores[:, items].ravel()}))
    rankings = pd.concat(rankings, ignore_index=True)
    rounds = [
        Evidence(
            pd.concat(votes[at]),
            rankings[rankings["method"].isin(methods)],
            pd.concat(pools[at]),
            study=StudyFacts(str(at), "similarity", pool_from=methods),
        )
        for at, methods in enumerate((("a", "b"), ("a", "b", "c")))
    ]
    return join_rounds(*rounds)


def extended_contest(rng, *, sharpness):
    """`m0` beats three others head to head. Its equal, `m4`, then meets all four before a second crowd."""
    contest = Contest((1.0, 0.0, 0.0, 0.0, 1.0), queries=100, hits=60, by_query=0.5, by_worker=0.2)
    quality = contest.quality(rng)
    first = contest.votes(rng, quality).query("left != 'm4' and right != 'm4'")
    later = replace(contest, by_worker=sharpness * contest.by_worker).votes(rng, sharpness * quality)
    later = later.query("left == 'm4' or right == 'm4'").assign(worker=lambda rows: "later " + rows["worker"])
    rounds = [
        Evidence(
            votes,
            pd.DataFrame({"query": "q0", "method": methods, "item": methods, "score": 0.0}),
            study=StudyFacts(name, "compare"),
            compares="methods",
        )
        for name, votes, methods in (("1", first, contest.methods[:4]), ("2", later, contest.methods))
    ]
    return join_rounds(*rounds)


def _answering(crowd, strength, rng):
    return lambda worker, left, right: crowd.choose_left(worker, strength[left] - strength[right], rng)


def wins_of(rows, size):
    return win_matrix(rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2], size)


def _answered(hit, answer, worker):
    return np.column_stack([hit, answer(worker, *hit.T), np.full(len(hit), worker)]).astype(float)
