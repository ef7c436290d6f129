"""The first screen's claims are borne out by the tables, and a head-to-head page speaks of nothing else."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.results import evaluate
from evalkit_analysis.results.common import write_report
from evalkit_analysis.settings import AnalysisSettings
from tests.support.evidence import QUICK, planted
from tests.support.head_to_head import Contest


def tournament(rng):
    methods, queries = int(rng.integers(2, 6)), int(rng.choice([1, 4, 15, 60]))
    parts = [
        Contest(tuple(rng.normal(0, 1, methods)), queries=queries, hits=int(rng.integers(2, 20)))
        .votes(rng)
        .assign(criterion=name)
        for name in "xyz"[: rng.integers(1, 4)]
    ]
    votes = pd.concat(parts) if len(parts) > 1 else parts[0].drop(columns="criterion")
    votes["category"] = votes["query"].str[-1].map(lambda digit: "odd" if int(digit) % 2 else "even")
    return evaluate(Evidence(votes, compares="methods"), AnalysisSettings(baseline=rng.choice([None, "m0"])))


def beaten(preference, claim):
    """Whom the claim's method has a verdict against, by the table alone."""
    rows = preference[preference["criterion"] == claim.criterion] if claim.criterion else preference
    verdict = rows["these_verdict" if claim.these else "verdict"]
    as_method = rows["baseline"][(rows["method"] == claim.method) & (verdict == "better")]
    return {*as_method, *rows["method"][(rows["baseline"] == claim.method) & (verdict == "worse")]}


@pytest.mark.parametrize("seed", range(40))
def test_head_to_head_claims_agree_with_the_tables(seed):
    found = tournament(np.random.default_rng(seed))
    preference, methods = found.preference, set(found.board.leaderboard["method"])
    tables = {
        "preference": preference,
        "leaderboard": found.board.leaderboard,
        "categories": found.categories,
    }
    for claim in found.summary.claims:
        pd.testing.assert_frame_equal(claim.rows, tables[claim.table].loc[claim.rows.index])
        best_rank = claim.rows.get("these_rank_low" if claim.these else "rank_low")
        if claim.finding in ("preferred", "clearest", "unsettled"):
            assert (claim.against[0] in beaten(preference, claim)) == (claim.strength == "verdict")
        elif claim.finding == "beats all":
            assert beaten(preference, claim) == methods - {claim.method}
        elif claim.finding == "ranks first":
            assert set(claim.rows["method"][best_rank == 1]) <= {claim.method} | beaten(preference, claim)
        elif claim.finding == "leads":
            assert claim.against and set(claim.against) <= set(claim.rows["method"][best_rank == 1])
        elif claim.finding == "first on" and claim.strength == "verdict":
            assert all(beaten(preference, first) == methods - {first.method} for first in claim.details)
        elif claim.finding == "last":
            assert best_rank.item() == len(methods)
        elif claim.finding == "differs":
            assert (claim.rows["difference_p_adjusted"] <= 0.01).all()


@pytest.mark.parametrize("methods", [("sharp",), ("sharp", "blunt")])
def test_pooled_claims_quote_their_tables(methods):
    found = evaluate(Evidence(*planted(queries=list("abcdef"), methods=methods)[:2]), QUICK)
    assert found.summary.claims[0].method == "sharp"
    for claim in found.summary.claims:
        pd.testing.assert_frame_equal(
            claim.rows, found.tables[claim.table].loc[claim.rows.index, list(claim.rows)]
        )
        assert claim.strength != "verdict" or (claim.rows["p_adjusted"] <= 0.01).all()


@pytest.mark.parametrize("task", ["compare", "search"])
def test_a_head_to_head_page_has_nothing_of_the_other_analysis(tmp_path, task):
    votes = Contest((1, 0, 0), hits=6).votes(np.random.default_rng(0))
    evidence = Evidence(votes, excluded=votes[:60], compares="methods")
    found = evaluate(replace(evidence, study=StudyFacts("s", task)), AnalysisSettings())
    page = write_report(found, tmp_path).read_text()
    words = re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", page)
    assert not re.findall(r"\b(rings?|ring_rule|H[1-4]|cutoff|svm_c|resamples|NDCG|hypothes\w+)\b", words)
    assert ("Scheirer" in words) == (task == "search") and "<tbody>\n</tbody>" not in page
    assert {"t", "p_paper"} <= set(found.tables["preference"]) and (tmp_path / "tables/rings.csv").exists()
