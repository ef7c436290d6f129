"""The range beside an NDCG with unjudged items, against every way in which they could be judged."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from evalkit_analysis.ndcg import gains, relevance
from evalkit_analysis.pooled.truth.scoring import score_rankings

JUDGED, K = ["a", "b", "c", "d"], 3


def ndcg_of(order, gain):
    def dcg(values):
        return sum(value / np.log2(rank + 2) for rank, value in enumerate(values[:K]))

    return dcg([gain[item] for item in order]) / dcg(sorted(gain.values(), reverse=True))


def scored(truth, seed):
    rng = np.random.default_rng(seed)
    lists = {method: rng.permutation([*JUDGED, "x", "y", "z"])[:K].tolist() for method in ("m", "n")}
    rows = [("q", method, item, -at) for method, items in lists.items() for at, item in enumerate(items)]
    rankings = pd.DataFrame(rows, columns=["query", "method", "item", "score"])
    found = score_rankings(truth.assign(query="q", item=JUDGED), rankings, ks=[K]).curves.set_index("method")
    return lists, sorted({*lists["m"], *lists["n"]} - set(JUDGED)), found


@pytest.mark.parametrize("cutoff", [3, 30])
@pytest.mark.parametrize("seed", range(5))
def test_a_crowds_range_is_that_of_all_orders_that_keep_the_judged_one(seed, cutoff):
    grades = relevance(gains([4, 3, 2, 1], cutoff=cutoff)[0])
    lists, new, found = scored(pd.DataFrame({"relevance": grades, "bradley_terry": 0, "rank_low": 1}), seed)
    orders = [o for o in permutations(JUDGED + new) if [item for item in o if item in JUDGED] == JUDGED]
    truths = [{item: 2 ** max(1 - at / cutoff, 0) - 1 for at, item in enumerate(order)} for order in orders]
    for method, items in lists.items():
        values = [ndcg_of(items, gain) for gain in truths]
        assert found.loc[method, ["at_least", "at_most"]].tolist() == pytest.approx(
            [min(values), max(values)]
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_range_of_fixed_grades_holds_all_grades_of_the_unjudged(seed):
    lists, new, found = scored(pd.DataFrame({"gain": [2, 1, 0, 0]}), seed)
    truths = [
        dict(zip(JUDGED + new, (2, 1, 0, 0, *own), strict=True)) for own in product(range(3), repeat=len(new))
    ]
    for method, items in lists.items():
        values = [ndcg_of(items, gain) for gain in truths]
        assert found.loc[method, "at_least"] == pytest.approx(min(values))
        assert max(values) <= found.loc[method, "at_most"] + 1e-12
