"""Monte Carlo p-values, drawn only for as long as more draws could change a verdict."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats, Mask
from evalkit_analysis.base.parallel import spread
from evalkit_analysis.base.progress import Progress
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.statistics.corrections import benjamini_hochberg
from evalkit_analysis.statistics.verdicts import LEVEL, ONE_STAR

BLOCK = 1000
"""Draws come in numbered blocks of this many. A block depends on the seed and the pool's size alone."""
_GLANCE, _GLANCE_DRAWS = -1, 100  # the number and the size of the one short block
# These trade the precision of a p-value for speed.
_MANY_TESTS = 500
_ENOUGH_EXTREMES, _ENOUGH_AMONG_MANY = 20, 5
_MOST_BLOCKS_A_TEST = 16  # in one round of draws, on average over a family
_LARGEST_CACHED_POOL = 200

Counts = tuple[NDArray[np.intp], NDArray[np.intp]]
"""For each ring, the draws that were as extreme as the observed, and all draws."""


class MonteCarloP:
    """A randomisation test's final unadjusted p-value, one a ring. More draws only make it more precise.

    Parameters
    ----------
    observed
        Each ring's statistic. It is zero for no effect, and its sign is the direction.
    under_null
        Given a block's number and a mask of rings, their statistics under the null, as (rings, draws).
        It may be sent to another process, which is slow for a closure.
    floors
        P-values that each ring's may not fall below, by the reason that a note would give.
    rounding
        How near to the observed statistic a draw must come to count as equal.
    """

    def __init__(
        self,
        observed: Floats,
        under_null: Callable[[int, Mask], Floats],
        floors: dict[str, Floats],
        *,
        rounding: float = 1e-7,
    ) -> None:
        self.observed = observed
        self.floors = floors
        self.floor: Floats = np.max([np.zeros(len(observed)), *floors.values()], axis=0)
        self.extremes = np.zeros(len(observed), np.intp)
        self.draws = np.zeros(len(observed), np.intp)
        self._under_null = under_null
        self._threshold = np.abs(observed) - rounding

    def draw(self, blocks: range, rings: Mask, enough: float = np.inf) -> Counts:
        """Return the counts after these blocks for these rings, each until ``enough`` are extreme."""
        extremes, draws = self.extremes.copy(), self.draws.copy()
        for block in blocks:
            rings = rings & (extremes < enough)
            if not rings.any():
                break
            as_extreme = np.abs(self._under_null(block, rings)) >= self._threshold[rings, None]
            extremes[rings] += as_extreme.sum(axis=1)
            draws[rings] += _draws_in(block)
        return extremes, draws

    def glance(self) -> Counts:
        """Return the counts of a short block, for the rings that it shows to be far from any star.

        The others start afresh, so a glance can take a star away but never give one.
        """
        extremes, draws = self.draw(range(_GLANCE, 0), np.ones(len(self.draws), bool))
        settled = (extremes >= _ENOUGH_EXTREMES) | (self.floor > ONE_STAR)
        return extremes * settled, draws * settled

    @property
    def unfloored(self) -> Floats:
        """The share of draws as extreme as the observed, which counts as one (Phipson and Smyth, 2010)."""
        if not self.draws.any():
            self.extremes, self.draws = self.draw(range(1), np.ones(len(self.draws), bool))
        return (self.extremes + 1) / (self.draws + 1)

    @property
    def value(self) -> Floats:
        """The two-sided p-value."""
        return np.maximum(self.unfloored, self.floor)


def draw_until_decided(
    tests: Sequence[MonteCarloP], family: Mask, *, label: str, progress: Progress, level: float = LEVEL
) -> None:
    """Draw until more draws could change no verdict. ``family`` marks, as (tests, rings), who can have one.

    A ring stops once 20 draws are as extreme as the observed (Besag and Clifford, 1991), or once the Monte
    Carlo bounds of its p-value lead to the same verdict. Otherwise its draws double, up to four times as many
    as a lone discovery in the family would need. Rings outside the family get one block. Among many tests,
    each starts with a `MonteCarloP.glance`, and five extreme draws are enough.

    A look off the planned size has a smaller ``level``, which can take millions of draws. Once a round grows
    too costly there, only rings that no draw has matched go on, until they pass. A level that is out of reach
    even so gets one block. A p from fewer draws is less precise, but still valid.
    """
    floors = np.array([test.floor for test in tests])
    undecided, enough = np.ones(family.shape, bool), _ENOUGH_EXTREMES
    if len(tests) > _MANY_TESTS:
        for test, counts in zip(tests, spread(MonteCarloP.glance, [(test,) for test in tests]), strict=True):
            test.extremes, test.draws = counts
        undecided, enough = np.array([test.draws == 0 for test in tests]), _ENOUGH_AMONG_MANY
    within_reach = level * _MOST_BLOCKS_A_TEST * BLOCK >= 1
    most_draws = max(4 * family.sum() / level, 16 * BLOCK) if within_reach else BLOCK
    blocks = range(1)
    while undecided.any() and blocks.start * BLOCK < most_draws:
        due = np.flatnonzero(undecided.any(axis=1)).tolist()
        drawn = spread(MonteCarloP.draw, [(tests[at], blocks, undecided[at], enough) for at in due])
        for done, (at, counts) in enumerate(zip(due, drawn, strict=True), 1):
            tests[at].extremes, tests[at].draws = counts
            if blocks.start == 0:
                progress(label, done, len(due))
        extremes = np.array([test.extremes for test in tests])
        draws = np.array([test.draws for test in tests])
        # The root of a Poisson count has a standard deviation of one half, so these bounds are four wide.
        lowest = np.maximum(np.maximum(np.sqrt(extremes) - 2, 0) ** 2 / draws, floors)
        highest = np.maximum((np.sqrt(extremes) + 2) ** 2 / draws, floors)
        could_pass = benjamini_hochberg(lowest[family]) <= level
        could_fail = benjamini_hochberg(highest[family]) > level
        undecided &= family & (extremes < enough) & (highest > floors)
        undecided[family] &= could_pass & could_fail
        blocks = range(blocks.stop, 2 * blocks.stop)
        cost = len(blocks) * undecided.any(axis=1).sum()  # a test's rings share their draws
        if level < LEVEL and cost > _MOST_BLOCKS_A_TEST * len(tests):
            fails = benjamini_hochberg(np.array([test.value for test in tests])[family]) > level
            undecided[family] &= fails & (extremes[family] == 0)


def _draws_in(block: int) -> int:
    return _GLANCE_DRAWS if block == _GLANCE else BLOCK


def permutations(seed: int, size: int, block: int) -> NDArray[np.intp]:
    """Return a block of random orders of ``size`` candidates, as (size, draws)."""
    draw = _cached_permutations if size <= _LARGEST_CACHED_POOL else _permutations
    return draw(seed, size, block).astype(np.intp)


def _permutations(seed: int, size: int, block: int) -> NDArray[np.uint16]:
    in_order = np.tile(np.arange(size), (_draws_in(block), 1))
    return generator(seed, "orders", size, block).permuted(in_order, axis=1).T.astype(np.uint16, order="C")


_cached_permutations = lru_cache(maxsize=256)(_permutations)


@lru_cache(maxsize=32)
def coin_flips(seed: int, size: int, block: int) -> Mask:
    """Return a block of fair coins for ``size`` candidates, as (size, draws)."""
    return generator(seed, "coins", size, block).integers(2, size=(size, _draws_in(block)), dtype=np.bool_)
