"""A paper's whole user study: from one file, through a browser, to a page of two columns."""

import shutil
import subprocess
from collections import deque
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import evalkit
from evalkit.demo import upscaling
from evalkit.studies.project import load_project
from evalkit_hits.store import studies
from tests.support.needs import need

pytestmark = pytest.mark.slow
STUDIES = """
studies:
  flowers:
    task: compare
    outputs: outputs/{method}/{query}.png
    references: references
    queries: queries.csv
    ours: projected
    questions:
      fidelity: Which is closer to the reference?
      sharpness: {ask: "Which is sharper?", show: []}
      naturalness: {ask: "Which looks more natural?", show: []}
    pairs: 8
    workers: 15
    quality: false
    metrics: metrics.csv
    analysis:
      lower_is_better: [edge_error]
      names: {projected: Ours, nearest: Nearest, bilinear: Bilinear, bicubic: Bicubic, lanczos: Lanczos}
  ablation:
    extends: flowers
    outputs: ablation/one-step
    workers: 5
    analysis: {names: {one-step: "1 step (12%)"}}
"""
PAPER = r"""
\documentclass[twocolumn]{article}
\usepackage[margin=0.7in]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\section{User study}
See Figure~\ref{fig:ablation-wins},
and Tables~\ref{tab:ablation-by-criterion} and~\ref{tab:ablation-by-category}.
\input{text/methods}
\input{figures/wins.tex}
\input{tables/by-criterion}
\input{tables/by-category}
\begin{figure}\includegraphics[width=\linewidth]{figures/metrics}\caption{Metrics.}\end{figure}
\input{tables/metrics}
\end{document}
"""
_SCREEN = """async () => {
  for (const start = Date.now(); !document.querySelector("#choose-left:not([aria-disabled])"); ) {
    if (Date.now() > start + 30_000) throw new Error("No pair was shown.");
    await new Promise(requestAnimationFrame);
  }
  const seen = (id) => document.querySelector(`#${id} img`).dataset.name;
  return [document.getElementById("question").textContent, ...["target", "left", "right"].map(seen)];
}"""


def write_flowers(data, folder):
    photos = []
    for photo in sorted(path for path in (data / "flowers").rglob("*.jpg"))[::2][:60]:
        photos.append(path := folder / f"{len(photos):02d}{photo.parent.name}.png")
        ImageOps.fit(Image.open(photo).convert("RGB"), (128, 128)).save(path)
    upscaling.write_upscaled(
        folder, {path: "first" if at < 30 else "second" for at, path in enumerate(photos)}
    )
    (folder / "experiments.yaml").write_text(STUDIES)


def answer_all(new_page, url, folder, name):
    """Have five simulated people at a time answer by key. Return what should be stored."""
    with load_project(folder).store() as store:
        study = studies.find_study(store, name)
    item_of = {f"{served}.jpg": item for item, served in study.images.items()}
    criterion_of = {question.ask: question.criterion for question in study.task.questions}
    eyes, rng, cast, arrivals = upscaling.perceive(folder), np.random.default_rng(0), [], count()

    def worker(page):
        page.goto(f"{url}/s/{name}?worker=w{next(arrivals)}")
        if not page.locator("#agree").count():
            return
        page.click("#agree")
        page.click("#start")
        for _ in range(int(page.get_attribute("#bar", "max"))):
            yield
            asked, *images = page.evaluate(_SCREEN)
            target, left, right = map(item_of.get, images)
            lead = np.subtract(*eyes[criterion_of[asked]](target, "", [left, right])) + rng.logistic()
            winner = "tie" if abs(lead) < 0.3 else "left" if lead > 0 else "right"
            cast.append((criterion_of[asked], left, right, winner))
            page.keyboard.press({"left": "ArrowLeft", "tie": "ArrowDown", "right": "ArrowRight"}[winner])
        page.click("#finish")
        page.wait_for_selector("#farewell h1")
        yield from worker(page)

    working = deque(worker(new_page(700, 520)) for _ in range(5))
    while working:
        if next(one := working.popleft(), "gone") != "gone":
            working.append(one)
    return cast


def test_the_flowers_go_from_one_file_to_a_paper(data, new_page, tmp_path):
    need(shutil.which("pdflatex"), "LaTeX")
    write_flowers(data, tmp_path)
    with evalkit.serve(file=tmp_path, port=0, background=True) as server:
        evalkit.launch("flowers", file=tmp_path)
        cast = answer_all(new_page, server.url, tmp_path, "flowers")
        first = evalkit.analyze("flowers", file=tmp_path)
        evalkit.launch("ablation", file=tmp_path)
        later = answer_all(new_page, server.url, tmp_path, "ablation")
    assert {item.split("/")[0] for vote in later for item in vote[1:3]} == {"projected", "one-step"}
    found = evalkit.analyze("ablation", file=tmp_path)
    stored = found.evidence.human_votes[["criterion", "left_item", "right_item", "winner"]]
    assert sorted(map(tuple, stored.to_numpy())) == sorted(cast + later)
    pd.testing.assert_frame_equal(found.preference[:12], first.preference)
    rows = found.preference.set_index(["criterion", "baseline"])
    assert rows["verdict"]["fidelity", "bilinear"] == "better" and len(rows) == 15
    assert set(found.metrics["direction"][found.metrics["metric"] == "edge_error"]) == {"lower"}

    assert found.study.display.hits == 20

    folder = found.report.parent
    (folder / "paper.tex").write_text(PAPER)
    for _ in range(2):
        run = subprocess.run(
            ["pdflatex", "-halt-on-error", "paper"], cwd=folder, capture_output=True, text=True, check=True
        )
    assert "Overfull" not in run.stdout and "undefined" not in run.stdout
    for name in "by-criterion", "by-category", "metrics":
        assert r"\begin{table}" in (folder / f"tables/{name}.tex").read_text()
