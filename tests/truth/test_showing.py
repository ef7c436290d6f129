"""The figures and strips show each method as it was scored, whatever it is called."""

import pandas as pd
import pytest

from evalkit.swap.methods import with_baseline
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.results import evaluate
from evalkit_analysis.settings import AnalysisSettings
from tests.report.kit import contents, drawn_figure
from tests.truth.kit import listed, ranked

VOTES = listed(("A", "B", "left", 5), ("B", "C", "left", 5))


def test_a_strip_keeps_unjudged_items_in_their_places_and_leaves_out_the_target():
    rankings = ranked([9, 4, 3, 2], items="qxBy", method="The crowd")
    (card,) = contents(evaluate(Evidence(VOTES, rankings), AnalysisSettings(resamples=20))).cards
    method, crowd = card.strips
    assert (method.items, method.ranks) == (["x", "B", "y"], ["not judged", "2", "not judged"])
    assert (method.name, crowd.name) == ("The crowd (method)", "The crowd")


def test_methods_named_like_the_guides_keep_lines_of_their_own():
    names = ["human ceiling", "random", "random order"]
    rankings = pd.concat(ranked([3, 2, 1], items="ABC", method=name) for name in names)
    results = evaluate(Evidence(VOTES, rankings), AnalysisSettings(resamples=20))
    figure = drawn_figure(results, "ndcg")
    lines = figure.axes[0].lines
    assert [list(line.get_xdata()) for line in lines] == [list(range(1, 31))] * 5
    assert all(set(line.get_ydata()) == {1} for line in lines[:3])
    assert len({text.get_text() for text in figure.legends[0].get_texts()}) == 5


def test_a_swap_method_cannot_take_the_baselines_place():
    with pytest.raises(EvalkitError, match="baseline's name"):
        with_baseline({"cosine": lambda training: None})
