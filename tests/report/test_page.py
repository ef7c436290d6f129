"""The page's tables, cards and methods paragraph, as a reader meets them."""

import io
import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import evalkit
from evalkit_analysis.report import cards
from evalkit_analysis.report.latex import escape
from evalkit_analysis.report.tables import Marked, ReportTable
from tests.report.kit import contents
from tests.support.needs import need

COLUMNS = ["query", "left", "right", "winner"]
ODD = "“β-VAE” 50% & $x_1$ #{~^\\ 猫 🦊 Wałęsa"


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Methods numbered 1 to 30. The higher number wins three votes of four."""
    rows = [
        (f"q{query}", str(low), str(high), "right" if query else "left")
        for query in range(4)
        for low, high in combinations(range(1, 31), 2)
    ]
    votes = pd.DataFrame(rows, columns=COLUMNS)
    return evalkit.analyze(votes=votes, task="compare", out=tmp_path_factory.mktemp("many")).report


@pytest.fixture(scope="module")
def criteria(tmp_path_factory):
    """The earlier letter wins, except that `e` wins all of one query, on one criterion."""
    rows = [
        (
            query,
            left,
            right,
            "right" if (query, criterion, right) == ("hat", "sharp", "e") else "left",
            criterion,
        )
        for query in ("freckles, beard", "freckles", "hat")
        for criterion in (ODD, "sharp")
        for left, right in [*combinations("abcde", 2), ("c", "d")]
    ]
    votes = pd.DataFrame(rows, columns=[*COLUMNS, "criterion"])
    return evalkit.analyze(votes=votes, task="compare", out=tmp_path_factory.mktemp("criteria")).report


def table_named(page, name):
    table = page.locator("details", has=page.locator(f"a[download='{name}.csv']"))
    table.evaluate("table => table.open = true")
    return table


def test_the_win_shares_have_names_on_both_edges_and_their_figure_enlarges(many, page):
    page.goto(many.as_uri())
    table = table_named(page, "win_matrix-excerpt")
    assert table.locator("th").all_text_contents()[:4] == ["Method", "vs 30", "vs 29", "vs 28"]
    assert table.locator("tbody tr").nth(1).locator("td").all_text_contents()[:4] == [
        "29",
        "25.0%",
        "–",
        "75.0%",
    ]
    small = page.get_by_alt_text("Figure: win_matrix")
    small.click()
    assert page.locator("#enlarged img").get_attribute("src") == small.get_attribute("src")
    assert page.locator("#enlarged img").bounding_box()["width"] > 1.6 * small.bounding_box()["width"]


def test_no_row_of_the_leaderboard_hides_in_a_box(many, page):
    page.goto(many.as_uri())
    expect(page.locator("#leaderboard tbody tr")).to_have_count(30)
    assert page.locator("#leaderboard .scroll").evaluate("box => box.scrollHeight <= box.clientHeight")


def test_a_cut_table_names_the_file_with_all_its_rows(many, page):
    page.goto(many.as_uri())
    key = table_named(page, "preference-excerpt").locator(".key")
    expect(key).to_contain_text("200 of 435 rows")
    assert len(pd.read_csv(many.parent / key.locator("code").text_content())) == 435


@pytest.mark.parametrize("task", ["compare", "similarity"])
def test_cut_cards_and_every_kind_of_table_say_where_the_rest_is(task, tmp_path, monkeypatch):
    monkeypatch.setattr(cards, "_MOST_CARDS", 2)
    monkeypatch.setattr(ReportTable, "is_cut", property(lambda table: table.total > 0))
    rows = [(f"q{query}", *pair, "left") for query in range(5) for pair in combinations("abcdefg", 2)]
    rankings = pd.DataFrame(
        [
            (f"q{q}", name, item, sign * ord(item))
            for q in range(5)
            for item in "abcdefg"
            for name, sign in (("up", 1), ("down", -1))
        ],
        columns=["query", "method", "item", "score"],
    )
    more = {"rankings": rankings, "settings": {"resamples": 20}} if task == "similarity" else {}
    results = evalkit.analyze(votes=pd.DataFrame(rows, columns=COLUMNS), task=task, out=tmp_path, **more)
    html = results.report.read_text("utf-8")
    assert re.search(r"with the most votes, of 5\.\s.*every query", html)
    named = re.findall(r"has them all, in(?: <code>(.*?)</code>)?", html)
    assert len(named) >= 4 and all((tmp_path / name).is_file() for name in named)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["−0.07 to 0.13", "–"], {"x low": ["-0.07", ""], "x high": ["0.13", ""]}),
        (["3", "2 to 1,200"], {"x low": ["3", "2"], "x high": ["3", "1200"]}),
        (["61.5%", "100.0%"], {"x": ["0.615", "1.000"]}),
        (["< 0.001", "0.020"], {"x": ["0.001", "0.020"], "x note": ["<", ""]}),
        ([Marked("1,234.5 **"), Marked("×")], {"x": ["1234.5", ""], "x note": ["**", "×"]}),
        (
            ["0.5 (−0.1 to 0.9)†", "1 [0, 2]"],
            {"x": ["0.5", "1"], "x low": ["-0.1", "0"], "x high": ["0.9", "2"], "x note": ["†", ""]},
        ),
        (
            ["61.0↑ [55, 67]", "–"],
            {"x": ["61.0", ""], "x low": ["55", ""], "x high": ["67", ""], "x note": ["↑", ""]},
        ),
        (["better", "5"], {"x": ["better", "5"]}),
        (["3d", "1.5x"], {"x": ["3d", "1.5x"]}),
    ],
)
def test_a_csv_has_plain_numbers_in_columns_of_their_own(cells, expected):
    text = ReportTable("t", "", {"Method": ["1,000", "5%"], "x": cells}).csv()
    saved = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert saved.to_dict("list") == {"Method": ["1,000", "5%"], **expected}


def test_votes_with_no_queries_get_the_hint_however_clear_the_winner():
    votes = pd.DataFrame([("a", "b", "left")] * 40, columns=COLUMNS[1:])
    summary = evalkit.analyze(votes=votes).summary
    assert "rank a first" in summary.answer.claim and "--task compare" in summary.next_step


def test_cards_show_the_features_that_the_headline_is_about():
    angles = {"t": 0, "near": 0.1, "mid": 0.5, "far": 1.5}
    features = pd.DataFrame(
        {"item": list(angles), "x": np.cos([*angles.values()]), "y": np.sin([*angles.values()])}
    )
    rows = [("t", "near", "mid", "right"), ("t", "near", "far", "left"), ("t", "mid", "far", "left")]
    rows += [("t", "far", "mid", "left"), ("near", "mid", "far", "left"), ("near", "t", "far", "left")]
    results = evalkit.analyze(votes=pd.DataFrame(rows, columns=COLUMNS), features=features, task="similarity")
    strip = contents(results).cards[1].strips[0]
    assert results.summary.answer.claim.startswith(strip.name)
    assert (strip.items, strip.outcomes[0].words) == (["near", "mid", "far"], "2AFC score: 50.0%")


def test_a_card_sorted_by_a_method_shows_it_and_to_whom_it_lost(criteria, page):
    page.goto(criteria.as_uri())
    page.select_option("#sort", label="Where d does worst on sharp")
    first = page.locator(".card").first
    expect(first.locator("summary")).to_have_text(
        "hat d wins 0 of 5 on sharp, lost to c, a, b and e", use_inner_text=True
    )
    first.click()
    tops = first.locator(".strip").evaluate_all(
        "strips => strips.map(strip => [strip.offsetTop, strip.querySelector('strong').textContent])"
    )
    assert min(tops)[1] == "d"


def test_search_takes_words_in_any_order_and_is_applied_after_back(criteria, many, page):
    page.goto(criteria.as_uri())
    page.fill("#search", "Beard freckles")
    page.select_option("#sort", label="Where e does best on sharp")
    page.goto(many.as_uri())
    page.go_back()
    expect(page.locator(".card:visible .asked")).to_have_text(["freckles, beard"])
    expect(page.locator(".card:visible .sorted")).to_contain_text("e wins 0 of 4 on sharp")


def test_the_methods_paragraph_is_copied_as_text_and_as_latex(criteria, new_page):
    page = new_page(permissions=["clipboard-read"])
    page.goto(criteria.as_uri())
    written = (criteria.parent / "text" / "methods.tex").read_text("utf-8").strip()
    for name, text in ("Copy", page.text_content(".paste")), ("Copy as LaTeX", written):
        page.get_by_role("button", name=name, exact=True).click()
        assert page.evaluate("navigator.clipboard.readText()") == text
    assert r"jointly at 95\%" in written


@pytest.mark.slow
def test_the_methods_paragraph_compiles_whatever_things_are_named(criteria, tmp_path):
    need(shutil.which("pdflatex"), "pdflatex")
    shutil.copy(criteria.parent / "text" / "methods.tex", tmp_path)
    letters = escape(" ".join(map(chr, [*range(0x500), *range(0x2000, 0x2300), 0xFEFF])))
    body = rf"\input{{methods}} {letters} \begin{{table}}\caption{{{escape(ODD)}}}\end{{table}}\listoftables"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8"
    )
    for _ in range(2):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        run = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
        )
        assert run.returncode == 0, run.stdout[-2000:]
