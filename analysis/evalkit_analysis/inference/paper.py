"""The tests of Scheirer et al. (2012), section 5. They take every vote as independent.

The paper names the tests but gives no formulas, so each docstring states the reading. Where a test is
undefined, its statistic is 0 and its p-value 1.
"""

import numpy as np
from scipy.special import chdtrc, stdtr

from evalkit_analysis.inference.rings import Floats
from evalkit_analysis.inference.shares import Shares

_NO_SPREAD = 1e-9


def chi_square(found: Shares) -> tuple[Floats, Floats]:
    """H2 and H3: χ² against 50%, with one degree of freedom and no continuity correction."""
    chi2 = 4 * found.votes * (found.share - 0.5) ** 2
    return chi2, chdtrc(1, chi2)


def pooled_t(ours: Shares, theirs: Shares) -> tuple[Floats, Floats]:
    """H4: the one-sided pooled-variance t-test on per-vote consistency, each method in its own ring.

    Votes with no spread are taken as if one of them had differed, which keeps t finite.
    """
    freedom = ours.votes + theirs.votes - 2
    defined = (freedom > 0) & (ours.votes > 0) & (theirs.votes > 0)
    freedom, one, other = (np.where(defined, count, 1) for count in (freedom, ours.votes, theirs.votes))
    scatter = ours.scatter + theirs.scatter
    variance = np.where(scatter > _NO_SPREAD, scatter, 1) / freedom * (1 / one + 1 / other)
    t = np.where(defined, (ours.share - theirs.share) / np.sqrt(variance), 0)
    return t, np.where(defined, stdtr(freedom, -t), 1)


def paired_t(leads: Floats) -> tuple[float, float]:
    """H1: the one-sided t-test on each query's votes for the method less its votes for the baseline.

    Leads with no spread are taken as if one vote had gone the other way, which keeps t finite.
    """
    count = len(leads)
    if count < 2:
        return 0.0, 1.0
    variance = float(np.var(leads, ddof=1)) or 4 / count
    t = float(leads.mean()) / (variance / count) ** 0.5
    return t, float(stdtr(count - 1, -t))
