"""The power of a pooled study's tests, in single queries and across them.

The real tests shuffle each query a thousand times, so analysing thousands of whole studies would take hours.
Instead:

1. Thousands of *quick* queries are simulated. They get the analysis's effects and guards and a rough z-score,
   but no p-value.
2. A few hundred *tested* queries are voted on worker by worker and go through the real tests. They get the
   same z-score, and a true p-value.
3. Each quick query borrows the p-value of a tested one whose z-score is about as large (hot-deck imputation).
   So the many say how strong the evidence tends to be, and the few say what the real tests make of it.
4. The quick queries are dealt into studies of each size. In a study their p-values are corrected together,
   which gives the power in each query, and their effects get a t-test, which gives the power across queries.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from evalkit.planning import effort
from evalkit.planning.effects import Effects
from evalkit.planning.simulated_queries import PooledStudy, SimulatedQueries
from evalkit_analysis.base.arrays import Floats, Indices, Mask
from evalkit_analysis.base.progress import Progress
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.pooled.inference.shared_pool import directional_p
from evalkit_analysis.pooled.inference.tables import no_effect
from evalkit_analysis.statistics.corrections import benjamini_hochberg
from evalkit_analysis.statistics.verdicts import LEVEL

_NEIGHBOURS = 3  # tuned: a p-value comes from one of so many tested queries on either side
_IMAGE_COVARIANCE_NOISE = 2  # tuned: with equal, independent influences it would be √2
_OTHER_WORKERS = (5, 20, 100)  # some queries are tested with these too, for the sizes other than the study's
_OWN_TO_OTHER = 16  # so many are tested at the study's size for one at each of those
_MOST_TESTED_VOTES, _MOST_FITTED_VOTES = 20_000, 300_000  # in a query; more are taken to change nothing
_OWN_PASSES, _OTHER_PASSES = 3, 0.5  # how often a quick query counts, on average, toward power in each query
_BATCH_CELLS, _SMALLEST_BATCH = 400_000, 4  # a batch of queries' win matrices stays in the processor's cache


def verdicts(p: Floats, copies: int) -> Mask:
    """Mark the p-values that give a verdict. A row is a study, whose real family is ``copies`` times larger.

    The tests that were not simulated are taken to be like those that were, so other rows stand in for them.
    """
    copies = min(copies, len(p))
    families = len(p) // copies
    p = p[: families * copies]
    return np.asarray(benjamini_hochberg(p.reshape(families, -1)) <= LEVEL).reshape(p.shape)


class _Tested(NamedTuple):
    """Arrays of (queries, tests, rings)."""

    z: Floats
    p: Floats


class PooledPower:
    """Simulates single queries, and deals them into studies of any size.

    ``copies`` has, by hypothesis, how many times larger its family is than the tests that are simulated.
    """

    def __init__(
        self, study: PooledStudy, copies: dict[str, int], hits_per_worker: int | None, seed: int
    ) -> None:
        self.study, self.copies, self.hits_per_worker = study, copies, hits_per_worker
        self.rng = generator(seed, "plan")
        self.pool_size = max(pool.size for pool in study.pools)
        self.pools = [SimulatedQueries(study, pool, self.rng) for pool in study.pools]
        self.same_image = _chance_of_same_image(study)

    def rows(
        self, query_counts: Sequence[int], worker_counts: Sequence[int], progress: Progress
    ) -> Iterator[dict[str, Any]]:
        """Yield the rows of `Plan.power`. The first of each count is the study's own."""
        own_queries, own_workers = query_counts[0], worker_counts[0]
        count = effort.TESTED_QUERIES.repeats(self.pool_size**2) // len(self.study.pools[0].scores)
        at_own_size = self._tested([own_workers] * count)
        at_others = self._tested(_OTHER_WORKERS * (1 + count // _OWN_TO_OTHER))
        at_any_size = _Tested(*map(np.concatenate, zip(at_own_size, at_others, strict=True)))
        for done, workers in enumerate(worker_counts, 1):
            is_own = workers == own_workers
            effects = self._quick(effort.OWN_QUICK_QUERIES if is_own else effort.QUICK_QUERIES, workers)
            p = self._borrowed_p(effects, at_own_size if is_own else at_any_size)
            for queries in query_counts:
                as_written = is_own and queries == own_queries
                studies = effort.OWN_POOLED_STUDIES if as_written else effort.POOLED_STUDIES
                dealt = self._deal(len(p), studies.repeats(queries), queries)
                yield from self._powers(effects, p, dealt, workers, every_ring=queries == own_queries)
            progress("Simulating", done, len(worker_counts))

    def ground_truth_ndcg(self, workers: int, k: int) -> float:
        """Return the expected NDCG@k of the ranking fitted to a query's votes, against the true order."""
        votes = workers * self.study.pairs
        fits = min(effort.FITS_BY_SIZE.repeats(self.pool_size), effort.FITS_BY_VOTES.repeats(votes))
        workers = min(workers, _MOST_FITTED_VOTES // self.study.pairs)
        return float(np.mean([self._in_turn(at).ground_truth_ndcg(workers, k) for at in range(fits)]))

    def _in_turn(self, at: int) -> SimulatedQueries:
        return self.pools[at % len(self.pools)]

    def _quick(self, how_many: effort.Effort, workers: int) -> Effects:
        """Step 1. The result has equally many queries on each pool, one pool after another."""
        per_pool = math.ceil(how_many.repeats(self.pool_size**2) / len(self.pools))
        batches = math.ceil(per_pool / max(_BATCH_CELLS // self.pool_size**2, _SMALLEST_BATCH))
        batch = 2 * math.ceil(per_pool / batches / 2)  # even, for antithetic pairs
        parts = [pool.quick(batch, workers) for pool in self.pools for _ in range(batches)]
        return Effects(*map(np.concatenate, zip(*parts, strict=True)))

    def _tested(self, worker_counts: Sequence[int]) -> _Tested:
        """Step 2: a query for each count, on the pools in turn."""
        most, pools = _MOST_TESTED_VOTES // self.study.pairs, len(self.pools)
        voted = [self._in_turn(at).tested(min(workers, most)) for at, workers in enumerate(worker_counts)]
        p = np.array([p for _, p in voted])
        z = np.empty_like(p)
        for at, pool in enumerate(self.pools[: len(voted)]):
            z[at::pools] = pool.meter.of_wins(np.array([wins for wins, _ in voted[at::pools]])).z
        return _Tested(z, p)

    def _borrowed_p(self, effects: Effects, tested: _Tested) -> Floats:
        """Step 3. As in the analysis, a p-value is then raised to that of the query's own guard."""
        p = np.empty(effects.z.shape)
        for test, ring in np.ndindex(p.shape[1:]):
            tested_z = np.abs(tested.z[:, test, ring])
            order = np.argsort(tested_z)
            place = np.searchsorted(tested_z[order], np.abs(effects.z[:, test, ring]))
            place += self.rng.integers(-_NEIGHBOURS, _NEIGHBOURS, len(p))
            p[:, test, ring] = tested.p[order.take(place, mode="clip"), test, ring]
        return np.fmax(p, directional_p(effects.guard, effects.lead))

    def _deal(self, quick_queries: int, studies: int, queries: int) -> Indices:
        """Choose quick queries as (studies, queries). Each study goes through the pools in turn."""
        per_pool = quick_queries // len(self.pools)
        pool = np.arange(queries) % len(self.pools)
        return pool * per_pool + self.rng.integers(per_pool, size=(studies, queries))

    def _powers(
        self, effects: Effects, p: Floats, dealt: Indices, workers: int, *, every_ring: bool
    ) -> Iterator[dict[str, Any]]:
        """Step 4, for one size: in every ring, or in the widest."""
        tests, tops, queries = self.study.tests, self.study.settings.rings, dealt.shape[1]
        mean_lead = effects.lead.mean(axis=0)
        right_way = np.sign(effects.lead) == np.sign(mean_lead)
        some = dealt[: math.ceil(len(p) * (_OWN_PASSES if every_ring else _OTHER_PASSES) / queries)]

        def across_p(test: int, ring: int) -> Floats:
            if queries == 1:  # the analysis repeats a lone query's result
                return np.where(right_way[:, test, ring], p[:, test, ring], 1)[dealt[:, 0]]
            return self._across_p(Effects(*(part[:, test, ring].copy() for part in effects)), dealt, workers)

        for hypothesis, copies in self.copies.items():
            family = [at for at, test in enumerate(tests) if test[0] == hypothesis]
            found = verdicts(p[:, family][some], copies)  # (studies, queries, tests, rings)
            each = (found & right_way[:, family][some[: len(found)]]).mean(axis=(0, 1))
            for ring in range(len(tops)) if every_ring else [len(tops) - 1]:
                overall = verdicts(np.column_stack([across_p(test, ring) for test in family]), copies)
                for column, test in enumerate(family):
                    yield {
                        "hypothesis": hypothesis,
                        "method": tests[test][1],
                        "top": tops[ring],
                        "queries": queries,
                        "workers": workers,
                        "effect": no_effect(hypothesis) + float(mean_lead[test, ring]),
                        "each": each[column, ring],
                        "overall": overall[:, column].mean(),
                    }

    def _across_p(self, effects: Effects, dealt: Indices, workers: int) -> Floats:
        """Imitate `across_test` for one test and ring. Return a p-value a study: 1 in the wrong direction.

        That test adds to the variance what it finds the queries to share, by their images and their workers.
        Quick queries have neither, so both estimates are drawn from their sampling distributions, and cut
        off at 0 as the real ones are.
        """
        (studies, queries), mean_lead = dealt.shape, effects.lead.mean()
        people = workers * math.ceil(queries / (self.hits_per_worker or queries))
        # The same people answer every query, so a crowd that happens to be sharp widens all the leads.
        crowd_variation = self.study.crowd.variation(2 * mean_lead) / people**0.5
        widening = self.rng.normal(0, crowd_variation, (studies, 1))
        leads = effects.lead.take(dealt)
        leads += (effects.lead - effects.noise).take(dealt) * widening
        variance, degrees_of_freedom = leads.var(axis=1, ddof=1) / queries, queries - 1

        from_images = self.rng.normal(0, _IMAGE_COVARIANCE_NOISE * self.same_image**0.5, studies)
        variance *= 1 + np.maximum(from_images, 0)
        if people > 1 and self.hits_per_worker != 1:  # the workers' mean square, less the noise of voting
            noise = effects.noise.var() / queries
            expected = (mean_lead * crowd_variation) ** 2 + noise
            mean_square = expected * self.rng.chisquare(people - 1, studies) / (people - 1)
            variance = variance + np.maximum(mean_square - noise, 0)
            degrees_of_freedom = min(degrees_of_freedom, people - 1)

        t = np.sign(mean_lead) * leads.mean(axis=1) / np.sqrt(np.maximum(variance, 1e-18))
        p = np.minimum(2 * stdtr(degrees_of_freedom, -t), 1)
        guard = effects.guard.take(dealt).sum(axis=1) / queries**0.5  # Stouffer's method
        return np.asarray(np.fmax(p, directional_p(guard, mean_lead)))


def _chance_of_same_image(study: PooledStudy) -> float:
    """Return the chance that two candidates of different queries are the same image."""
    sizes = np.array([pool.size for pool in study.pools])
    _, pools_with = np.unique(np.concatenate([pool.votes.items for pool in study.pools]), return_counts=True)
    return float(pools_with @ (pools_with - 1) / max(sizes.sum() ** 2 - sizes @ sizes, 1))
