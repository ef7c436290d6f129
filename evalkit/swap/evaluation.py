"""The experiments of section 5, against the text ground truth."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.files.table import TableSource
from evalkit.swap import outcomes
from evalkit.swap.attributes import AttributeScorer, attribute_table
from evalkit.swap.corpus import Corpus, Rows
from evalkit.swap.defaults import BASELINE, TEST_SHARE
from evalkit.swap.methods import METHODS, with_baseline
from evalkit.swap.outcomes import KS, Outcome
from evalkit.swap.protocol import CUTOFF, HEADLINE, Scorer, rounds
from evalkit.swap.split import split_corpus
from evalkit.swap.training import MAX_TRAINING, Method, NotApplicable, Training, Tuned, training_from
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.ndcg import gains, ndcg, random_ndcg
from evalkit_analysis.pooled.truth.significance import compare_ndcg

PER_CLASS = 200
GROUPS = 5
CUTOFFS = (5, 10, 20, 30, 50, 100, 200, 300, 500, 700)


@dataclass(frozen=True)
class SwapResults:
    """Tables by name, the seconds that each method took to learn and rank, and what a reader should know.

    Work that methods share, such as attribute detectors, counts for the first method that needs it.
    """

    tables: Mapping[str, pd.DataFrame]
    seconds: Mapping[str, float]
    notes: tuple[str, ...]


def evaluate_swap(
    corpus: Corpus,
    *,
    methods: Iterable[str] | Mapping[str, Method] | None = None,
    seed: int = 0,
    test_share: float = TEST_SHARE,
    split: TableSource | None = None,
    progress: Progress = silent,
    clock: Callable[[], float] = time.perf_counter,
) -> SwapResults:
    """Train methods on part of a corpus, and take each other image in turn as the query.

    A corpus loaded with ``swap=False`` gives the standard retrieval of section 5.4, on at most 200 images
    a class.

    Parameters
    ----------
    methods
        Names from `METHODS`, or your own methods by name; ``cosine`` is always added. By default, all that
        apply to the corpus.
    test_share, split
        See `split_corpus`.
    """
    chosen = with_baseline(METHODS if methods is None else methods)
    notes = [f"Images left out that {reason}: {count:,}." for reason, count in corpus.left_out.items()]
    if not corpus.swap:
        corpus = corpus.take(np.flatnonzero(corpus.turns(seed=seed) < PER_CLASS))
    train, test = split_corpus(corpus, seed=seed, test_share=test_share, table=split)
    training = training_from(corpus.take(train), seed=seed)
    if unused := len(corpus.images) - len(train) - len(test):
        reason = "are copies of test images"
        if split is not None:
            reason = f"are not in the split, or {reason}"
        notes.append(f"Images left out that {reason}: {unused:,}.")
    if len(train) > MAX_TRAINING:
        notes.append(f"Methods learn from {MAX_TRAINING:,} of the {len(train):,} training images.")
    scorers: dict[str, Scorer] = {}
    seconds: dict[str, float] = defaultdict(float)

    def timed(name: str, work: Callable[..., Any], *arguments: object) -> Any:
        start = clock()
        result = work(*arguments)
        seconds[name] += clock() - start
        return result

    for done, (name, method) in enumerate(chosen.items()):
        progress("Training methods", done, len(chosen))
        try:
            scorers[name] = timed(name, method, training)
        except NotApplicable as error:
            if methods is not None:
                raise
            notes.append(f"Skipped {name}. {error}")
    progress("Training methods", len(chosen), len(chosen))

    timed_scorers = {name: partial(timed, name, scorer) for name, scorer in scorers.items()}
    queries, random, found = _retrieve(corpus, test, timed_scorers)
    directions = np.array(queries["direction"].tolist())
    curves, comparisons = outcomes.curves(found, random, directions), outcomes.comparisons(found, directions)
    sides = np.select(
        [np.isin(np.arange(len(corpus.images)), rows) for rows in (train, test)], ["train", "test"], ""
    )
    labels = np.array(corpus.classes)[corpus.images.labels]
    tables = {
        "summary": _summary(curves, comparisons, scorers),
        "ndcg": _long(queries, {name: {"ndcg": one.run.ndcg} for name, one in found.items()}, "k"),
        "curves": curves,
        "comparisons": comparisons,
        "cutoffs": _cutoffs(corpus, test, scorers[BASELINE]),
        "queries": queries,
        "difficulty": _difficulty(queries, found),
        "rankings": _rankings(corpus, queries, found),
        "split": pd.DataFrame({"item": corpus.images.items, "label": labels, "split": sides})[sides != ""],
    }
    if corpus.swap:
        tables["standard"] = _standard_against_swap(corpus, test, scorers[BASELINE], curves)
    if learned := _learned(training, scorers):
        tables["attributes"] = (
            pd.concat(learned, names=["method", None]).reset_index(0).reset_index(drop=True)
        )
    return SwapResults(tables, dict(seconds), tuple(notes))


def _retrieve(
    corpus: Corpus, test: Rows, scorers: Mapping[str, Scorer], *, same_class: bool = False
) -> tuple[pd.DataFrame, NDArray[np.float64], dict[str, Outcome]]:
    """Return the queries with their difficulty, a random order's NDCG, and each method's outcome."""
    parts: dict[str, list[Outcome]] = {name: [] for name in scorers}
    tables, random = [], []
    for one in rounds(corpus, test, same_class=same_class):
        for name, scorer in scorers.items():
            parts[name].append(outcomes.outcome_of(one, one.scores(scorer)))
        nearest = -np.sort(-one.similarity, axis=1)[:, : min(CUTOFF, one.size)].mean(axis=1)
        tables.append(
            pd.DataFrame({"query": one.queries.items, "direction": one.direction, "similarity": nearest})
        )
        random.append(random_ndcg(one.gain, KS, candidates=one.size))
    queries = pd.concat(tables, ignore_index=True)
    place = queries["similarity"].rank(method="first", ascending=False).astype(int) - 1
    queries["group"] = 1 + place * GROUPS // len(queries)
    return queries, np.vstack(random), {name: outcomes.joined(part) for name, part in parts.items()}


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


def _rankings(corpus: Corpus, queries: pd.DataFrame, found: Mapping[str, Outcome]) -> pd.DataFrame:
    columns = {name: {"item": one.top, "score": one.score, "gain": one.found} for name, one in found.items()}
    table = _long(queries, columns, "place")
    table = table.loc[table["item"] >= 0].drop(columns=["place", "direction"]).reset_index(drop=True)
    table["item"] = pd.Index(corpus.images.items).take(table["item"].to_numpy())
    return table


def _summary(curves: pd.DataFrame, comparisons: pd.DataFrame, scorers: Mapping[str, Scorer]) -> pd.DataFrame:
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


def _difficulty(queries: pd.DataFrame, found: Mapping[str, Outcome]) -> pd.DataFrame:
    """Fig. 6. Group 1 is the fifth of the queries whose 30 nearest captions are most like their own."""
    rows = []
    for name, outcome in found.items():
        for group, part in queries.groupby("group"):
            mean = compare_ndcg(outcome.run.of_queries(part.index.to_numpy()), None, HEADLINE)
            rows.append((name, group, len(part), part["similarity"].mean(), mean.effect, mean.low, mean.high))
    return pd.DataFrame(rows, columns=["method", "group", "queries", "similarity", "ndcg", "low", "high"])


def _cutoffs(corpus: Corpus, test: Rows, baseline: Scorer) -> pd.DataFrame:
    """Fig. 3: a random order's NDCG@k over the baseline's, as the cut-off grows."""
    ks = outcomes.TESTED_KS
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


def _standard_against_swap(
    corpus: Corpus, test: Rows, baseline: Scorer, curves: pd.DataFrame
) -> pd.DataFrame:
    """Fig. 2: the baseline among the query's own class, and among the other."""
    queries, random, found = _retrieve(corpus, test, {BASELINE: baseline}, same_class=True)
    standard = outcomes.curves(found, random, np.full(len(queries), outcomes.BOTH))
    swap = curves[(curves["direction"] == outcomes.BOTH) & (curves["method"] == BASELINE)]
    table = pd.concat([standard.assign(task="standard"), swap.assign(task="swap")], ignore_index=True)
    return table[["task", "method", "k", "ndcg", "low", "high", "random", "queries"]]


def _learned(training: Training, scorers: Mapping[str, Scorer]) -> dict[str, pd.DataFrame]:
    inner = {name: scorer.scorer for name, scorer in scorers.items() if isinstance(scorer, Tuned)}
    return {
        name: attribute_table(training, one)
        for name, one in inner.items()
        if isinstance(one, AttributeScorer)
    }
