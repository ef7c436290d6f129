"""How often groups, criteria and categories give a false finding, in simulated studies."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measure import Comparison, higher, lower
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.results import evaluate
from evalkit_analysis.settings import AnalysisSettings
from tests.support.labelled_votes import labelled_votes
from tests.support.seeded_prompts import names_a_winner

_SHAPES = ((8, 25), (20, 10), (50, 4))
_CATEGORIES = {
    "4 categories of 25 queries": (lambda rng, n: rng.normal(0.5, 1, n), [25] * 4, {}),
    "5 queries against 95": (lambda rng, n: rng.normal(0.5, 1, n), [5, 95], {}),
    "4 categories of 4 groups of 10": (lambda rng, n: rng.normal(0.5, 1, n), [4] * 4, {"seeds": 10}),
    "5 workers of strong tastes": (
        lambda rng, n: rng.normal(0.5, 1, n),
        [25] * 4,
        {"workers": 5, "taste": 1},
    ),
    "failure on one query in six, 10 against 90": (
        lambda rng, n: np.where(rng.random(n) < 1 / 6, -3, 3),
        [10, 90],
        {"votes": 30},
    ),
    "failure on one query in six, 5 categories of 20": (
        lambda rng, n: np.where(rng.random(n) < 1 / 6, -3, 3),
        [20] * 5,
        {"votes": 30},
    ),
    "near-certain wins, 8 queries against 40": (lambda rng, n: rng.normal(3, 2, n), [8, 40], {"votes": 15}),
    "exponential leads, 3 categories of 12": (
        lambda rng, n: 4 - rng.exponential(2.5, n),
        [12] * 3,
        {"votes": 40},
    ),
    "a small category that varies more": (
        lambda rng, n: rng.normal(0, np.where(np.arange(n) < 8, 3, 0.3)),
        [8, 92],
        {},
    ),
}


def run(*, quick: bool) -> Iterator[Comparison]:
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8), get_context("spawn")) as processes:

        def rate(name, study, studies):
            studies = 2 if quick else studies
            found = processes.map(partial(_seeded, study, name), range(studies), chunksize=10)
            return name, float(np.mean(list(found))), f"n = {studies:,}"

        def at_most(limit, name, study, studies, target=1):
            name, found, note = rate(name, study, studies)
            return replace(lower(name, found, limit, note=note), target=target)

        for name in _CATEGORIES:
            yield at_most(0.02, f"false differences: {name}", partial(_differs, name), 2000)
        name, found, note = rate("power: 73% against 50%, on 50 queries each", _finds_a_difference, 500)
        yield higher(name, found, 0.8, note=note)
        yield at_most(0.015, "false winners: any of 7 criteria", _any_criterion, 2000)
        for prompts, seeds in _SHAPES:
            study = partial(names_a_winner, prompts=prompts, seeds=seeds)
            yield at_most(0.02, f"false winners: {prompts} prompts of {seeds} seeds", study, 500)
            yield at_most(
                0.02, f"the same with no groups, {prompts} of {seeds}", partial(study, told=False), 100, 0
            )
        for leads in ("all or nothing", "heavy-tailed"):
            study = partial(names_a_winner, prompts=8, seeds=25, leads=leads)
            yield at_most(0.02, f"false winners: 8 prompts of 25 seeds, {leads}", study, 500)


def _seeded(study, name, seed):
    with threadpool_limits(1):
        return study(generator(seed, name))


def _analysed(votes):
    return evaluate(Evidence(votes, compares="methods"), AnalysisSettings())


def _any_difference(votes):
    return _analysed(votes).categories["difference_verdict"].isin(["higher", "lower"]).any()


def _differs(name, rng):
    draw, sizes, design = _CATEGORIES[name]
    categories = np.arange(len(sizes)).repeat(sizes)
    return _any_difference(labelled_votes(rng, draw(rng, len(categories)), categories, **design))


def _finds_a_difference(rng):
    categories = np.arange(2).repeat(50)
    return _any_difference(labelled_votes(rng, rng.normal(1.25 * categories, 1), categories))


def _any_criterion(rng):
    """Ask seven questions of equal methods, with half of each group's lead common to all."""
    common = rng.normal(0, 0.7, 30)
    parts = [
        labelled_votes(rng, common + rng.normal(0, 0.7, 30), [""] * 30, seeds=2, votes=4).assign(
            criterion=name
        )
        for name in "abcdefg"
    ]
    return _analysed(pd.concat(parts)).preference["verdict"].isin(["better", "worse"]).any()
