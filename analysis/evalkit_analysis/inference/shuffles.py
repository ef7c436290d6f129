"""The randomisation tests. Each holds the votes fixed and redraws what the method said about the images.

Given a block's number and some rings, a test counts how many of that block's `BLOCK` draws lie at least as
far from zero as each ring's observed statistic. Candidates are put in the method's order first, so a
draw depends on the seed and the pool's size but on no name, and queries can share the same blocks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from evalkit_analysis.inference.rings import Floats, Places, Rule
from evalkit_analysis.seeds import generator

BLOCK = 1000
_DENSE = 200  # up to this many candidates, a dense product is the faster


@dataclass(frozen=True)
class Test:
    """The observed statistic of each ring, whose sign is the direction, and the way to draw others."""

    observed: Floats
    extremes: Callable[[int, NDArray[np.bool_]], NDArray[np.intp]]


def order_test(
    wins: Floats, retrieved: NDArray[np.bool_], place: Places, tops: Floats, rule: Rule, *, seed: int
) -> Test:
    """H2 and H3: shuffle the method's order over the retrieved candidates.

    The statistic is consistent less inconsistent votes between retrieved candidates in the ring. It is
    summed as the net wins of the ring's candidates against all, corrected for their votes against each
    other, so a draw costs the same in a pool of 50 or of 500.
    """
    order = np.flatnonzero(retrieved)[np.argsort(place.above[retrieved], kind="stable")]
    size, above, inside = len(order), place.above[order], place.inside(tops)[:, order]
    inside = inside[:, : np.count_nonzero(inside.any(axis=0))]
    ahead = np.searchsorted(above, above[: inside.shape[1]]).tolist()
    between = wins[np.ix_(order, order)].astype(np.float32)
    net = between - between.T
    against_all = net.sum(axis=1, dtype=np.float64) * (rule == "either")

    def statistic(orders: NDArray[np.intp], weights: Floats) -> Floats:
        reach = np.count_nonzero(weights.any(axis=0))
        sums = against_all[orders[:reach]]
        for at, nearer in enumerate(ahead[:reach]):
            sums[at] -= net.take(orders[at] * size + orders[:nearer]).sum(axis=0)
        return np.asarray(weights[:, :reach] @ sums)

    observed = statistic(np.arange(size)[:, None], inside)

    def extremes(block: int, rings: NDArray[np.bool_]) -> NDArray[np.intp]:
        return _as_far(statistic(_orders(seed, size, block), inside[rings]), observed[rings], 1e-7)

    return Test(observed[:, 0], extremes)


def retrieval_test(
    wins: Floats, inside: Floats, extras: NDArray[np.bool_], place: Places, *, seed: int
) -> Test:
    """Shuffle which candidates are the top n and which the random ones. ``inside`` is (rings, pool).

    The statistic is the top n's net wins against the random candidates. Their votes against each other
    cancel, so it is also the sum of their net wins within both groups.
    """
    order = np.lexsort((place.above, extras))
    labels, ring = np.unique(inside[:, order], axis=0, return_inverse=True)
    among = (labels > 0) | extras[order]
    totals = among @ (wins.T - wins)[np.ix_(order, order)]
    groups = [(label[kept], total[kept]) for label, total, kept in zip(labels, totals, among, strict=True)]
    observed = (labels * totals).sum(axis=1, keepdims=True)

    def extremes(block: int, rings: NDArray[np.bool_]) -> NDArray[np.intp]:
        wanted = ring[rings].tolist()
        drawn = {
            at: groups[at][0] @ groups[at][1][_orders(seed, len(groups[at][1]), block)] for at in {*wanted}
        }
        return _as_far(np.array([drawn[at] for at in wanted]), observed[wanted], 1e-7)

    return Test(observed[ring, 0], extremes)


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
    candidates. Each candidate has two slots, one for either rank, and holds one of them in a draw. Every sum
    over rivals is then a matrix product with the indicators of the slots held.
    """
    order = np.lexsort((np.maximum(ours.ranks, theirs.ranks), np.minimum(ours.ranks, theirs.ranks)))
    size, ranks = len(order), np.append(ours.ranks[order], theirs.ranks[order])
    rising = np.argsort(ranks)
    start, stop = (np.searchsorted(ranks[rising], ranks, side) for side in ("left", "right"))
    depths = np.minimum(tops, size).astype(np.float32)  # past the pool's size, all rings are the same

    def statistic(swapped: NDArray[np.bool_], depths: Floats) -> Floats:
        terms = _slot_terms(wins, order, retrieved, ranks, rule)
        depths, ring = np.unique(depths, return_inverse=True)
        draws, leads = swapped.shape[1], []
        for second in (swapped, ~swapped):
            held = np.concatenate([~second, second]).astype(np.float32)
            before = np.zeros((2 * size + 1, draws), np.float32)
            for at, slot in enumerate(rising.tolist()):  # several times faster than cumsum down columns
                np.add(before[at], held[slot], out=before[at + 1])
            sums = [before[start], before[stop], *(terms @ held).reshape(3, -1, draws)]
            own = [each[:size] * held[:size] + each[size:] * held[size:] for each in sums]
            leads.append(_lead(own, depths, rule))
        return np.asarray(leads[0] - leads[1])[ring]

    observed = statistic(np.zeros((size, 1), bool), depths)

    def extremes(block: int, rings: NDArray[np.bool_]) -> NDArray[np.intp]:
        return _as_far(statistic(_coins(seed, size, block), depths[rings]), observed[rings], 2e-6)

    return Test(observed[:, 0], extremes)


def _slot_terms(
    wins: Floats, order: NDArray[np.intp], retrieved: NDArray[np.bool_], ranks: Floats, rule: Rule
) -> csr_array | Floats:
    """Stack three (slots, slots) matrices: net consistent votes, votes, and half the votes on level pairs.

    A vote on two unequal slots belongs to the one that decides whether it is in a ring.
    """
    size = len(order)
    one, other = np.nonzero((wins > 0) | (wins.T > 0))
    one, other = (side[retrieved[one] & retrieved[other]] for side in (one, other))
    won, lost, at = np.tile(wins[one, other], 4), np.tile(wins[other, one], 4), np.argsort(order)
    slot = np.add.outer([0, 0, size, size], at[one]).ravel()
    rival = np.add.outer([0, size, 0, size], at[other]).ravel()
    ahead = np.sign(ranks[rival] - ranks[slot])
    decides = ahead == (1 if rule == "either" else -1)
    values = np.concatenate(
        [decides * ahead * (won - lost), decides * (won + lost), (ahead == 0) * (won + lost) / 2]
    )
    cells = np.add.outer([0, 2 * size, 4 * size], slot).ravel(), np.tile(rival, 3)
    terms = coo_array((values.astype(np.float32), cells), shape=(6 * size, 2 * size))
    return terms.toarray() if size <= _DENSE else terms.tocsr()


def _lead(sums: Sequence[Floats], tops: Floats, rule: Rule) -> Floats:
    """Turn each candidate's five sums into each ring's share of consistent votes, less one half."""
    above, through, net, shown, shown_level = sums
    place = Places(above, through - above)
    linear, square = (shown_level * term for term in place.tie_terms(rule))
    linear += shown
    leads = []
    for top in tops:  # a ring at a time stays in the processor's cache
        inside = place.inside(top)
        votes = np.einsum("ib,ib->b", inside, inside * square + linear)
        leads.append(np.einsum("ib,ib->b", inside, net) / np.maximum(2 * votes, 1e-6))
    return np.array(leads)


def _as_far(drawn: Floats, observed: Floats, rounding: float) -> NDArray[np.intp]:
    count: NDArray[np.intp] = (np.abs(drawn) >= np.abs(observed) - rounding).sum(axis=1)
    return count


def _orders(seed: int, size: int, block: int) -> NDArray[np.intp]:
    return (_kept_orders if size <= _DENSE else _new_orders)(seed, size, block).astype(np.intp)


def _new_orders(seed: int, size: int, block: int) -> NDArray[np.uint16]:
    sorted_orders = np.tile(np.arange(size), (BLOCK, 1))
    return (
        generator(seed, "orders", size, block).permuted(sorted_orders, axis=1).T.astype(np.uint16, order="C")
    )


_kept_orders = lru_cache(maxsize=256)(_new_orders)


def _coins(seed: int, size: int, block: int) -> NDArray[np.bool_]:
    return generator(seed, "coins", size, block).integers(2, size=(size, BLOCK), dtype=np.bool_)
