from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from evalkit_analysis.diagnostics.audit import audit
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.report.audit_sentences import side_bias, worker_agreement
from tests.support.evidence import planted


def evidence(*rows, **options):
    votes = pd.DataFrame([row.split() for row in rows], columns=["left", "right", "winner", "worker"])
    return Evidence(votes.assign(query="q"), **options)


def test_balance_by_hand():
    found = audit(evidence("a b left 1", "a b left 2", "a b tie 3", "b a left 4", "c a right 1"))
    assert found.balance.iloc[0].tolist() == ["q", 5, 3, 2, 3, 1, 4, 2]
    assert found.side_bias[["votes", "left_share", "both_ways"]].iloc[0].tolist() == [4, 0.75, 0.8]


@pytest.mark.parametrize("seed", range(3))
def test_agreement_matches_counting_every_couple_of_votes(seed):
    votes = planted(queries=["q"], items=5, workers=4, pairs=20, seed=seed)[0]
    votes.loc[::7, "winner"] = "tie"
    answers = [
        (frozenset((a, b)), worker, {"left": a, "right": b, "tie": None}[won])
        for a, b, won, worker in votes[["left", "right", "winner", "worker"]].to_numpy()
    ]
    same = [x[2] == y[2] for x, y in combinations(answers, 2) if x[0] == y[0] and x[1] != y[1]]
    found = audit(Evidence(votes)).worker_agreement.iloc[0]
    assert (found["vote_pairs"], found["agreement"]) == (len(same), pytest.approx(np.mean(same)))


def test_side_bias_allows_for_workers_as_statsmodels_does():
    rng = np.random.default_rng(0)
    worker = np.repeat(np.arange(30), rng.integers(20, 80, 30))
    left = rng.random(len(worker)) < rng.beta(4, 2, 30)[worker]
    found = audit(
        evidence(*(f"a b {'left' if won else 'right'} {w}" for won, w in zip(left, worker, strict=True)))
    )
    fit = sm.OLS(left * 1.0, np.ones(len(left))).fit(
        cov_type="cluster", cov_kwds={"groups": worker}, use_t=True
    )
    assert found.side_bias[["low", "high"]].iloc[0].tolist() == pytest.approx(fit.conf_int()[0])
    assert "the sides were seldom swapped" in side_bias(found)


def test_what_cannot_be_audited_is_said():
    found = audit(evidence("a b left 1", "b c left 1", "a b left 1", sides_known=False))
    assert found.side_bias.empty and found.worker_agreement.empty and "side_gap" not in found.balance
    assert "unknown" in side_bias(found) and "cannot be measured" in worker_agreement(found)
