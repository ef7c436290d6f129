"""Small inputs, and slow but plain versions of the definitions to check the fast ones against."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd

from evalkit_analysis.evidence import Evidence
from evalkit_analysis.results import infer
from evalkit_analysis.settings import AnalysisSettings

TABLES = ("agreement", "rings", "retrieval", "contrasts", "preference", "across", "overall")


def votes_of(rows, query="q"):
    columns = ["left", "right", "winner", "worker"][: len(rows[0]) if rows else 3]
    return pd.DataFrame(rows, columns=columns, dtype="str").assign(query=query)


def rankings_of(query="q", **methods):
    """Take each method as a dictionary of scores, or as its items from nearest to farthest."""
    scores = {
        name: order if isinstance(order, dict) else {item: -at for at, item in enumerate(order)}
        for name, order in methods.items()
    }
    rows = [(query, name, item, float(score)) for name in scores for item, score in scores[name].items()]
    return pd.DataFrame(rows, columns=["query", "method", "item", "score"])


def pool_of(retrieved, random, query="q"):
    items = [*retrieved, *random]
    return pd.DataFrame({"query": query, "item": items, "retrieved": [item in retrieved for item in items]})


def noisy_votes(items, count, seed, ties=0.1):
    """Votes that favour the earlier of ``items``."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        left, right = rng.choice(len(items), 2, replace=False)
        winner = "left" if (right - left) / 4 > rng.logistic() else "right"
        rows.append(
            (items[left], items[right], "tie" if rng.random() < ties else winner, f"w{rng.integers(9)}")
        )
    return votes_of(rows)


def unanimous_votes(items):
    return votes_of([(one, other, "left") for one, other in combinations(items, 2)] * 3)


def run(votes, rankings=None, pools=None, study=None, compares="items", **settings):
    """Infer, and hold every result to the promise that all its numbers are finite."""
    result = infer(
        Evidence(votes, rankings, pools, study=study, compares=compares), AnalysisSettings(**settings)
    )
    for name in TABLES:
        table = getattr(result, name)
        assert not table.isna().any(axis=None), name
        assert np.isfinite(table.select_dtypes("number")).all(axis=None), name
    return result


def consistency(votes, order, top, rule=min):
    """Each ring vote's consistency with an order that has no ties. ``min`` is either, ``max`` both."""
    rank = {item: at + 1 for at, item in enumerate(order)}
    return np.array(
        [
            0.5 if winner == "tie" else float((rank[left] < rank[right]) == (winner == "left"))
            for left, right, winner in votes
            if rule(rank[left], rank[right]) <= top
        ]
    )


def triples(votes):
    return votes[["left", "right", "winner"]].to_numpy().tolist()


def tie_breaks(scores):
    """Every order that breaks the ties among some scores."""
    return [
        order
        for order in permutations(scores)
        if all(scores[order[at]] >= scores[order[at + 1]] for at in range(len(order) - 1))
    ]
