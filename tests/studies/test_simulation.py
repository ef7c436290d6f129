"""The quick way through a fixed design gives what the store's own way does."""

import pytest

import evalkit
from evalkit.simulation import fixed_design
from evalkit.studies.loading import load_evidence
from tests.support.site import write_study


@pytest.mark.parametrize("quality", [{}, {"min_seconds": 1.75}, {"max_one_side": 0.6}])
def test_both_ways_exclude_alike_and_give_the_same_pairs_with_like_answers(tmp_path, monkeypatch, quality):
    file = write_study(tmp_path, items=14, side=32, targets=2, workers=40, pairs=50, quality=quality)

    def simulated():
        done = evalkit.simulate("s", file=file, careless=0.3)
        votes = load_evidence("s", file=file)[0].votes
        assert not votes.drop_duplicates("hit").duplicated(["worker", "query"]).any()
        winners = votes["left"].where(votes["winner"] == "left", votes["right"])
        shown = votes.value_counts(["query", "left", "right"]).sort_index()
        return done, shown, winners.value_counts(normalize=True).sort_index()

    quick, quick_shown, quick_wins = simulated()
    monkeypatch.setattr(fixed_design, "applies", lambda study: False)
    plain, plain_shown, plain_wins = simulated()
    assert (quick.hits, quick.votes) == (plain.hits, plain.votes) == (80, 4000)
    assert quick_shown.equals(plain_shown)
    assert quick.excluded == pytest.approx(plain.excluded, rel=0.5)
    assert (quick_wins - plain_wins).abs().max() < 0.015
