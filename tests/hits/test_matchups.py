"""How head-to-head HITs are dealt, and which outcomes need no vote."""

from collections import Counter
from itertools import combinations, islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from evalkit_hits.couplings import MISSING, by_rank
from evalkit_hits.matchups import Matchup, Matchups

DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def distinct(methods, queries, ranks):
    return np.arange(methods * queries * ranks).reshape(methods, queries, ranks)


def deal(matchups, size, count, **options):
    hits = islice(matchups.deal(size, np.random.default_rng(count), **options), count)
    return [[Matchup(*row) for row in hit.tolist()] for hit in hits]


def automatic(matchups, votes):
    return [Matchup(*row) for row in matchups.automatic(votes).tolist()]


def spread(counts, keys):
    return np.ptp([counts[key] for key in keys])


@given(
    some.integers(2, 5), some.integers(1, 25), some.sampled_from([1, 10]), some.integers(1, 40), some.data()
)
def test_pairs_queries_and_sides_are_level_after_an_extension(methods, queries, ranks, size, data):
    matchups = Matchups(distinct(methods, queries, ranks), seed=size)
    size, pairs = min(size, matchups.capacity(matchups.pairs)), list(combinations(range(methods), 2))
    hits = deal(matchups, size, data.draw(some.integers(0, 7)))
    hits += deal(matchups, size, data.draw(some.integers(1, 7)), earlier=hits)
    assert all(len({each.unsided for each in hit}) == len(hit) == size for hit in hits)

    shown = [each for hit in hits for each in hit]
    slack = 1 if ranks == 1 else 3  # a matchup that is due twice in a HIT waits for the next
    cells = Counter((each.query, each.unsided[1:3]) for each in shown)
    assert spread(cells, product(range(queries), pairs)) <= slack
    assert spread(Counter(each.unsided[1:3] for each in shown), pairs) <= 3
    overall, on_query = Counter(each[1:3] for each in shown), Counter(each[:3] for each in shown)
    for a, b in pairs:
        assert abs(overall[a, b] - overall[b, a]) <= 3
        assert all(abs(on_query[q, a, b] - on_query[q, b, a]) <= 2 for q in range(queries))


def test_a_default_study_shows_ranks_by_their_discount_and_no_query_twice_in_a_hit():
    hits = deal(Matchups(distinct(2, 400, 10), seed=0), 50, 32)
    shown = [each for hit in hits for each in hit]
    assert np.bincount([each.unsided.rank for each in shown]) / 1600 == pytest.approx(
        DISCOUNTS / DISCOUNTS.sum(), abs=0.002
    )
    assert {len({each.query for each in hit}) for hit in hits} == {50}
    assert set(Counter(each[:3] for each in shown).values()) == {2}


def test_by_rank_identical_and_missing_results_are_never_asked_and_count_as_often_as_they_are_drawn():
    results = distinct(2, 50, 10)
    results[1, :, 0] = results[0, :, 0]
    results[1, :, 8:] = MISSING
    results[1, 7] = results[0, 7]
    matchups = Matchups(results, seed=1, couple=by_rank)
    asked = [each for hit in deal(matchups, 40, 100) for each in hit]
    assert {each.rank for each in asked} == set(range(1, 8))
    assert 7 not in {each.query for each in asked}

    drawn = asked + automatic(matchups, {(0, 1): len(asked)})
    shares = np.bincount([each.rank for each in drawn]) / len(drawn)
    assert shares == pytest.approx(DISCOUNTS / DISCOUNTS.sum(), abs=0.005)
    assert spread(Counter(each.query for each in drawn), range(50)) <= 2


def weights(results):
    return dict(
        zip(results.tolist(), DISCOUNTS[: len(results)] / DISCOUNTS[: len(results)].sum(), strict=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_each_side_keeps_its_distribution_and_ties_are_as_many_as_can_be(seed):
    rng = np.random.default_rng(seed)
    depth = int(rng.integers(2, 8))
    results = np.array([[rng.permutation(depth + 2)[:depth] for _ in range(3)] for _ in range(2)])
    matchups = Matchups(results, seed=seed)
    asked = [each.unsided for hit in deal(matchups, 1, 3000) for each in hit]
    drawn = asked + automatic(matchups, {(0, 1): len(asked)})
    for query in range(3):
        a, b = map(weights, results[:, query])
        shown = [
            (results[0, query, each.rank], results[1, query, each.rank + each.offset])
            for each in drawn
            if each.query == query
        ]
        assert len(shown) == pytest.approx(len(drawn) / 3, rel=0.01)
        more = {item: a.get(item, 0) - b.get(item, 0) for item in range(depth + 2)}
        distance = sum(map(abs, more.values())) / 2
        counts = Counter(shown)
        for one, other in product(more, more):
            expected = max(more[one], 0) * max(-more[other], 0) / (distance or 1)
            if one == other:
                expected = min(a.get(one, 0), b.get(one, 0))
            assert counts[one, other] / len(shown) == pytest.approx(expected, abs=0.005 if expected else 0)


@pytest.mark.parametrize("seed", range(30))
def test_a_list_that_is_nowhere_better_loses_in_expectation(seed):
    """Items are numbered from the best. The worse list has poorer items, and good ones swapped downwards."""
    rng = np.random.default_rng(seed)
    better = rng.permutation(14)[:10]
    worse = better.copy()
    for one, other in np.sort(rng.integers(10, size=(rng.integers(1, 6), 2))):
        if one == other:
            worse[one] += 14
        elif worse[one] < worse[other]:
            worse[[one, other]] = worse[[other, one]]
    worse[0] += 28 * (worse == better).all()
    results = np.array([[better], [worse]])
    asked = [each.unsided for hit in deal(Matchups(results, seed), 1, 500) for each in hit]
    lead = np.array([worse[each.rank + each.offset] - better[each.rank] for each in asked])
    assert np.sign(lead).mean() > 0 and np.tanh(lead / 10).mean() > 0


def test_close_relatives_get_as_many_votes_as_strangers():
    results = distinct(3, 40, 10)
    results[1, :, :9] = results[0, :, :9]
    matchups = Matchups(results, seed=0)
    assert matchups.asked_share[0, 1] == pytest.approx(DISCOUNTS[9] / DISCOUNTS.sum())
    assert set(Counter(each.unsided[1:3] for hit in deal(matchups, 30, 8) for each in hit).values()) == {80}


def test_lists_that_hardly_differ_bring_a_bounded_number_of_ties():
    results = distinct(1, 200, 30).repeat(2, axis=0)
    results[1, 0, 28:] = results[0, 0, :27:-1]
    assert len(Matchups(results, seed=0).automatic({(0, 1): 15})) == 15_000


def test_twin_methods_tie_as_often_as_others_meet():
    results = distinct(3, 10, 1)
    results[1] = results[0]
    ties = automatic(Matchups(results, seed=0), {(0, 2): 30, (1, 2): 30})
    assert Counter(each[1:3] for each in ties) == {(0, 1): 30}


def test_decided_pairs_are_dealt_only_to_fill_a_hit():
    matchups = Matchups(distinct(3, 10, 1), seed=0)
    for size, wanted in (10, 1), (15, 2):
        hits = deal(matchups, size, 4, decided={(0, 1), (0, 2)})
        pairs = {each.unsided[1:3] for hit in hits for each in hit}
        assert (1, 2) in pairs and len(pairs) == wanted
