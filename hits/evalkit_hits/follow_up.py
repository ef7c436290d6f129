"""Grow a judged pool by what new methods found, and say how many pairs that takes."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.base.seeds import generator
from evalkit_hits.design import Query
from evalkit_hits.pools import nearest_with_ties
from evalkit_hits.ranked import RankedQuery

if TYPE_CHECKING:
    from evalkit_analysis.tally import Tally


def grown(query: Query, ranked: RankedQuery, earlier: "Tally | None", *, depth: int, seed: int) -> Query:
    """Add every method's top ``depth`` to a query's pool, and put the items with ``earlier`` votes first."""
    rng, found = generator(seed, "grown", query.name), []
    for scores in ranked.scores.values():
        # A tie at the edge is judged whole, unless it is a large one.
        found += ranked.items[nearest_with_ties(scores, depth, rng, most=2 * depth)].tolist()
    judged = [] if earlier is None else earlier.items.tolist()
    retrieved = dict.fromkeys([*judged, *query.pool[: query.retrieved], *map(str, found)])
    wins = np.zeros((0, 0)) if earlier is None else earlier.pairs.wins()
    changes = {
        "pool": tuple(retrieved | dict.fromkeys(query.pool)),
        "retrieved": len(retrieved),
        "judged": len(judged),
        "earlier_wins": tuple((i, j, float(wins[i, j])) for i, j in np.argwhere(wins).tolist()),
    }
    return query.model_copy(update=changes)


def pairs_for(query: Query, pairs: int) -> int:
    """Count a query's pairs in one HIT of at most ``pairs``. A new item gets as many as a judged one cost."""
    old, new = query.judged, len(query.pool) - query.judged
    if not old:
        return min(pairs, math.comb(new, 2))
    return min(pairs, math.ceil(min(pairs, math.comb(old, 2)) * new / old))


def earlier_wins(query: Query) -> NDArray[np.float64]:
    """Return the earlier rounds' votes as a win matrix over the pool."""
    wins = np.zeros((len(query.pool), len(query.pool)))
    winner, loser, count = np.reshape(query.earlier_wins, (-1, 3)).T
    wins[winner.astype(np.intp), loser.astype(np.intp)] = count
    return wins


def settled_pairs(query: Query) -> NDArray[np.bool_]:
    """Mark the pairs that a follow-up never asks: two judged items, or two new ones beside judged items.

    New items that met each other would hold each other in place, which leaves them nearer the middle.
    """
    judged = np.arange(len(query.pool)) < query.judged
    return np.equal.outer(judged, judged) & judged.any()
