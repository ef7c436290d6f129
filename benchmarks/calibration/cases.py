"""The cases of the calibration table. Each simulates one study and says what its results should be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from evalkit_analysis.base.progress import silent
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.pooled.inference.measure import measure
from evalkit_analysis.pooled.inference.tables import TABLE_OF, family_table
from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.results import establish, infer
from evalkit_analysis.settings import AnalysisSettings
from tests.support.paths import DATA
from tests.support.simulated_studies import adaptive, biased, noisy, pair_study, search_study

TOPS = np.array(AnalysisSettings().rings, float)
FALSE, POWER, WEAK, COVERAGE = "false positives", "power", "power (no target)", "coverage"
_NO_INTERVALS = AnalysisSettings(resamples=20)  # the comparison over queries uses no resamples
_RETRIEVED_SPREAD = 0.74  # the truth's standard deviation in the top 40 of a method with noise 1


@dataclass(frozen=True)
class Result:
    """Entries for one row of the table, as (trials, rings).

    For a test, ``ours`` and ``paper`` are p-values. For an interval, ``ours`` is estimate, low and high,
    stacked along a last axis.
    """

    kind: str
    name: str
    ours: np.ndarray
    paper: np.ndarray | None = None


class Study:
    """One simulated study. Its queries are tested one by one only if ``each``, since that costs the most."""

    def __init__(self, evidence: Evidence, seed: int, each: bool, baseline: str | None = None):
        self.each = each
        self.measured = measure(evidence, evidence.rankings, AnalysisSettings(seed=seed, baseline=baseline))

    def _family(self, hypothesis, method):
        return [entry for entry in self.measured.families[hypothesis] if entry[1].method == method]

    def _mean(self, hypothesis, method):
        (key,) = (key for key in self.measured.effects if key[:2] == (hypothesis, method))
        return self.measured.mean(key, len(TOPS) - 1)

    def tests(self, kind: str, hypothesis: str, method: str, case: str) -> Iterator[Result]:
        if self.each:
            table, _ = family_table(hypothesis, self._family(hypothesis, method), silent)
            p = table["p"].to_numpy()
            if kind != FALSE:  # a discovery in the wrong direction is none
                right = table["tested_difference"] > 0 if hypothesis == "H4" else table["tested_share"] > 0.5
                p = np.where(right, p, 1)
            paper = table["p_paper"].to_numpy().reshape(-1, len(TOPS)) if "p_paper" in table else None
            yield Result(kind, f"{hypothesis}, {case}", p.reshape(-1, len(TOPS)), paper)
        if kind == FALSE:
            yield Result(
                kind, f"{hypothesis} across queries, {case}", np.array([[self._mean(hypothesis, method).p]])
            )

    def intervals(self, hypothesis: str, method: str, case: str, *, across: bool = True) -> Iterator[Result]:
        value = "difference" if hypothesis == "H4" else "share"
        each = [rows.columns for _, rows in self._family(hypothesis, method)]
        found = [
            np.array([[row[kind + end] for end in (value, "low", "high")] for row in each]).transpose(0, 2, 1)
            for kind in ("", "tested_")
            if kind + value in each[0]
        ]
        yield Result(COVERAGE, f"{TABLE_OF[hypothesis]}, {case}", np.concatenate(found, axis=1))
        if across and hypothesis != "agreement":
            mean = self._mean(hypothesis, method)
            yield Result(
                COVERAGE,
                f"{hypothesis} across queries, {case}",
                np.array([[[mean.effect, mean.low, mean.high]]]),
            )


def _within_pool(**noise):
    """Methods that order the retrieved through noise, in units of their spread, and put the rest last."""

    def reorder(truth, retrieved, rng):
        below = np.where(np.arange(len(truth)) < retrieved, 0, -100)
        return {name: score + below for name, score in noisy(**noise)(truth / _RETRIEVED_SPREAD, rng).items()}

    return reorder


def _ndcg(scored, case: str) -> Result:
    return Result(FALSE, f"NDCG@5, 10, 20, 30, {case}", scored.comparisons["p"].to_numpy()[None])


def random_ranking(rng, seed, each):
    study, case = Study(pair_study(rng, noisy(random=np.inf)), seed, each), "random ranking"
    for hypothesis in ("H2/H3", "retrieval"):
        yield from study.tests(FALSE, hypothesis, "random", case)
        yield from study.intervals(hypothesis, "random", case)


def shuffled_top(rng, seed, each):
    evidence = pair_study(rng, noisy(shuffled=1), reorder=_within_pool(shuffled=np.inf))
    study, case = Study(evidence, seed, each), "well-retrieved but shuffled top 40"
    yield from study.tests(FALSE, "H2/H3", "shuffled", case)
    for hypothesis in ("agreement", "H2/H3", "retrieval"):
        yield from study.intervals(hypothesis, "shuffled", case)


def equal_methods(rng, seed, each):
    evidence = pair_study(rng, noisy(a=1, b=1))
    study, case = Study(evidence, seed, each), "equally good methods share the pool"
    yield from study.tests(FALSE, "H4", "b", case)
    yield _ndcg(establish(evidence, _NO_INTERVALS), case)
    for hypothesis in TABLE_OF:
        yield from study.intervals(hypothesis, "b", case)


def random_beside_good(rng, seed, each):
    study = Study(pair_study(rng, noisy(good=1, random=np.inf)), seed, each)
    for hypothesis in ("H2/H3", "retrieval"):
        yield from study.tests(FALSE, hypothesis, "random", "random ranking shares the pool with a good one")


def small_collection(rng, seed, each):
    """Pools overlap heavily, some images please in every query, and errors belong to the image."""
    design = {"collection": 100, "queries": 16, "workers": 10, "appeal": 0.3}
    evidence, case = pair_study(rng, biased(rng, 100, a=1, b=1), **design), "100 images, equally good methods"
    yield from Study(evidence, seed, each).tests(FALSE, "H4", "b", case)
    yield _ndcg(establish(evidence, _NO_INTERVALS), case)
    study = Study(pair_study(rng, biased(rng, 100, good=1, random=np.inf), **design), seed, each)
    for hypothesis in ("H2/H3", "retrieval"):
        yield from study.tests(FALSE, hypothesis, "random", "100 images, random ranking beside a good one")


def lookalike(rng, seed, each):
    """Three equally good methods share the pool, and the errors of two of them correlate 0.9."""

    def pickers(truth, rng):
        one, other, third = rng.normal(size=(3, len(truth)))
        return {"a": truth + one, "b": truth + other, "twin": truth + 0.9 * one + 0.19**0.5 * third}

    study = Study(pair_study(rng, pickers, queries=12, workers=10), seed, each, baseline="a")
    yield from study.tests(FALSE, "H4", "b", "a third method resembles the baseline")


def planted_order(rng, seed, each):
    reorder = _within_pool(ordered=(1 / 0.7**2 - 1) ** 0.5, sharp=0.3, blunt=1)
    study = Study(pair_study(rng, noisy(finder=1), reorder=reorder), seed, each, baseline="blunt")
    yield from study.tests(POWER, "H2/H3", "ordered", "order correlates 0.7 with the truth")
    yield from study.tests(POWER, "H4", "sharp", "noise 0.3 against 1.0")
    yield from study.intervals("H2/H3", "ordered", "order correlates 0.7 with the truth", across=False)
    yield from study.intervals("H4", "sharp", "noise 0.3 against 1.0", across=False)


def planted_retrieval(rng, seed, each):
    study = Study(pair_study(rng, noisy(blunt=1, sharp=0.3)), seed, each)
    yield from study.tests(POWER, "H4", "sharp", "noise 0.3 against 1.0 over the whole collection")
    study = Study(pair_study(rng, noisy(finder=(1 / 0.7**2 - 1) ** 0.5)), seed, each)
    for kind, hypothesis in ((WEAK, "H2/H3"), (POWER, "retrieval")):
        yield from study.tests(kind, hypothesis, "finder", "correlation 0.7 over the whole collection")


def adaptive_votes(rng, seed, each):
    reorder = _within_pool(a=1, b=1, shuffled=np.inf)
    evidence = pair_study(rng, noisy(finder=1), reorder=reorder, queries=4, workers=15, collect=adaptive)
    study = Study(evidence, seed, each, baseline="a")
    yield from study.tests(FALSE, "H2/H3", "shuffled", "adaptive votes, shuffled top 40")
    yield from study.tests(FALSE, "H4", "b", "adaptive votes, equally good methods")
    yield from study.tests(WEAK, "H2/H3", "a", "adaptive votes, order correlates 0.7 with the truth")
    for hypothesis in ("H2/H3", "H4"):
        yield from study.intervals(hypothesis, "b", "adaptive votes", across=False)


@cache
def _shoes():
    triplets = pd.read_csv(
        DATA / "shoes/deconflicted_triplets.csv", names=["query", "left", "right"], dtype=str
    )
    features = np.loadtxt(DATA / "shoes/cnn_feats.csv", delimiter=",")
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return dict(iter(triplets.assign(winner="left").groupby("query"))), features @ features.T


@cache
def _shoe_truth():
    return establish(Evidence(pd.concat(_shoes()[0].values())), _NO_INTERVALS).ground_truth


def shoes(rng, seed, each):
    """Real votes. A method is the real cosine with the photos relabelled, the same way in every query."""
    votes, cosine = _shoes()
    queries, items = rng.choice(len(cosine), 6, replace=False), np.arange(len(cosine))
    rankings = [
        pd.DataFrame(
            {
                "query": queries.astype(str).repeat(len(items)),
                "method": method,
                "item": np.tile(items.astype(str), len(queries)),
                "score": cosine[np.ix_(*2 * [rng.permutation(items)])][queries].ravel(),
            }
        )
        for method in "ab"
    ]
    evidence = Evidence(pd.concat([votes[str(query)] for query in queries]), pd.concat(rankings))
    study, case = Study(evidence, seed, each), "real shoe votes, shuffled rankings"
    truth = _shoe_truth()
    yield _ndcg(score_rankings(truth[truth["query"].isin(queries.astype(str))], evidence.rankings), case)
    for hypothesis in ("H2/H3", "H4"):
        yield from study.tests(FALSE, hypothesis, "b", case)
        yield from study.intervals(hypothesis, "b", case)


def search(rng, seed, each):
    def row(**design):
        return infer(search_study(rng, **design), AnalysisSettings()).preference

    for case, design in {
        "30 queries × 30 workers": {},
        "8 queries × 100 workers": {"queries": 8, "workers": 100},
        "100 queries × 8 workers of strong tastes": {"queries": 100, "workers": 8, "by_worker": 1.0},
    }.items():
        null, real = row(lead=0, **design), row(lead=1, **design)
        yield Result(FALSE, f"H1, {case}", null[["p"]].to_numpy(), null[["p_paper"]].to_numpy())
        yield Result(COVERAGE, f"H1, {case}", real[["share", "low", "high"]].to_numpy()[None])
