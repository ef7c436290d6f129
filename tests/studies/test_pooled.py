"""Pooled studies whose queries are words, and whose pools are small enough to share a HIT."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
import yaml

import evalkit
from evalkit.files.captions import read_captions
from evalkit.studies.freezing import draft_of
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_hits.store import studies
from evalkit_hits.store.database import Store
from evalkit_hits.tasks import task_of
from tests.support.workers import running, shown, write_study

SMALL = {"nearest": 4, "random": 0}


def draft(file):
    project = load_project(file)
    return draft_of(project, "s", project.study("s"))


def topics(folder, names, **settings):
    """Write a study of images 0 to 7, all of which each topic ranks, with words and no target."""
    file = write_study(folder, items=8, side=16, queries="topics.csv", **settings)
    for at in range(8):
        (folder / "images" / f"disc{at}.png").rename(folder / "images" / f"{at}.png")
    rows = [f"{name} Q0 {item} {item + 1} {-item} m\n" for name in names for item in range(8)]
    (folder / "rankings.csv").write_text("".join(rows))
    (folder / "topics.csv").write_text("query,text\n" + "".join(f"{name},disc {name}\n" for name in names))
    return file


def test_a_query_with_words_that_names_no_image_is_words_alone(tmp_path):
    (tmp_path / "practice.csv").write_text("text,better,worse\na large disc,7,0\n")
    found = draft(topics(tmp_path, [301, 302], practice="practice.csv"))
    task = task_of(found.design)
    assert found.problems == []
    assert [(query.target, query.text) for query in found.design.queries] == [
        ("", "disc 301"),
        ("", "disc 302"),
    ]
    assert "description" in task.question
    assert "top" not in task.instructions + task.before_words


def test_words_get_checks_that_honest_workers_pass(tmp_path):
    file = topics(tmp_path, [301, 302], workers=2)
    assert evalkit.simulate("s", file=file, careless=0).excluded == 0
    with Store(load_project(file).simulation("s")) as store:
        task = studies.find_study(store, "s").task
    assert task.screens_in("301") > task.pairs_in("301") == 2 * 28


def test_numbered_topics_are_not_taken_for_numbered_images(tmp_path):
    assert "words_only" in draft(topics(tmp_path, [1, 2, 3])).problems[0]
    for query in draft(topics(tmp_path, [1, 2, 3], words_only=True)).design.queries:
        assert (query.target, len(query.pool)) == ("", 8)
    for query in draft(topics(tmp_path, [1, 2, 3], words_only=False)).design.queries:
        assert (query.target, len(query.pool)) == (query.name, 7)


def test_workers_is_how_many_people_answer_each_of_the_queries_that_share_a_hit(tmp_path):
    file = write_study(tmp_path, items=20, targets=20, side=16, pool=SMALL, workers=3)
    (checked,) = evalkit.check(file=file)
    assert (checked.hits, checked.votes) == (2 * 3, 20 * 6 * 3)
    evalkit.simulate("s", file=file, careless=0)
    votes = load_evidence("s", file=file)[0].votes
    assert set(votes.groupby("query")["worker"].nunique()) == {3}
    assert set(votes.groupby("hit").size()) == {60}
    showings = Counter(zip(votes["query"], votes["left"], votes["right"], strict=True))
    assert all({count, showings[query, b, a]} == {1, 2} for (query, a, b), count in showings.items())


def test_adaptive_studies_and_those_of_the_first_version_keep_one_query_a_hit(tmp_path):
    names = [f"disc{at}" for at in range(3)]
    design = draft(write_study(tmp_path, items=8, targets=3, side=16, pool=SMALL)).design
    assert len(task_of(design).blocks) == 1
    assert sorted(task_of(design.model_copy(update={"version": 1})).blocks) == names
    adaptive = draft(write_study(tmp_path, items=8, targets=3, side=16, pool=SMALL, adaptive=True)).design
    assert sorted(task_of(adaptive).blocks) == names


def write_caption_search(folder, flickr):
    """Write three TREC runs that match a caption to 60 photos' other captions, ever more noisily.

    Returns how well each photo fits each caption.
    """
    captions = read_captions(flickr / "Flickr8k.token.txt")
    photos = sorted(path.name for path in (flickr / "images").iterdir())[:60]
    asked = {str(number): captions[photo][0] for number, photo in enumerate(photos[:4], 1)}
    pd.DataFrame(asked.items(), columns=["query", "text"]).to_csv(folder / "topics.csv", index=False)

    def words(*texts):
        return set(re.findall(r"\w+", " ".join(texts).lower()))

    rng = np.random.default_rng(0)
    fit = {
        text: {photo: len(words(text) & words(*captions[photo][1:])) + rng.random() for photo in photos}
        for text in asked.values()
    }
    for method, noise in {"exact": 0, "noisy": 3, "random": 1000}.items():
        rows = [
            f"{query} Q0 {photo} 0 {score + rng.normal(0, noise):.4f} {method}\n"
            for query, text in asked.items()
            for photo, score in fit[text].items()
        ]
        (folder / f"{method}.run").write_text("".join(rows))
    return fit


def test_captions_and_three_trec_runs_are_answered_in_a_browser_and_give_qrels(tmp_path, data, page):
    fit, file = write_caption_search(tmp_path, data / "flickr-dog-man"), tmp_path / "experiments.yaml"
    study = {
        "task": "similarity",
        "images": str(data / "flickr-dog-man" / "images"),
        "rankings": ["exact.run", "noisy.run", "random.run"],
        "queries": "topics.csv",
        "pool": SMALL,
        "workers": 2,
        "quality": False,
        "analysis": {"resamples": 20},
    }
    file.write_text(yaml.safe_dump({"studies": {"s": study}}))
    evalkit.launch("s", file=file)
    with load_project(file).store() as store:
        photo_at = {f"{name}.jpg": item for item, name in studies.find_study(store, "s").images.items()}
    with running(file) as server:
        for worker in "ab":
            page.goto(f"{server.url}/s/s?worker={worker}")
            page.click("#agree")
            page.click("#start")
            for _ in range(4 * 6):
                target, *sides = shown(page)
                assert not target
                (scores,) = (fit[text] for text in fit if text in page.inner_text("body"))
                left, right = (scores[photo_at[name]] for (name,) in sides)
                page.press("body", "ArrowLeft" if left > right else "ArrowRight")
            page.click("#finish")
            page.wait_for_selector("#farewell h1")
            page.context.clear_cookies()
    evalkit.analyze("s", file=file, out=tmp_path / "report")
    (qrels,) = (tmp_path / "report").rglob("ground_truth.qrels")
    trec_eval = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel(qrels.read_text().splitlines()), {"ndcg_cut.1"}
    )
    ndcg = {}
    for run in study["rankings"]:
        theirs = trec_eval.evaluate(pytrec_eval.parse_run((tmp_path / run).read_text().splitlines()))
        ndcg[run] = evalkit.score(tmp_path / "report", tmp_path / run, ks=[1]).ndcg["ndcg"].mean()
        assert ndcg[run] == pytest.approx(np.mean([each["ndcg_cut_1"] for each in theirs.values()]), abs=2e-3)
    assert ndcg["exact.run"] == pytest.approx(1)
    assert ndcg["random.run"] < 1
