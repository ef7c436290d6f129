"""The tuned statistics against their plain definitions, draw by draw."""

import numpy as np
import pytest

from evalkit_analysis.pooled.inference import fast_statistics
from evalkit_analysis.pooled.inference.fast_statistics import ContrastStatistic, order_statistic
from evalkit_analysis.pooled.inference.rings import places, ring_weights

SIZE, TOPS, ALL_RINGS = 9, np.array([2.0, 5.0, 12.0]), np.ones(3, bool)
pytestmark = [pytest.mark.parametrize("rule", ["either", "both"]), pytest.mark.parametrize("seed", range(5))]


def random_query(seed):
    rng = np.random.default_rng(seed)
    wins = rng.integers(1, 6, (SIZE, SIZE)) * (1 - np.eye(SIZE))
    return rng, wins, rng.permutation(SIZE) < 7


def net_and_all_votes(wins, retrieved, scores, rule):
    """Count each ring's consistent less inconsistent votes, and all its votes, between the retrieved."""
    winner, loser = np.nonzero(wins * np.outer(retrieved, retrieved))
    in_ring = ring_weights(places(scores), winner, loser, TOPS, rule) * wins[winner, loser]
    return in_ring @ np.sign(scores[winner] - scores[loser]), in_ring.sum(axis=1)


def test_the_order_statistic_counts_net_consistent_votes(rule, seed):
    rng, wins, retrieved = random_query(seed)
    scores = 1.0 * rng.permutation(SIZE)
    fast = order_statistic(wins, retrieved, places(scores), TOPS, rule)
    assert fast.observed == pytest.approx(net_and_all_votes(wins, retrieved, scores, rule)[0])

    best_first = np.flatnonzero(retrieved)[np.argsort(-scores[retrieved])]
    order, shuffled = rng.permutation(len(best_first)), scores.copy()
    shuffled[best_first[order]] = scores[best_first]
    plain, _ = net_and_all_votes(wins, retrieved, shuffled, rule)
    assert fast.redrawn(order[:, None], ALL_RINGS)[:, 0] == pytest.approx(plain)


@pytest.mark.parametrize("dense_below", [4, 200])
def test_the_contrast_statistic_is_the_difference_of_two_shares(rule, seed, dense_below, monkeypatch):
    monkeypatch.setattr(fast_statistics, "_DENSE", dense_below)
    rng, wins, retrieved = random_query(seed)
    method, baseline = (places(1.0 * rng.integers(6, size=SIZE)) for _ in range(2))

    def share(ranks):
        net, votes = net_and_all_votes(wins, retrieved, -ranks, rule)
        return 0.5 + net / np.maximum(2 * votes, 1e-9)

    ranks = np.array([method.ranks, baseline.ranks])
    draws = np.vstack([np.zeros(SIZE, int), rng.integers(2, size=(10, SIZE))])
    plain = [share(swapped.choose(ranks)) - share((1 - swapped).choose(ranks)) for swapped in draws]
    order = np.lexsort((ranks.max(axis=0), ranks.min(axis=0)))
    fast = ContrastStatistic(wins, retrieved, method, baseline, rule).redrawn(draws.T[order] == 1, TOPS)
    assert pytest.approx(np.array(plain), abs=1e-6) == fast.T
