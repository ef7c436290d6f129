"""The randomisation tests. Each holds the votes fixed and redraws what the method said about the images.

A test is a function from a block's number to how many of that block's `BLOCK` draws lie at least as far
from zero as the observed statistic, for each ring. Candidates are put in the method's order first, so a
draw depends on the seed and the pool's size but on no name, and queries can share the same blocks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.inference.rings import Floats, Places, Rule
from evalkit_analysis.seeds import generator

BLOCK = 1000


@dataclass(frozen=True)
class Test:
    """The observed statistic of each ring, whose sign is the direction, and the way to draw others."""

    observed: Floats
    extremes: Callable[[int], NDArray[np.intp]]


def order_test(
    wins: Floats, retrieved: NDArray[np.bool_], place: Places, tops: Floats, rule: Rule, *, seed: int
) -> Test:
    """H2 and H3: shuffle the method's order over the retrieved candidates.

    The statistic is consistent less inconsistent votes between retrieved candidates in the ring. It is
    summed as the net wins of the ring's candidates against all, corrected for their votes against each
    other, so a draw costs the same in a pool of 50 or of 500.
    """
    order = np.flatnonzero(retrieved)[np.argsort(place.above[retrieved], kind="stable")]
    net = (wins - wins.T)[np.ix_(order, order)]
    inside = place.inside(tops)[:, order]
    reach = np.count_nonzero(inside.any(axis=0))
    inside, above = inside[:, :reach], place.above[order[:reach]]
    nearer, farther = np.nonzero(above[:, None] < above)
    against_all = inside * (rule == "either")
    return _shuffled(net, against_all, nearer, farther, inside[:, farther], seed)


def retrieval_test(
    wins: Floats, inside: Floats, extras: NDArray[np.bool_], place: Places, *, seed: int
) -> Test:
    """Shuffle which candidates are the top n and which the random ones. ``inside`` is (rings, pool)."""
    tests = []
    none = np.empty(0, np.intp)
    for row in inside:
        among = np.flatnonzero((row > 0) | extras)
        among = among[np.lexsort((place.above[among], extras[among]))]
        between = wins[np.ix_(among, among)]
        totals = (between - between.T).sum(axis=1)
        tests.append(_shuffled(totals[:, None], row[None, among], none, none, np.empty((1, 0)), seed))
    return Test(
        np.concatenate([test.observed for test in tests]),
        lambda block: np.concatenate([test.extremes(block) for test in tests]),
    )


def _shuffled(
    net: Floats,
    against_all: Floats,
    nearer: NDArray[np.intp],
    farther: NDArray[np.intp],
    against_each: Floats,
    seed: int,
) -> Test:
    size, totals = len(net), net.sum(axis=1)

    def statistic(orders: NDArray[np.intp]) -> Floats:
        pairs = (orders * size)[nearer]
        pairs += orders[farther]
        sums: Floats = against_all @ totals[orders[: against_all.shape[1]]]
        return sums + against_each @ net.take(pairs)

    observed = statistic(np.arange(size)[:, None])
    return Test(observed[:, 0], lambda block: _as_far(statistic(_orders(seed, size, block)), observed, 1e-7))


def contrast_test(
    wins: Floats,
    retrieved: NDArray[np.bool_],
    ours: Places,
    theirs: Places,
    tops: Floats,
    rule: Rule,
    *,
    seed: int,
) -> Test:
    """H4: swap each candidate's two ranks at random, then rank again.

    The statistic is the difference between the two rings' shares of consistent votes between retrieved
    candidates. A candidate holds one of two ranks, so every sum over rivals is a matrix product with the
    indicators of which rank each one holds.
    """
    order = np.lexsort((np.maximum(ours.ranks, theirs.ranks), np.minimum(ours.ranks, theirs.ranks)))
    ranks = np.stack([ours.ranks[order], theirs.ranks[order]])
    size = len(order)

    def statistic(swapped: NDArray[np.bool_]) -> Floats:
        kept = (wins * np.outer(retrieved, retrieved))[np.ix_(order, order)].astype(np.float32)
        # [rank held, candidate, rival's rank held, rival]: 1 where the candidate is the nearer.
        ahead = np.sign(ranks - ranks[:, :, None, None]).astype(np.float32)
        counted = ahead == (1 if rule == "either" else -1)
        level = ahead == 0
        net, shown = (kept - kept.T)[:, None], (kept + kept.T)[:, None]
        terms = np.stack([ahead < 0, level, counted * ahead * net, counted * shown, level * shown / 2])
        base = terms[:, :, :, 0].sum(axis=-1)[..., None]
        step = terms[:, :, :, 1] - terms[:, :, :, 0]
        moved = (step.reshape(-1, size) @ swapped.astype(np.float32)).reshape(5, 2, size, -1)
        one, other = base + moved, base + step.sum(axis=-1)[..., None] - moved
        return _lead(np.where(swapped, one[:, 1], one[:, 0]), tops, rule) - _lead(
            np.where(swapped, other[:, 0], other[:, 1]), tops, rule
        )

    observed = statistic(np.zeros((size, 1), bool))
    return Test(observed[:, 0], lambda block: _as_far(statistic(_coins(seed, size, block)), observed, 2e-6))


def _lead(sums: Floats, tops: Floats, rule: Rule) -> Floats:
    """Turn each candidate's five sums into each ring's share of consistent votes, less one half."""
    above, tied, net, shown, shown_level = sums
    place = Places(above, tied)
    inside = place.inside(tops.astype(np.float32))
    votes = np.einsum("rib,ib->rb", inside, shown)
    votes += np.einsum("rib,ib->rb", place.tie_weight(inside, rule), shown_level)
    lead: Floats = np.einsum("rib,ib->rb", inside, net) / np.maximum(2 * votes, 1e-6)
    return lead


def _as_far(drawn: Floats, observed: Floats, rounding: float) -> NDArray[np.intp]:
    count: NDArray[np.intp] = (np.abs(drawn) >= np.abs(observed) - rounding).sum(axis=1)
    return count


@lru_cache(maxsize=32)
def _orders(seed: int, size: int, block: int) -> NDArray[np.intp]:
    return generator(seed, "orders", size, block).permuted(
        np.arange(size).repeat(BLOCK).reshape(size, BLOCK), axis=0
    )


def _coins(seed: int, size: int, block: int) -> NDArray[np.bool_]:
    return generator(seed, "coins", size, block).integers(2, size=(size, BLOCK), dtype=np.bool_)
