"""Monte Carlo p-values for a family of tests, drawing only as long as a verdict hangs on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.inference.shuffles import BLOCK, Test
from evalkit_analysis.inference.verdicts import LEVEL, benjamini_hochberg
from evalkit_analysis.progress import Progress

_ENOUGH_EXTREMES = 20


def p_values(
    tests: Sequence[Test],
    counted: NDArray[np.bool_],
    least: NDArray[np.float64],
    *,
    label: str,
    progress: Progress,
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return the p-value and the number of draws of each ring of each test, as (tests, rings).

    A ring stops once 20 draws are as extreme as the observed (Besag and Clifford's rule), or once the Monte
    Carlo bounds of its p-value lead to the same verdict. Otherwise its draws double, up to four times as many
    as a lone discovery in the family would need. Only ``counted`` rings form the family; the rest get one
    block. ``least`` holds floors that the caller will put under the p-values.
    """
    extremes = np.zeros(counted.shape, np.intp)
    draws = np.zeros(counted.shape, np.intp)
    undecided = np.ones(counted.shape, bool)
    most = max(4 * counted.sum() / LEVEL, 16 * BLOCK)
    blocks = range(1)
    while undecided.any() and blocks.start * BLOCK < most:
        due = np.flatnonzero(undecided.any(axis=1)).tolist()
        for done, at in enumerate(due, 1):
            rings = undecided[at]
            extremes[at, rings] += sum(tests[at].extremes(block, rings) for block in blocks)
            if blocks.start == 0:
                progress(label, done, len(due))
        draws[undecided] = blocks.stop * BLOCK
        bounds = np.maximum(np.maximum(np.add.outer([-2, 2], np.sqrt(extremes)), 0) ** 2 / draws, least)
        lower, upper = benjamini_hochberg(bounds[:, counted])
        undecided &= counted & (extremes < _ENOUGH_EXTREMES) & (bounds[1] > least)
        undecided[counted] &= (lower <= LEVEL) & (upper > LEVEL)
        blocks = range(blocks.stop, 2 * blocks.stop)
    return (extremes + 1) / (draws + 1), draws
