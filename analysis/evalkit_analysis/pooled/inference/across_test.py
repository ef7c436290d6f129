"""The test across queries of H2 to H4 and of retrieval: does the effect hold for queries like these?"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.base.arrays import Floats, Indices
from evalkit_analysis.pooled.inference.across import Mean, mean_over_queries
from evalkit_analysis.pooled.inference.covariance import WorkerCells, image_covariance, worker_covariance
from evalkit_analysis.pooled.inference.shared_pool import ZScore, directional_p
from evalkit_analysis.pooled.inference.shares import Effect


@dataclass(frozen=True)
class QueryEffect:
    """One query's part in a test across queries.

    Attributes
    ----------
    voted
        Whether each ring has any votes.
    workers, images
        Study-wide codes for the rows of the effect's influences.
    guard
        In a shared pool, a z-score that does not depend on what the other methods picked.
    group
        The query's group, if the study has groups.
    """

    effect: Effect
    voted: NDArray[np.bool_]
    workers: NDArray[np.intp]
    images: NDArray[np.intp]
    guard: ZScore | None
    group: int | None = None


def across_test(queries: Sequence[QueryEffect], ring: int, *, null: float) -> Mean:
    """Return a ring's mean effect over the queries that have votes in it, with its interval and p-value.

    Statistic: Student's t on the queries' effects, each counting alike, or on their groups' means. The
    covariance from the workers and images that they share is added to the variance (multiway clustering:
    Cameron, Gelbach and Miller, 2011).

    Null: over queries and workers like these, the mean effect is ``null``: a share of 0.5 or a difference
    of 0.

    In shared pools the p-value is the larger of that and of the `combined_guard`, as an intersection-union
    test (Berger, 1982).
    """
    bounds = (2 * null - 1, 1.0)
    voted = [query for query in queries if query.voted[ring]]
    if voted and voted[0].group is not None:
        groups: dict[int | None, list[QueryEffect]] = defaultdict(list)
        for query in voted:
            groups[query.group].append(query)
        return across_test(list(map(_merged, groups.values())), ring, null=null).over_groups_of(len(voted))
    values = np.array([query.effect.value[ring] for query in voted])
    if len(voted) < 2:
        return mean_over_queries(values, null=null, bounds=bounds)
    cells = WorkerCells(
        query=np.arange(len(voted)).repeat([len(query.workers) for query in voted]),
        worker=np.concatenate([query.workers for query in voted]),
        weight=np.concatenate([query.effect.worker_weight[:, ring] for query in voted]),
        influence=np.concatenate([query.effect.by_worker[:, ring] for query in voted]),
    )
    by_workers, degrees_of_freedom = worker_covariance(cells, values)
    by_images = image_covariance(
        np.concatenate([query.images for query in voted]),
        np.concatenate([query.effect.by_item[:, ring] for query in voted]),
    )
    shared = by_workers + by_images / len(voted) ** 2
    mean = mean_over_queries(
        values, null=null, bounds=bounds, shared=shared, max_degrees_of_freedom=degrees_of_freedom
    )
    guard = combined_guard(queries)
    if guard is None:
        return mean
    return replace(mean, p=max(mean.p, float(directional_p(guard, mean.effect - null))))


def _merged(queries: Sequence[QueryEffect]) -> QueryEffect:
    """Average the queries of one group into one. Only the effect's value and influences are filled in."""
    value = np.mean([query.effect.value for query in queries], axis=0)
    workers, worker = np.unique(np.concatenate([query.workers for query in queries]), return_inverse=True)
    images, image = np.unique(np.concatenate([query.images for query in queries]), return_inverse=True)

    def mean_by(codes: Indices, parts: Iterable[Floats]) -> Floats:
        stacked = np.concatenate(list(parts))
        total = np.zeros((codes.max(initial=-1) + 1, *stacked.shape[1:]))
        np.add.at(total, codes, stacked)
        return total / len(queries)

    effects = [query.effect for query in queries]
    effect = replace(
        effects[0],
        value=value,
        # A worker also moves the group's mean by answering its better queries rather than its worse ones.
        by_worker=mean_by(
            worker, (one.by_worker + one.worker_weight * (one.value - value) for one in effects)
        ),
        by_item=mean_by(image, (one.by_item for one in effects)),
        worker_weight=mean_by(worker, (one.worker_weight for one in effects)),
    )
    guard, guards = None, [query.guard for query in queries if query.guard]
    if len(guards) == len(queries):  # the mean of z-scores has a variance of 1 at most
        guard = ZScore(
            np.mean([one.score for one in guards], axis=0), mean_by(image, (one.by_item for one in guards))
        )
    return QueryEffect(effect, np.all([query.voted for query in queries], axis=0), workers, images, guard)


def combined_guard(queries: Sequence[QueryEffect]) -> float | None:
    """Combine the queries' guards by Stouffer's method, allowing for the images that they share."""
    guarded = [(query.images, query.guard) for query in queries if query.guard and query.voted.any()]
    if not guarded:
        return None
    covariance = image_covariance(
        np.concatenate([images for images, _ in guarded]),
        np.concatenate([guard.by_item for _, guard in guarded]),
    )
    return float(sum(guard.score for _, guard in guarded) / np.sqrt(len(guarded) + covariance))
