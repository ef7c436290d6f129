"""Corrections for testing many things at once."""

import numpy as np
from numpy.typing import ArrayLike

from evalkit_analysis.base.arrays import Floats, Mask


def benjamini_hochberg(p: ArrayLike) -> Floats:
    """Adjust p-values for the false discovery rate (Benjamini and Hochberg, 1995). A row is one family.

    Every verdict goes through this.
    """
    values = np.asarray(p, np.float64)
    order, count = np.argsort(values), values.shape[-1]
    scaled = np.take_along_axis(values, order, -1) / (np.arange(1, count + 1) / count)
    adjusted = np.empty_like(values)
    np.put_along_axis(adjusted, order, np.minimum.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1], -1)
    return np.minimum(adjusted, 1)


def holm_rejects(p: Floats, level: float) -> Mask:
    """Mark the p-values that pass with a chance of ``level`` of any error among them (Holm, 1979).

    Ranges of ranks need this, because they must hold all together.
    """
    ordered = np.sort(p)
    failing = ordered[ordered * np.arange(len(p), 0, -1) > level]
    return p < float(failing.min(initial=np.inf))
