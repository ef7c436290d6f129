import hashlib
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalkit.api.analysis import analyze
from evalkit.api.scoring import score
from evalkit.files.bundle import read_bundle, write_bundle
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.report.latex import escape, latex
from evalkit_analysis.report.tables import ReportTable
from evalkit_analysis.results import evaluate
from evalkit_analysis.results.common import write_report
from tests.support.evidence import MARKER, QUICK, planted, study_evidence
from tests.support.needs import need

MARKUP = "=<script>alert(1)</script> 50% & $x_1$ 猫"
COLUMNS = {
    "agreement": "query method votes consistent share",
    "rings": "query method top votes consistent share chi2 p_paper p p_adjusted verdict",
    "contrasts": "query method baseline top difference p_paper p p_adjusted verdict",
    "retrieval": "query method top share p p_adjusted verdict",
    "preference": "method baseline share t p_paper p p_adjusted verdict",
    "ground_truth": "query item score rank relevance",
    "ndcg": "query method k ndcg",
}


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    evidence = study_evidence(queries=("007", MARKUP), methods=("sharp", "../blunt"))
    items = evidence.pools["item"]
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(len(items), 3)), index=items)
    queries = evidence.queries.assign(text="− cat + dog")
    evidence = type(evidence)(**vars(evidence) | {"features": features, "queries": queries})
    write_report(evaluate(evidence, QUICK), folder / "report")
    write_bundle(evidence, QUICK, folder / "bundle")
    return folder


def test_the_folder_has_every_table_and_each_figure_in_three_formats(written):
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(pd.read_csv(written / "report" / "tables" / f"{name}.csv"))
    figures = "rings-sharp rings-sharp-paper rings-blunt contrasts-sharp-vs-blunt ndcg agreement-matrix"
    for name in [*figures.split(), "human-vs-text", "queries-1"]:
        for suffix, start in (("pdf", b"%PDF"), ("png", b"\x89PNG"), ("svg", b"<?xml")):
            assert (written / "report" / "figures" / f"{name}.{suffix}").read_bytes().startswith(start)


def test_the_bundle_alone_regenerates_every_byte(cli, written, tmp_path):
    assert cli("analyze", "--votes", written / "bundle", "--out", tmp_path).startswith("SIMULATED")
    before, after = contents(written / "report"), contents(tmp_path)
    assert [name for name in {*before, *after} if before.get(name) != after.get(name)] == []
    assert (
        hashlib.sha256((written / "bundle" / "votes.csv").read_bytes()).hexdigest().encode()
        in after["report.html"]
    )


def test_a_bundles_votes_file_keeps_its_pools_and_its_stamp(written):
    results = analyze(votes=written / "bundle" / "votes.csv")
    assert results.study.simulated and not results.evidence.pools["retrieved"].all()


def test_no_byte_holds_a_worker_id(written):
    assert [name for name, content in contents(written).items() if MARKER.encode() in content] == []
    assert read_bundle(written / "bundle")[0].votes["worker"].nunique() == 7


def test_simulated_votes_are_stamped_on_the_page_and_on_all_that_can_leave_it(written):
    for name, content in contents(written / "report").items():
        assert b"SIMULATED" in content.upper() or not name.endswith((".html", ".svg", ".tex")), name


def test_the_page_is_self_contained_and_keeps_text_as_text(written):
    html = (written / "report" / "report.html").read_text(encoding="utf-8")
    assert html.count("<script") == 1 and "&lt;script&gt;" in html and "&lt;b&gt;both" in html
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src="|href="|url\()(.{5})', html))
    assert all(
        fact in html
        for fact in ("Dropped out", "12.34 USD", "56.78 USD", "Faster than 0.4 s", "With excluded")
    )
    assert "\n'=<script>" in (written / "report" / "tables" / "rings.csv").read_text(encoding="utf-8")
    assert escape(r"[a] 50% & $x_1$ \input") == r"{[}a{]} 50\% \& \$x\_1\$ \textbackslash{}input"


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_is_accessible_and_fits_the_screen(written, page, width):
    from axe_playwright_python.sync_playwright import Axe

    page.set_viewport_size({"width": width, "height": 800})
    page.goto((written / "report" / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.querySelectorAll('main img')].every(image => image.naturalWidth > 0)")
    if width > 1000:
        found = Axe().run(page)
        assert found.violations_count == 0, found.generate_snapshot()


def test_the_page_alone_gives_each_figure_and_table_without_scripts(written, new_page):
    page = new_page(java_script_enabled=False)
    page.goto((written / "report" / "report.html").as_uri())
    assert page.locator(".card:visible").count() == 2
    for name in ("figures/scores.pdf", "tables/ndcg-means.tex"):
        link = page.locator(f"a[download='{Path(name).name}']")
        if not link.is_visible():
            page.locator("details", has=link).locator("summary").click()
        with page.expect_download() as download:
            link.click()
        assert download.value.path().read_bytes() == (written / "report" / name).read_bytes()
    assert page.locator("figure").count() == page.locator("figure a[download$='.pdf']").count()
    table = page.locator("details", has=page.locator("a[download='ndcg-means.csv']"))
    with page.expect_download() as download:
        table.get_by_text("CSV").click()
    saved = pd.read_csv(download.value.path(), dtype=str)
    assert saved["NDCG@k"].tolist() == table.locator("td:nth-child(3)").all_text_contents()
    intervals = saved["95% interval low"] + " to " + saved["95% interval high"]
    assert intervals.tolist() == table.locator("td:nth-child(4)").all_text_contents()
    assert set(saved["Simulated"]) == {"True"}


def test_cards_are_searched_and_sorted_and_their_pictures_enlarged(written, page):
    page.goto((written / "report" / "report.html").as_uri())
    ndcg = pd.read_csv(written / "report" / "tables" / "ndcg.csv").query("method == '../blunt' and k == 10")
    for order, row in (("worst", ndcg["ndcg"].idxmin()), ("best", ndcg["ndcg"].idxmax())):
        page.select_option("#sort", label=f"Where ../blunt does {order}")
        assert f"NDCG@10: {ndcg['ndcg'][row]:.3f}" in page.locator(".card").first.text_content()
    page.fill("#search", "007 - Cat")
    assert page.locator(".card:visible .asked strong").all_text_contents() == ["007"]
    page.locator(".card:visible button.picture").first.click()
    assert page.locator("#side-0 img").bounding_box()["width"] >= 160
    assert page.is_visible("#only-thumbnails") and not (written / "report" / "pictures").exists()


@pytest.mark.slow
def test_the_latex_compiles_in_two_columns_however_long(written, tmp_path):
    need(shutil.which("pdflatex"), "pdflatex")
    names = [f"run_{number} & 50% #{{x}}" for number in range(130)]
    tables = [
        latex(
            ReportTable("long", "Long.", {"Method": names, "Wide": names, "Wider": [n * 3 for n in names]}),
            "tab:long",
        )
    ]
    tables += [
        path.read_text("utf-8").replace("猫", "") for path in sorted(written.glob("report/tables/*.tex"))
    ]
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}Text."
    (tmp_path / "paper.tex").write_text("\n".join([start, *tables, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout
    assert "too large" not in run.stdout and "Overfull" not in run.stdout
    assert tables[0].count(r"\begin{table*}") == 4 and r"run\_129" in tables[0]


def test_a_bundle_from_a_later_version_or_no_bundle_is_refused(written, tmp_path):
    with pytest.raises(EvalkitError, match=r"no bundle\.json"):
        read_bundle(tmp_path)
    index = (written / "bundle" / "bundle.json").read_bytes()
    (tmp_path / "bundle.json").write_bytes(index.replace(b'"format": 1', b'"format": 2'))
    with pytest.raises(EvalkitError, match="newer evalkit"):
        read_bundle(tmp_path)


def test_score_gives_the_reports_ndcg_from_its_truth_or_its_qrels(cli, tmp_path):
    votes, rankings, _ = planted(queries=("red shoes", "red%20hats"))
    votes.to_csv(tmp_path / "votes.csv", index=False)
    rankings[rankings["method"] == "blunt"].to_csv(run := tmp_path / "run.csv", index=False)
    results = analyze(votes=tmp_path / "votes.csv", rankings=run, out=tmp_path, settings=QUICK.model_dump())
    expected = results.tables["ndcg"].query("k == 5")["ndcg"].tolist()
    for truth in (tmp_path, tmp_path / "tables" / "ground_truth.qrels"):
        assert score(truth, run, ks=[5]).ndcg["ndcg"].tolist() == pytest.approx(expected, abs=1e-3)
    assert f"{np.mean(expected):.3f}" in cli("score", "--truth", tmp_path, "--rankings", run, "-k", "5")
    own = tmp_path / "tables" / "ground_truth.csv"
    assert "one of the inputs" in cli("score", "--truth", tmp_path, "--rankings", run, "-o", own, fails=True)
    assert hashlib.sha256(run.read_bytes()).hexdigest() in results.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--votes FILE"),
        (["--votes", "absent.csv"], "no such file"),
        (["--votes", "votes.csv", "--resamples", "1"], "resamples cannot be 1"),
        (["--votes", "votes.csv", "--rings", "five"], "whole numbers"),
        (["--votes", "votes.csv", "--column", "worker"], "ROLE=NAME"),
        (["pets", "--rankings", "votes.csv"], "evalkit export pets"),
    ],
)
def test_a_wrong_command_says_how_to_put_it_right(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "votes.csv").write_text("left,right,winner\na,b,left\n")
    assert message in cli("analyze", *arguments, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["votes.csv"]
