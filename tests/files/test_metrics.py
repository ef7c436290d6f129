"""The table of metrics, on its way from a file, a study or a bundle."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import evalkit
from evalkit.files.metrics import read_metrics
from tests.files.test_ids import QUICK, crowd, pictures
from tests.report.kit import contents

VOTES = pd.DataFrame(
    [(query, *pair, "left") for query in ("cat", "dog", "elk") for pair in (("new", "old"), ("old", "bad"))],
    columns=["query", "left", "right", "winner"],
)
PLAIN = "query,method,psnr\n" + "".join(
    f"{query},new,31.5\n{query},old,30.25\n{query},bad,29\n" for query in ("cat", "dog", "elk")
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def analysed(folder, text, **options):
    (folder / "m.csv").write_text(text, "utf-8")
    return evalkit.analyze(votes=VOTES, metrics="m.csv", **options)


@pytest.mark.parametrize(
    ("text", "votes", "note"),
    [
        (PLAIN.replace(",", ";").replace(".", ","), 6, ""),
        (PLAIN.replace("query,method", "Query,METHOD"), 6, ""),
        (PLAIN.replace(",new", ".png,new").replace(",old", ".jpg,old"), 6, ""),
        (PLAIN.replace("31.5", "Inf", 1).replace("31.5", "∞", 1).replace("29", "-inf"), 6, ""),
        (PLAIN + "cat,new,31.5\n", 6, ""),
        (PLAIN.replace("31.5", "", 1), 5, "no value of psnr for new on cat"),
        (PLAIN.replace("bad", "other"), 3, "no value of psnr for bad on cat"),
        (PLAIN + "mean,new,3\n", 6, "not in the votes: mean"),
        (PLAIN + "cat,new+,3\n", 6, "not in the votes: new+"),
        (PLAIN.replace("\n", ",file\n"), 6, "not read: file"),
        ("".join(f"{at or ''},{line}\n" for at, line in enumerate(PLAIN.split())), 6, "not read: 1"),
    ],
)
def test_a_table_is_read_as_it_was_meant(folder, text, votes, note):
    found = analysed(folder, text)
    assert found.metrics[["metric", "votes", "score"]].to_numpy().tolist() == [["psnr", votes, 1]]
    notes = " ".join(each for each in found.notes if each.startswith("Metrics"))
    assert note in notes and bool(note) == bool(notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "cat,new,7\n", "row 11, column 'method': 'new' has other values"),
        (PLAIN.replace("29", "failed", 1), "row 4, column 'psnr': 'failed' is not a number"),
        (PLAIN.replace("new", "New"), "'New' for 'new'"),
        (PLAIN.replace("new", "New", 1), "'New' for 'new'"),
        (PLAIN.replace("cat", "Cat"), "'Cat' for 'cat'"),
        (PLAIN.replace("cat", "x").replace("dog", "y").replace("elk", "z"), "Use the same names"),
        (PLAIN.replace("method", "model"), "no column 'method'"),
        (PLAIN.replace("method", "item"), "Use the same names"),
        ("query,method,psnr\ncat,new,30 dB\n", "no unit"),
        ("query,method,psnr,PSNR\ncat,new,1,2\n", "several columns are named 'PSNR'"),
        ("query,method" + "".join(f",m{at}" for at in range(31)) + "\ncat,new" + 31 * ",1", "1 to 30"),
    ],
)
def test_an_unclear_table_is_refused(folder, text, message):
    with pytest.raises(evalkit.EvalkitError, match=message):
        analysed(folder, text)


def test_a_gap_in_the_best_methods_values_does_not_lift_the_second_past_it():
    levels, hardness = {"new": 30.1, "old": 30, "bad": 20}, {"cat": 0, "dog": 5, "elk": -3}
    rows = [(query, method, levels[method] + hardness[query]) for query in hardness for method in levels]
    metrics = pd.DataFrame(rows[1:], columns=["query", "method", "psnr"])
    found = evalkit.analyze(votes=VOTES, metrics=metrics).metrics
    assert found[["spearman_methods", "kendall_methods"]].to_numpy().tolist() == [[1, 1]]


def test_names_for_display_change_no_score(folder):
    found = analysed(folder, PLAIN + "cat,Ours,1\n", settings={"ours": "new", "names": {"new": "Ours"}})
    assert "choices that psnr predicts is 100.0%" in str(found)
    assert [figure for figure in contents(found).figures if figure.name == "metrics"]


def test_directions_need_metrics_and_metrics_need_methods(folder):
    with pytest.raises(evalkit.EvalkitError, match=r"no metric is named 'lpips'\. Choose from psnr"):
        analysed(folder, PLAIN, settings={"lower_is_better": ["lpips"]})
    with pytest.raises(evalkit.EvalkitError, match="Give a table of metrics"):
        evalkit.analyze(votes=VOTES, settings={"lower_is_better": ["lpips"]})
    with pytest.raises(evalkit.EvalkitError, match="between items"):
        analysed(folder, PLAIN, task="similarity")


def write_studies(folder, settings=""):
    (folder / "experiments.yaml").write_text(
        "studies:\n"
        f"  s: {{task: compare, outputs: [new, old], group_by_name: false, workers: 15, {settings}}}\n"
        "  later: {extends: s, outputs: [new, old, bad], group_by_name: false, workers: 15}\n"
        "  theirs: {extends: exports/s-simulated, outputs: [new, old, bad], group_by_name: false}\n"
    )


@pytest.fixture
def study(folder, cli):
    rng = np.random.default_rng(0)
    for method in ("new", "old", "bad"):
        (folder / method).mkdir()
        for query in ("cat", "dog", "elk"):
            Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(f"{method}/{query}.png")
    write_studies(folder)
    cli("launch", "s")
    cli("simulate", "s")
    (folder / "m.csv").write_text(PLAIN.replace("29", "").replace("31.5", "inf", 1))


@pytest.mark.usefixtures("study")
@pytest.mark.slow
def test_metrics_join_a_launched_study_and_travel_with_it(folder, cli):
    write_studies(folder, "metrics: m.csv, analysis: {lower_is_better: [lpips]}")
    assert "no metric is named 'lpips'" in cli("check", "s", fails=True)
    write_studies(folder, "metrics: m.csv, analysis: {lower_is_better: psnr}")
    assert "not in the study: bad" in cli("check", "s")
    printed = cli("analyze", "s")
    assert "choices that psnr predicts" in printed and "changed since launch" not in printed
    cli("export", "s")
    pd.testing.assert_frame_equal(
        read_metrics("exports/s-simulated/metrics.csv")[0], read_metrics("m.csv")[0].dropna(ignore_index=True)
    )
    cli("analyze", "--bundle", "exports/s-simulated")
    page = (folder / "report/report.html").read_text("utf-8")
    assert page == (folder / "reports/s-simulated/report.html").read_text("utf-8") and "psnr ↓" in page

    (folder / "other.csv").write_text(PLAIN.replace("psnr", "ssim").replace("bad", "odd"))
    printed = cli("analyze", "--bundle", "exports/s-simulated", "--metrics=other.csv", "--lower-is-better=")
    assert "choices that ssim predicts" in printed and "votes: odd" in printed and "votes: bad" not in printed
    for follow_up in ("later", "theirs"):
        cli("check", follow_up)
        cli("simulate", follow_up)
        assert evalkit.analyze(follow_up).metrics["direction"].tolist() == ["lower"]


@pytest.mark.usefixtures("study")
def test_check_finds_a_bad_table_before_launch(folder, cli):
    (folder / "experiments.yaml").write_text(
        "studies: {t: {task: compare, outputs: [new, old], metrics: m.csv}}"
    )
    (folder / "m.csv").write_text(PLAIN.replace("30.25", "failed", 1))
    assert "row 3, column 'psnr'" in cli("check", fails=True)


@pytest.mark.usefixtures("study")
def test_rankings_beside_a_compare_bundle_point_to_metrics_which_can_score_its_items():
    bundle, by_method = evalkit.export("s"), read_metrics("m.csv")[0].dropna().replace(np.inf, 40)
    by_item = by_method.assign(item=by_method["method"] + "/" + by_method["query"]).drop(columns="method")
    with pytest.raises(evalkit.EvalkitError, match="--metrics"):
        evalkit.analyze(
            bundle=bundle, rankings=by_item.assign(method="psnr").rename(columns={"psnr": "score"})
        )
    assert "were not scored" in evalkit.analyze(bundle=bundle, rankings=bundle / "rankings.csv").notes[-1]
    one, other = (evalkit.analyze(bundle=bundle, metrics=table).metrics for table in (by_item, by_method))
    pd.testing.assert_frame_equal(one, other)


def test_rankings_beside_a_pooled_bundle_are_scored_as_beside_its_votes(folder, cli):
    rankings = crowd()[1]
    rankings.to_csv("r.csv", index=False)
    pictures(folder / "i", {*rankings["item"], *rankings["query"]})
    entry = "studies: {s: {task: similarity, images: i, rankings: r.csv, workers: 3, %s}}"
    (folder / "experiments.yaml").write_text(entry % "metrics: r.csv")
    assert "metrics: this would be ignored" in cli("check", fails=True)
    (folder / "experiments.yaml").write_text(entry % "")
    cli("simulate", "s")
    bundle = evalkit.export("s")
    assert "forced_choice" not in evalkit.analyze(bundle=bundle, settings=QUICK).tables
    given = {"rankings": rankings, "settings": QUICK, "task": "similarity"}
    loose = evalkit.analyze(votes=pd.read_csv(bundle / "votes.csv", dtype=str), **given)
    pd.testing.assert_frame_equal(evalkit.analyze(bundle=bundle, **given).forced_choice, loose.forced_choice)
    assert len(loose.forced_choice) == 2
