"""Retrieval in one query: does a method's top n beat the random candidates?"""

import numpy as np

from evalkit_analysis.base.arrays import Floats, Mask
from evalkit_analysis.pooled.inference.monte_carlo import MonteCarloP, permutations
from evalkit_analysis.pooled.inference.query_votes import QueryVotes
from evalkit_analysis.pooled.inference.rings import Places
from evalkit_analysis.pooled.inference.shared_pool import TILT_NOTE, ZScore, directional_p
from evalkit_analysis.pooled.inference.shares import WIDE_NOTE, Effect


def retrieval_test(
    votes: QueryVotes, place: Places, in_top: Floats, share: Effect, guard: ZScore | None, *, seed: int
) -> MonteCarloP:
    """Return each ring's two-sided p-value for a method's finds, by a two-sample permutation test.

    Statistic: the top n's net wins against the random candidates. ``in_top`` is (rings, pool): how much of
    each candidate is in the top n. Votes within the top n cancel, so the statistic is also the sum of its
    members' net wins within both groups together.

    Null: the top n and the random candidates are exchangeable, so the labels are shuffled (Pitman, 1937).

    The effect must also pass two checks, as in an intersection-union test (Berger, 1982). The p-value is
    above 0.05 wherever the interval of ``share`` holds one half, and never below that of ``guard``:
    the `collection_z` of a small collection that several methods picked from.
    """
    random = ~votes.retrieved
    order = np.lexsort((place.above, random))  # by place and not by name, so that names move no draw
    labels, labels_of_ring = np.unique(in_top[:, order], axis=0, return_inverse=True)
    compared = (labels > 0) | random[order]
    net_wins = compared @ (votes.wins.T - votes.wins)[np.ix_(order, order)]
    observed = (labels * net_wins).sum(axis=1)[labels_of_ring]

    def shuffled(block: int, rings: Mask) -> Floats:
        wanted = labels_of_ring[rings].tolist()
        drawn = {}
        for at in set(wanted):
            label, net = labels[at, compared[at]], net_wins[at, compared[at]]
            drawn[at] = label @ net[permutations(seed, len(net), block)]
        return np.array([drawn[at] for at in wanted])

    floors = {WIDE_NOTE: share.p_floor}
    if guard is not None:
        floors[TILT_NOTE] = directional_p(guard.score, observed)
    return MonteCarloP(observed, shuffled, floors)
