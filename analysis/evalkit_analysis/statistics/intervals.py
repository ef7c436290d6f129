"""95% intervals: Student's for a mean, and Wilson's for a share."""

import numpy as np
from scipy.special import stdtr, stdtrit

from evalkit_analysis.base.arrays import Floats


def critical_t(degrees_of_freedom: Floats | float, alpha_spent: Floats | float = 1.0) -> Floats:
    """Return the critical value of a 95% interval, at a look that gets ``alpha_spent`` of the 5%.

    Such repeated confidence intervals (Jennison and Turnbull, 1989) hold at all of a study's looks together.
    """
    return np.asarray(-stdtrit(degrees_of_freedom, 0.025 * alpha_spent))


def student_t(
    mean: float, variance: float, degrees_of_freedom: float, *, null: float, bounds: tuple[float, float]
) -> tuple[float, float, float]:
    """Return the ends of a mean's 95% interval, and the two-sided p-value of the test that it inverts."""
    half_width = float(critical_t(degrees_of_freedom)) * variance**0.5
    p = 2 * float(stdtr(degrees_of_freedom, -abs(mean - null) / variance**0.5))
    return max(mean - half_width, bounds[0]), min(mean + half_width, bounds[1]), p


def wilson(share: Floats, t_squared_over_n: Floats) -> tuple[Floats, Floats]:
    """Return the ends of Wilson's (1927) score interval, from the critical value t and the sample size n."""
    k = t_squared_over_n
    centre = (share + k / 2) / (1 + k)
    half_width = np.sqrt(k * np.maximum(share * (1 - share), 0) + k**2 / 4) / (1 + k)
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)


def wilson_in_log_odds(wald_half_width: Floats) -> Floats:
    """Return the half-width that `wilson` has in log-odds, where it is symmetric (Newcombe, 2001)."""
    return 2 * np.arcsinh(wald_half_width / 2)
