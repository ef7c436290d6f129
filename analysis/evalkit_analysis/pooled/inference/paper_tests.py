"""The tests of Scheirer et al. (2012), section 5. They take every vote as independent.

The paper names the tests but gives no formulas, so each docstring states the reading. Where a test is
undefined, its statistic is 0 and its p-value 1.
"""

import numpy as np
from scipy.special import chdtrc, stdtr

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.pooled.inference.shares import NO_SPREAD, Shares


def chi_square_test(ring: Shares) -> tuple[Floats, Floats]:
    """H2 and H3: Pearson's χ² against 50%, with one degree of freedom and no continuity correction."""
    counts = np.where(ring.votes > 0, [ring.consistent, ring.votes - ring.consistent], 1)
    expected = counts.mean(axis=0)
    chi2 = ((counts - expected) ** 2 / expected).sum(axis=0)
    return chi2, chdtrc(1, chi2)


def pooled_t_test(method: Shares, baseline: Shares) -> tuple[Floats, Floats]:
    """H4: the one-sided pooled-variance t-test on per-vote consistency, each method in its own ring.

    Votes with no spread are taken as if one of them had differed, which keeps t finite.
    """
    defined = (method.votes > 0) & (baseline.votes > 0) & (method.votes + baseline.votes > 2)
    one, other = np.where(defined, [method.votes, baseline.votes], 2)
    scatter, degrees_of_freedom = method.sum_of_squares + baseline.sum_of_squares, one + other - 2
    variance = np.where(scatter > NO_SPREAD, scatter, 1) / degrees_of_freedom
    t = np.where(defined, (method.share - baseline.share) / np.sqrt(variance * (1 / one + 1 / other)), 0)
    return t, np.where(defined, stdtr(degrees_of_freedom, -t), 1)
