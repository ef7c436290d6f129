"""A pooled study that is analysed before, at and after its planned size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from evalkit_analysis.base.progress import silent
from evalkit_analysis.pooled.inference.monte_carlo import BLOCK, MonteCarloP, draw_until_decided
from evalkit_analysis.pooled.inference.shares import WORKERS_NOTE
from evalkit_analysis.results import establish, infer
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.corrections import benjamini_hochberg
from evalkit_analysis.statistics.looks import pooled_alpha_spent
from tests.inference.kit import rankings_of, run, votes_of
from tests.support.simulated_studies import noisy, pair_study


@pytest.mark.parametrize("plan", [5, 15, 100])
def test_a_random_walk_looked_at_after_every_hit_seldom_crosses(plan):
    hits = np.arange(1, 3 * plan + 1)
    z = np.random.default_rng(0).normal(size=(20_000, len(hits))).cumsum(axis=1) / np.sqrt(hits)
    crossed = abs(z) > stats.norm.isf(0.005 * np.vectorize(pooled_alpha_spent)(hits / plan))
    assert 0.008 < crossed.any(axis=1).mean() < 0.016


def test_p_is_raised_only_off_the_plan_and_intervals_stay_in_bounds():
    study = pair_study(np.random.default_rng(0), noisy(a=0.3, b=1.5), workers=10, retrieved=16, random=4)
    votes = study.votes.assign(hit=study.votes["worker"] + "/" + study.votes["query"])
    unplanned, at_plan, halfway, barely_begun = (
        replace(study, votes=votes, study=replace(study.study, planned_hits=hits))
        for hits in (0, 60, 120, 6000)
    )
    settings = AnalysisSettings(rings=(20,), resamples=20)
    one_look = infer(unplanned, settings)
    assert infer(at_plan, settings).rings.equals(one_look.rings)
    assert infer(at_plan, settings).overall.equals(one_look.overall)
    guarded = np.minimum(one_look.overall["p"] / 0.025, 1)
    assert infer(halfway, settings).overall["p"].tolist() == pytest.approx(guarded.tolist())
    assert "**" in set(one_look.overall["stars"])
    assert set(infer(barely_begun, settings).overall["stars"]) == {""}
    ndcg = establish(barely_begun, settings).comparisons
    assert (ndcg["low"].between(-1, 0) & ndcg["high"].between(0, 1)).all()


@pytest.mark.parametrize(
    ("size", "tests", "passes", "most_blocks"),
    [(1, 20, True, 1), (0.5, 20, True, 16), (0.26, 20, True, 32), (0.26, 1, True, 32), (0.1, 20, False, 1)],
)
def test_the_draws_reach_a_looks_level_at_a_bounded_cost_or_do_not_try(size, tests, passes, most_blocks):
    def never_as_extreme(block, rings):
        return np.zeros((1, BLOCK))

    family = [MonteCarloP(np.ones(1), never_as_extreme, {}) for _ in range(tests)]
    level = 0.01 * pooled_alpha_spent(size)
    draw_until_decided(family, np.ones((tests, 1), bool), label="", progress=silent, level=level)
    assert {test.value[0] <= level for test in family} == {passes}
    assert max(test.draws[0] for test in family) <= most_blocks * BLOCK


def drawn_out(true_p, level):
    """Return the adjusted p-values and the draws of tests with these true p-values, as (tests, rings)."""

    def under_null(at):
        return lambda block, due: (
            np.random.default_rng([at, block]).random((due.sum(), BLOCK)) < true_p[at, due, None]
        )

    tests = [MonteCarloP(np.ones(len(rings)), under_null(at), {}) for at, rings in enumerate(true_p)]
    draw_until_decided(tests, np.ones(true_p.shape, bool), label="", progress=silent, level=level)
    adjusted = benjamini_hochberg(np.concatenate([test.value for test in tests])).reshape(true_p.shape)
    return adjusted, np.array([test.draws for test in tests])


def test_borderline_rings_stop_early_off_the_plan_and_only_there():
    true_p = np.full((24, 40), 0.5)
    true_p[:, 0] = 0.01 / 40
    for level, stopped in (0.009, True), (0.01, False):
        assert (np.median(drawn_out(true_p, level)[1][:, 0]) <= 32 * BLOCK) == stopped


@pytest.mark.parametrize(
    ("shape", "clear", "level"),
    [
        ((24, 8), 1, 0.00025),
        ((24, 8), 24, 0.00007),
        ((9, 40), 1, 0.01),
        ((9, 40), 1, 0.009),
        ((1, 330), 1, 0.005),
    ],
)
def test_a_result_that_no_draw_matches_gets_its_verdict_among_near_misses(shape, clear, level):
    true_p = np.full(shape, 0.5)
    true_p[clear:, 1], true_p[:clear, 0] = level / 25, 0
    assert (drawn_out(true_p, level)[0][:clear, 0] <= level).all()


def test_a_querys_verdict_needs_more_than_the_taste_of_a_few_workers():
    """Six workers follow the ranking in these shares of their votes."""
    follows, items = [0.5, 0.55, 0.65, 0.75, 0.85, 0.9], [f"i{at:02}" for at in range(30)]
    pairs, rng = np.transpose(np.triu_indices(len(items), 1)), np.random.default_rng(0)
    votes = votes_of(
        [
            (items[first], items[second], "left" if place < share * len(pairs) else "right", f"w{worker}")
            for worker, share in enumerate(follows)
            for place, (first, second) in enumerate(rng.permutation(pairs))
        ]
    )
    (row,) = run(votes, rankings_of(m=items), rings=(30,)).rings.itertuples()
    assert row.low > 0.5
    assert row.p == pytest.approx(stats.ttest_1samp(follows, 0.5).pvalue, abs=0.01)
    assert (row.verdict, row.note) == ("not significant", WORKERS_NOTE)
    one_vote_each = votes.assign(worker=votes.index.astype(str))
    assert run(one_vote_each, rankings_of(m=items), rings=(30,)).rings["verdict"].tolist() == ["consistent"]


def test_one_worker_gives_a_verdict_only_where_the_plan_was_for_one():
    study = pair_study(
        np.random.default_rng(0), noisy(a=0.2, b=3), queries=12, workers=1, retrieved=16, random=4
    )
    votes, settings = (
        study.votes.assign(hit=study.votes["query"]),
        AnalysisSettings(rings=(20,), resamples=20),
    )
    for workers_planned, decided in (1, True), (3, False), (1000, False):
        facts = replace(study.study, planned_hits=12 * workers_planned)
        look = replace(study, votes=votes, study=facts)
        for table in infer(look, settings).overall, establish(look, settings).comparisons:
            assert (table["p_adjusted"] <= 0.01).any() == decided
            assert np.isfinite(table[["low", "high", "p"]]).all(axis=None)
