"""The test of H1 in Scheirer et al. (2012), section 5.1, which is shown and never concluded from."""

import numpy as np
from scipy.special import stdtr

from evalkit_analysis.base.arrays import Floats

_NO_SPREAD = 1e-9


def paired_t_test(queries: Floats, leads: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The one-sided t-test on each query's votes for the method less its votes for the baseline.

    It takes, for each pair of methods, the number of those leads, their sum and the sum of their squares.
    Leads with no spread are taken as if one vote had gone the other way, which keeps t finite.
    """
    count = np.maximum(queries, 2)
    scatter = squares - leads**2 / count
    variance = np.where(scatter > _NO_SPREAD, scatter / (count - 1), 4 / count)
    t = np.where(queries > 1, leads / np.sqrt(variance * count), 0)
    return t, np.where(queries > 1, stdtr(count - 1, -t), 1)
