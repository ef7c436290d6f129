"""H4 gets no verdict on a pool that tilts it, whether a study says who picked it or the rankings show it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.pickers import find_pickers
from tests.inference.kit import noisy_votes, rankings_of, run
from tests.support.simulated_studies import noisy, pair_study

COLLECTION = 300
ITEMS = np.array([f"i{item}" for item in range(COLLECTION)])


def loose_votes(pick, seed, *, queries=5, shown="ab", listed=COLLECTION):
    """Votes on the items that ``pick`` takes from the orders of equally good methods a, b, c and chance."""
    rng, votes, rankings = np.random.default_rng(seed), [], []
    for query in map(str, range(queries)):
        truth = rng.normal(size=COLLECTION)
        orders = {name: ITEMS[np.argsort(truth + rng.normal(size=COLLECTION))].tolist() for name in "abc"}
        pool = list(dict.fromkeys(pick(**orders, chance=rng.permutation(ITEMS).tolist())))
        votes.append(noisy_votes(pool, 150, seed).assign(query=query))
        rankings.append(rankings_of(query, **{name: ["target", *orders[name][:listed]] for name in shown}))
    return Evidence(pd.concat(votes), pd.concat(rankings))


POOLS = {
    "a's top 30": (lambda a, **_: a[:30], ["a"], True),
    "a's top 30 and random items": (lambda a, chance, **_: a[:30] + chance[:10], ["a"], True),
    "a's top 30 with gaps": (lambda a, **_: a[:3] + a[4:17] + a[18:30], ["a"], True),
    "uneven turns": (lambda a, b, **_: a[:25] + b[:6], ["a"], True),
    "even turns": (lambda a, b, chance, **_: a[:18] + b[:18] + chance[:8], ["a", "b"], False),
    "a third method's top 30": (lambda c, **_: c[:30], [], True),
    "random items": (lambda chance, **_: chance[:30], [], False),
}


@pytest.mark.parametrize("listed", [50, COLLECTION])
@pytest.mark.parametrize("pool", POOLS)
def test_rankings_that_reach_past_the_pool_show_who_picked_it(pool, listed):
    pick, methods, tilted = POOLS[pool]
    for seed in range(3):
        evidence = loose_votes(pick, seed, queries=8, listed=listed)
        pickers = find_pickers(evidence, evidence.rankings)
        assert (list(pickers.methods), bool(pickers.tilt("a", "b"))) == (methods, tilted)


@pytest.mark.parametrize(("queries", "listed"), [(1, COLLECTION), (5, 30)])
def test_loose_votes_on_one_methods_top_get_figures_but_no_h4_verdict(queries, listed):
    evidence = loose_votes(lambda a, **_: a[:30], 0, queries=queries, listed=listed)
    result = run(evidence.votes, evidence.rankings)
    assert set(result.contrasts["verdict"]) == {"no verdict"}
    assert result.contrasts["difference"].ne(0).all()
    assert "only a picked the pool" in result.overall["sentence"].iloc[-1]


def test_rankings_cut_to_the_pool_get_a_note_that_its_picker_cannot_be_seen():
    items = ITEMS[:10].tolist()
    result = run(noisy_votes(items, 200, 0), rankings_of(a=items, b=items[::-1]))
    assert result.pickers.unseen


def test_a_listed_third_method_is_named():
    evidence = loose_votes(lambda c, **_: c[:30], 0, shown="abc")
    assert "picked by c" in find_pickers(evidence, evidence.rankings).tilt("a", "b")


def test_a_study_whose_pool_a_third_method_picked_gets_no_h4_verdict():
    def reorder(truth, retrieved, rng):
        return noisy(sharp=0.1, blunt=3)(truth, rng)

    evidence = pair_study(np.random.default_rng(0), noisy(third=1), reorder=reorder, workers=10)
    for pool_from, verdict in ((("third",), "no verdict"), ((), "better")):
        study = replace(evidence.study, pool_from=pool_from)
        overall = run(evidence.votes, evidence.rankings, evidence.pools, study, rings=(40,)).overall
        assert overall["verdict"].iloc[-1] == verdict
