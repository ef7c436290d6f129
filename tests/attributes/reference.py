"""The paper's formulas, written plainly on SciPy and on 250-digit decimals."""

from decimal import Context, Decimal, localcontext

import numpy as np
from scipy.stats import weibull_min

PRECISE = Context(prec=250, Emin=-(10**17), Emax=10**17)


def algorithm_1(scores, *, negated=False, tail=None, shift=1.0):
    scores = np.asarray(scores, np.float64)
    flipped = -scores if negated else scores
    opposite = np.sort(flipped[scores >= 0 if negated else scores < 0])
    kept = opposite[-(tail or len(opposite) // 2) :]
    shape, _, scale = weibull_min.fit(kept - kept[0] + shift, floc=0)
    return shape, scale, weibull_min.cdf(flipped - kept[0] + shift, shape, scale=scale)


def precise_remainders(fit, scores):
    """Return 1 − w for each score."""
    with localcontext(PRECISE):
        return [(-Decimal(hazard)).exp() for hazard in np.exp(fit.log_hazard(scores)).tolist()]
