"""The images at the head of each list, through which different queries' NDCGs move together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evalkit_analysis.inference.across import Mean, mean_over_shared
from evalkit_analysis.ndcg import Floats
from evalkit_analysis.truth.tables import stack


class Leaders:
    """Every method's first ranks in every query.

    An image that a method overrates turns up in many of its lists, and its luck moves all those NDCGs. So
    each query's distance from the mean is split among its top k, and the variance is clustered by image.

    Parameters
    ----------
    parts
        For each list: ``query``, ``method``, and for each leading ``item`` its ``gain`` and the ranks that
        it shares, from ``start`` to before ``stop``, counted from 0.
    targets
        Each query's target image, which may be a candidate elsewhere. By default the query's name.
    """

    def __init__(self, parts: Sequence[Mapping[str, Any]], targets: Mapping[str, str]) -> None:
        table = stack(parts, "query method item start stop gain")
        self._query, queries = pd.factorize(table["query"])
        self._queries = pd.Index(queries)
        own = np.array([targets.get(query) or query for query in queries], object)
        codes, images = pd.factorize(np.concatenate([own, table["item"].to_numpy(object)]), sort=True)
        self._target, self._image, self._images = codes[: len(own)], codes[len(own) :], len(images)
        self._start, self._stop = (table[end].to_numpy(np.intp) for end in ("start", "stop"))
        self._gain = table["gain"].to_numpy(float)
        self._rows: Any = table.groupby("method").indices

    def mean(self, k: int, queries: pd.Index, method: str, ndcg: Floats) -> Mean:
        """Return the mean of a method's NDCG@k, given for each of ``queries``."""
        at = self._queries.get_indexer(queries)
        return mean_over_shared(ndcg, self._lifts(k, at, method, ndcg), bounds=(0, 1))

    def difference(self, k: int, queries: pd.Index, ndcgs: Mapping[str, Floats]) -> Mean:
        """Return the mean lead of the first of two methods over the second."""
        at = self._queries.get_indexer(queries)
        one, two = (self._lifts(k, at, method, ndcg) for method, ndcg in ndcgs.items())
        return mean_over_shared(np.subtract(*ndcgs.values()).round(12), one - two)

    def _lifts(self, k: int, queries: NDArray[np.intp], method: str, ndcg: Floats) -> csr_array:
        """Return, as (queries, images), what each image adds to an NDCG beyond the method's usual find."""
        count = len(queries)
        if not count:
            return csr_array((0, self._images))
        place = np.full(len(self._queries), -1)
        place[queries] = np.arange(count)
        rows = self._rows[method]
        rows = rows[(self._start[rows] < k) & (place[self._query[rows]] >= 0)]
        query, start, stop = place[self._query[rows]], self._start[rows], self._stop[rows]
        reached = np.cumsum(np.append(0, 1 / np.log2(np.arange(min(k, stop.max())) + 2)))
        discount = (reached[np.minimum(stop, k)] - reached[start]) / (stop - start)
        earned, usual = (
            each / np.maximum(np.bincount(query, each), 1e-300)[query]
            for each in (discount * self._gain[rows], discount)
        )
        lifts = np.append(ndcg[query] * earned - ndcg.mean() * usual, ndcg - ndcg.mean())
        cells = np.append(query, np.arange(count)), np.append(self._image[rows], self._target[queries])
        return csr_array((lifts, cells), shape=(count, self._images))
