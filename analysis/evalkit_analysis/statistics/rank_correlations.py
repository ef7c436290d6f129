"""Spearman's ρ and Kendall's τ-b, for several columns at once."""

import numpy as np

from evalkit_analysis.base.arrays import Floats


def rank_correlations(reference: Floats, values: Floats) -> Floats:
    """Return ρ and τ-b, as (2, columns), between ``reference`` (rows,) and ``values`` (rows, columns).

    A column's NaNs are left out. The result is NaN where the reference ties all its other rows, and 0 where
    only the column does, since it then predicts nothing.
    """
    known = ~np.isnan(values)
    # The sign of each pair's difference. A row's sum of them is twice its rank, less the mean rank.
    ours = (values[:, None] > values).astype(float) - (values[:, None] < values)
    theirs = np.sign(reference[:, None] - reference)[..., None] * (known[:, None] & known)
    spearman = _cosines(ours.sum(axis=1), theirs.sum(axis=1))
    return np.array([spearman, _cosines(np.concatenate(ours), np.concatenate(theirs))])


def _cosines(ours: Floats, theirs: Floats) -> Floats:
    lengths = np.sqrt((ours**2).sum(axis=0) * (theirs**2).sum(axis=0))
    return np.where(theirs.any(axis=0), (ours * theirs).sum(axis=0) / np.maximum(lengths, 1), np.nan)
