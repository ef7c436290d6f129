"""The tables of an evaluation. Most are the data behind one of the paper's figures."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.swap.attributes import AttributeScorer, attribute_table
from evalkit.swap.corpus import Corpus, Rows
from evalkit.swap.defaults import BASELINE
from evalkit.swap.outcomes import KS, Outcome, retrieve
from evalkit.swap.protocol import CUTOFF, HEADLINE, Scorer, rounds
from evalkit.swap.training import Training, Tuned
from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.ndcg import gains, ndcg, random_ndcg
from evalkit_analysis.pooled.truth.significance import compare_ndcg
from evalkit_analysis.statistics.verdicts import judge

TESTED_KS = (5, 10, 20, 30)
CUTOFFS = (5, 10, 20, 30, 50, 100, 200, 300, 500, 700)  # Fig. 3
BOTH = "both"  # the direction of all queries together


def _by_direction(directions: NDArray[np.str_]) -> dict[str, Rows]:
    each = {name: np.flatnonzero(directions == name) for name in dict.fromkeys(directions.tolist())}
    return {BOTH: np.arange(len(directions)), **each} if len(each) > 1 else each


def curves(outcomes: Mapping[str, Outcome], random: Floats, directions: NDArray[np.str_]) -> pd.DataFrame:
    """Fig. 4: mean NDCG@k by ``direction``, ``method`` and ``k``, with a random order's as ``random``."""
    rows = []
    for direction, queries in _by_direction(directions).items():
        chance = random[queries].mean(axis=0)
        for name, outcome in outcomes.items():
            run = outcome.run.of_queries(queries)
            for k in KS:
                mean = compare_ndcg(run, None, k)
                rows.append(
                    (direction, name, k, mean.effect, mean.low, mean.high, chance[k - 1], mean.queries)
                )
    return pd.DataFrame(
        rows, columns=["direction", "method", "k", "ndcg", "low", "high", "random", "queries"]
    )


def comparisons(outcomes: Mapping[str, Outcome], directions: NDArray[np.str_]) -> pd.DataFrame:
    """Test each method against each earlier one. A direction's tests are corrected together."""
    tables = []
    for direction, queries in _by_direction(directions).items():
        runs = {name: outcome.run.of_queries(queries) for name, outcome in outcomes.items()}
        rows = []
        for baseline, name in combinations(outcomes, 2):
            for k in TESTED_KS:
                lead = compare_ndcg(runs[name], runs[baseline], k)
                rows.append(
                    (direction, name, baseline, k, lead.queries, lead.effect, lead.low, lead.high, lead.p)
                )
        columns = ["direction", "method", "baseline", "k", "queries", "difference", "low", "high", "p"]
        table = pd.DataFrame(rows, columns=columns)
        tables.append(table.assign(**judge(table["p"], table["difference"])))
    return pd.concat(tables, ignore_index=True)


def _long(
    queries: pd.DataFrame, columns: Mapping[str, Mapping[str, NDArray[np.generic]]], place: str
) -> pd.DataFrame:
    """Turn each method's (queries, 30) arrays into one row a query, method and place."""
    each = queries.loc[queries.index.repeat(CUTOFF)].assign(**{place: np.tile(KS, len(queries))})
    tables = [
        each.assign(method=name, **{column: values.ravel() for column, values in arrays.items()})
        for name, arrays in columns.items()
    ]
    return pd.concat(tables, ignore_index=True)[["query", "method", place, *columns[BASELINE], "direction"]]


def ndcg_by_query(queries: pd.DataFrame, found: Mapping[str, Outcome]) -> pd.DataFrame:
    """One row a query, method and k."""
    return _long(queries, {name: {"ndcg": one.run.ndcg} for name, one in found.items()}, "k")


def rankings(corpus: Corpus, queries: pd.DataFrame, found: Mapping[str, Outcome]) -> pd.DataFrame:
    """Each method's top 30 for each query, as a rankings table."""
    columns = {name: {"item": one.top, "score": one.score, "gain": one.gain} for name, one in found.items()}
    table = _long(queries, columns, "place")
    table = table.loc[table["item"] >= 0].drop(columns=["place", "direction"]).reset_index(drop=True)
    table["item"] = pd.Index(corpus.images.items).take(table["item"].to_numpy())
    return table


def split(corpus: Corpus, train: Rows, test: Rows) -> pd.DataFrame:
    """Say of each image that was used whether it was for training or for testing."""
    sides = np.full(len(corpus.images), "", "U5")
    sides[train], sides[test] = "train", "test"
    labels = np.array(corpus.classes)[corpus.images.labels]
    table = pd.DataFrame({"item": corpus.images.items, "label": labels, "split": sides})
    return table[table["split"] != ""]


def summary(curves: pd.DataFrame, comparisons: pd.DataFrame, scorers: Mapping[str, Scorer]) -> pd.DataFrame:
    """One row a method at k = 10 over all queries, with its test against the baseline."""
    overall = curves["direction"].iloc[0]
    means, tests = (t[(t["direction"] == overall) & (t["k"] == HEADLINE)] for t in (curves, comparisons))
    tests = tests.loc[tests["baseline"] == BASELINE, ["method", "p_adjusted", "verdict"]]
    table: pd.DataFrame = means.drop(columns="direction").merge(tests, how="left", on="method")
    settings = [scorer.settings if isinstance(scorer, Tuned) else {} for scorer in scorers.values()]
    return table.fillna({"p_adjusted": 1.0, "verdict": "baseline"}).assign(
        ratio=table["ndcg"] / table["ndcg"].iloc[0],
        settings=[", ".join(f"{name}={value}" for name, value in one.items()) for one in settings],
    )


def difficulty(queries: pd.DataFrame, found: Mapping[str, Outcome]) -> pd.DataFrame:
    """Fig. 6. Group 1 is the fifth of the queries whose 30 nearest captions are most like their own."""
    rows = []
    for name, outcome in found.items():
        for group, part in queries.groupby("group"):
            mean = compare_ndcg(outcome.run.of_queries(part.index.to_numpy()), None, HEADLINE)
            rows.append((name, group, len(part), part["similarity"].mean(), mean.effect, mean.low, mean.high))
    return pd.DataFrame(rows, columns=["method", "group", "queries", "similarity", "ndcg", "low", "high"])


def cutoffs(corpus: Corpus, test: Rows, baseline: Scorer) -> pd.DataFrame:
    """Fig. 3: a random order's NDCG@k over the baseline's, as the cut-off grows."""
    ks = TESTED_KS
    totals = np.zeros((2, len(CUTOFFS), len(ks)))
    most = 0
    for one in rounds(corpus, test):
        scores, most = one.scores(baseline), max(most, one.size)
        for at, cutoff in enumerate(CUTOFFS):
            gain = gains(one.similarity, cutoff=cutoff)
            totals[0, at] += random_ndcg(gain, ks, candidates=one.size).sum(axis=0)
            totals[1, at] += ndcg(gain, scores, ks).sum(axis=0)
    random, cosine = totals.reshape(2, -1) / len(test)
    table = pd.DataFrame({"cutoff": np.repeat(CUTOFFS, len(ks)), "k": np.tile(ks, len(CUTOFFS))})
    table = table.assign(random=random, cosine=cosine)
    return table.assign(ratio=table["random"] / table["cosine"])[table["cutoff"] <= max(most, CUTOFF)]


def standard_against_swap(
    corpus: Corpus, test: Rows, baseline: Scorer, swap_curves: pd.DataFrame
) -> pd.DataFrame:
    """Fig. 2: the baseline among the query's own class, and among the other."""
    queries, random, found = retrieve(corpus, test, {BASELINE: baseline}, same_class=True)
    standard = curves(found, random, np.full(len(queries), BOTH))
    swap = swap_curves[(swap_curves["direction"] == BOTH) & (swap_curves["method"] == BASELINE)]
    table = pd.concat([standard.assign(task="standard"), swap.assign(task="swap")], ignore_index=True)
    return table[["task", "method", "k", "ndcg", "low", "high", "random", "queries"]]


def attributes(training: Training, scorers: Mapping[str, Scorer]) -> pd.DataFrame | None:
    """Table 1 for each method that learned attributes, if any did."""
    learned = {
        name: attribute_table(training, tuned.scorer)
        for name, tuned in scorers.items()
        if isinstance(tuned, Tuned) and isinstance(tuned.scorer, AttributeScorer)
    }
    if not learned:
        return None
    return pd.concat(learned, names=["method", None]).reset_index(0).reset_index(drop=True)
