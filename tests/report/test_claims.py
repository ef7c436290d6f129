"""The first screen's claims are borne out by the tables, and a head-to-head page speaks of nothing else."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from evalkit_analysis.base.tables import of_criterion
from evalkit_analysis.claims import turned
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.leaderboard import on_these_queries
from evalkit_analysis.results import evaluate
from evalkit_analysis.results.common import write_report
from evalkit_analysis.settings import AnalysisSettings
from tests.support.evidence import QUICK, planted
from tests.support.head_to_head import Contest


def tournament(rng, **settings):
    """Draw votes whose pairs have shares of their own, which need fit no ranking, and settings for them."""
    methods, queries = int(rng.integers(2, 6)), int(rng.choice([1, 4, 15, 60]))
    parts = []
    for criterion in "xyz"[: rng.choice([1, 1, 2, 3])]:
        strength, circles = rng.normal(0, 1, methods), rng.choice([0, 0, 1.5])
        for one, other in combinations(range(methods), 2):
            count = rng.choice([0, 12, 300, 300, 300]) if one else 300
            first = rng.random(count) < expit(strength[one] - strength[other] + circles * rng.normal())
            swapped = rng.random(count) < rng.choice([0, *[0.5] * 19])
            sides = np.where(swapped, [[f"m{other}"], [f"m{one}"]], [[f"m{one}"], [f"m{other}"]])
            automatic = rng.random(count) < rng.choice([0, 0, 0, 0, 0.5])
            winner = np.where((first | automatic) != swapped, "left", "right")
            winner = np.where(automatic & (rng.random() < 0.6), "tie", winner)
            columns = {"left": sides[0], "right": sides[1], "winner": winner, "automatic": automatic}
            parts.append(pd.DataFrame(columns).assign(criterion=criterion))
    votes = pd.concat(parts, ignore_index=True)
    votes["query"], votes["hit"] = (rng.integers(size, size=len(votes)).astype(str) for size in (queries, 20))
    votes["worker"] = votes["hit"] = votes["hit"].mask(votes["automatic"], "")
    votes["category"] = votes["query"].map(lambda query: "odd" if int(query) % 2 else "even")
    votes = votes if votes["criterion"].nunique() > 1 else votes.drop(columns="criterion")
    study = StudyFacts("s", "compare", planned_hits=int(rng.choice([0, 20, 60])))
    evidence = Evidence(votes, study=study, compares="methods")
    return evaluate(evidence, AnalysisSettings(baseline=rng.choice([None, None, "m0"]), **settings))


def opponents(found, claim, verdict):
    """Whom the claim's method has this verdict against, by the table alone."""
    rows = of_criterion(found.preference, claim.criterion)
    verdicts = rows["these_verdict" if claim.these else "verdict"]
    mirrored = {"better": "worse", "worse": "better"}.get(verdict, verdict)
    as_method = rows["baseline"][(rows["method"] == claim.method) & (verdicts == verdict)]
    return {*as_method, *rows["method"][(rows["baseline"] == claim.method) & (verdicts == mirrored)]}


def check_claim(found, claim):
    others = set(found.board.leaderboard["method"]) - {claim.method}
    beaten, lost, undecided = (
        opponents(found, claim, each) for each in ("better", "worse", "not significant")
    )
    against, details = set(claim.against), {each.finding: each for each in claim.details}
    best_rank = claim.rows.get("these_rank_low" if claim.these else "rank_low")
    if claim.finding in ("preferred", "clearest", "unsettled"):
        assert (claim.against[0] in beaten) == (claim.strength == "verdict")
    elif claim.finding == "beats all":
        assert beaten == others == against
    elif claim.finding == "ranks first":
        assert set(claim.rows["method"][best_rank == 1]) <= {claim.method} | beaten
        assert not lost and against == undecided
        assert (
            set(details["untested"].against if "untested" in details else ()) == others - beaten - undecided
        )
    elif claim.finding == "leads":
        assert against <= set(claim.rows["method"][best_rank == 1])
        assert set(details["lost to"].against if "lost to" in details else ()) == lost
        assert against or details.keys() & {"lost to", "behind"}
    elif claim.finding == "first":
        assert beaten == others if claim.strength == "verdict" else not lost
    elif claim.finding == "behind":
        assert (claim.rows["share"] < 0.5).all()
    elif claim.finding == "outscored":
        assert claim.against[0] == claim.row["method"] != claim.method
    elif claim.finding == "by forfeit":
        assert ((claim.rows["share"] > 0.5) != (claim.rows["people_share"] > 0.5)).all()
    elif claim.finding == "last":
        assert best_rank.item() == len(others) + 1
    elif claim.finding == "differs":
        assert (claim.rows["difference_p_adjusted"] <= 0.01).all()


def check_words(found):
    """Read the first screen as a person would, and look each thing that it says up in the tables."""
    summary, pairs = found.summary, found.pairs
    opposed = (pairs["share"] - 0.5) * (pairs["people_share"] - 0.5) < 0
    if (opposed & pairs["verdict"].isin(["better", "worse"])).any():
        assert "is ahead only because" in summary.answer.claim
    for said in map(str, (summary.answer, *summary.also)):
        criterion = re.match(r"On ([xyz]),", said)
        if not criterion and len(found.criteria) > 1:
            continue
        rows = of_criterion(pairs, criterion[1] if criterion else "")
        rows = on_these_queries(rows) if "queries alone" in said else rows
        both_ways = [one for row in rows.to_dict("records") for one in (row, turned(row, "share", 0.5))]
        table = {(row["method"], row["baseline"]): row for row in both_ways}
        wins = Counter(method for (method, _), row in table.items() if row["verdict"] == "better")
        for winner, loser in re.findall(r"(?<!that )[Pp]eople prefer (m\d) to (m\d)", said):
            row = table[winner, loser]
            assert row["verdict"] == "better" and not row["forfeits"]
            assert ("favoured one side" in said) >= (row["on_left"] in (0, 1) and row["votes"] > 20)
        for loser, winner in re.findall(r"(m\d) lost to (m\d)", said):
            assert table[winner, loser]["verdict"] == "better"
        for winner, count in re.findall(r"(m\d) (?:to|beats) each of the other (\d)", said):
            assert wins[winner] == int(count)
        if re.search("no method is shown to be best|is one of|first of", said, re.IGNORECASE):
            assert len(found.contests.methods) - 1 not in wins.values()


@pytest.mark.parametrize("seed", range(50))
def test_head_to_head_claims_agree_with_the_tables(seed):
    found = tournament(np.random.default_rng(seed))
    tables = vars(found.board) | {"preference": found.preference, "categories": found.categories}
    for claim in found.summary.claims:
        pd.testing.assert_frame_equal(claim.rows, tables[claim.table].loc[claim.rows.index])
        check_claim(found, claim)
    check_words(found)
    tested = found.pairs[found.pairs["queries"] > 1]
    assert ((tested["low"] > 0.5) | (tested["high"] < 0.5)).equals(tested["p"] < 0.05)


@pytest.mark.parametrize("seed", range(40))
def test_what_is_said_of_ours_agrees_with_the_tables(seed):
    found = tournament(np.random.default_rng(seed), ours="m1")
    assert set(found.preference["method"]) == {"m1"}
    lines = [
        said
        for said in (found.summary.answer, *found.summary.also)
        if re.search("m1 (is [pn]|loses)", said.claim)
    ]
    assert len(lines) >= len(found.criteria)
    for said in lines[len(found.criteria) > 1 :]:
        criterion = re.match(r"On ([xyz]),", said.claim)
        rows = of_criterion(found.preference, criterion[1] if criterion else "")
        rows = on_these_queries(rows) if "queries alone" in said.claim else rows
        beaten, lost = (set(rows["baseline"][rows["verdict"] == each]) for each in ("better", "worse"))
        wins, losses = (
            "".join(re.findall(f"{verb} to (.*?)(?:;|\\. Its|$)", said.claim))
            for verb in ("preferred", "loses")
        )
        assert set(re.findall(r"m\d", losses)) == lost
        if count := re.match(r"(?:all )?(\d)", wins):
            assert int(count[1]) == len(beaten)
        else:
            assert set(re.findall(r"m\d", wins)) == beaten
        assert (said.strength == "verdict") == bool(beaten | lost)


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
    words += " ".join(path.read_text("utf-8") for path in tmp_path.rglob("*.tex"))
    foreign = r"rings?|ring_rule|H[1-4]|cutoff|svm_c|resamples|NDCG|hypothes\w+|MTurk|[Pp]aper's"
    assert not re.findall(rf"\b({foreign})\b", words)
    assert ("Scheirer" in words) == (task == "search") and "<tbody>\n</tbody>" not in page
    assert {"t", "p_paper"} <= set(found.tables["preference"]) and (tmp_path / "tables/rings.csv").exists()
