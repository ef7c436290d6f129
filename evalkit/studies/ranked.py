"""What every source of rankings hands to a study, one query at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class RankedQuery:
    """One query with each method's score for every candidate.

    Attributes
    ----------
    target, text
        The target image and the query's words; empty where there is none.
    items
        Every candidate's id. It may include the target, which the study leaves out.
    scores
        One array a method, aligned with ``items``: high is close, NaN is unlisted. Only the order counts.
    text_similarity
        Caption similarity to the target. Where given, it picks the pool and is the text ground truth.
    """

    name: str
    target: str
    text: str
    items: NDArray[np.generic]
    scores: Mapping[str, NDArray[np.floating]]
    text_similarity: NDArray[np.floating] | None = None
