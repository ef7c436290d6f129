"""Gather the queries' effects into means across queries, for one method or pair of methods."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.inference.across import Mean, mean_over_queries
from evalkit_analysis.inference.query import Rows
from evalkit_analysis.inference.rings import Floats
from evalkit_analysis.inference.shared_pool import least_p


@dataclass
class Overlap:
    """The covariance between queries' estimates that comes from workers, or images, that they share."""

    codes: list[NDArray[np.intp]] = field(default_factory=list)
    pulls: list[Floats] = field(default_factory=list)

    def add(self, codes: NDArray[np.intp], pulls: Floats) -> None:
        """Record how far each of one query's workers or images moves its estimates, as (codes, rings)."""
        self.codes.append(codes)
        self.pulls.append(pulls)

    def of(self, ring: int) -> tuple[float, float]:
        """Return the covariances summed over pairs of queries, and the degrees of freedom behind that sum."""
        codes, pulls = np.concatenate(self.codes), np.concatenate([pull[:, ring] for pull in self.pulls])
        queries = np.bincount(codes)
        clusters = np.count_nonzero(queries)
        if clusters < 2 or queries.max() < 2:
            return 0.0, np.inf
        covariance = float((np.bincount(codes, pulls) ** 2).sum() - pulls @ pulls)
        return max(covariance, 0.0) * clusters / (clusters - 1), float(clusters - 1)


@dataclass
class Summary:
    """One method's or one pair's effects, collected query by query."""

    null: float
    bounds: tuple[float, float]
    values: list[Floats] = field(default_factory=list)
    voted: list[NDArray[np.bool_]] = field(default_factory=list)
    workers: Overlap = field(default_factory=Overlap)
    images: Overlap = field(default_factory=Overlap)
    own_evidence: list[float] = field(default_factory=list)
    own_images: Overlap = field(default_factory=Overlap)

    def add(self, rows: Rows, workers: NDArray[np.intp], images: NDArray[np.intp]) -> None:
        """Record one query's rows, with study-wide codes for its workers and candidates."""
        self.values.append(rows.effect.value)
        self.voted.append(rows.voted)
        self.workers.add(workers, rows.effect.by_worker)
        self.images.add(images, rows.effect.by_item)
        if rows.own_evidence is not None and rows.voted.any():
            self.own_evidence.append(float(rows.own_evidence.score))
            self.own_images.add(images, rows.own_evidence.by_item[:, None])

    def pooled_evidence(self) -> float:
        """Combine the queries' z-scores into one, allowing for the images that they share."""
        return float(sum(self.own_evidence) / (len(self.own_evidence) + self.own_images.of(0)[0]) ** 0.5)

    def means(self) -> Iterator[Mean]:
        """Yield each ring's mean over the queries that have votes in it, every query counting alike."""
        pooled = self.pooled_evidence() if self.own_evidence else None
        for ring, (values, voted) in enumerate(
            zip(np.transpose(self.values), np.transpose(self.voted), strict=True)
        ):
            by_worker, freedom = self.workers.of(ring)
            by_image, _ = self.images.of(ring)
            shared = (by_worker + by_image) / max(voted.sum(), 1) ** 2
            mean = mean_over_queries(
                values[voted], null=self.null, bounds=self.bounds, shared=shared, most_freedom=freedom
            )
            if pooled is not None:
                mean = replace(mean, p=max(mean.p, float(least_p(pooled, mean.effect - self.null))))
            yield mean
