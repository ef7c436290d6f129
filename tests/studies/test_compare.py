"""Compare and search studies, from their files to their votes."""

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import evalkit
from evalkit.files.bundle import read_bundle
from evalkit.studies.freezing import draft_of
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_hits.tasks import task_of
from tests.support.planted_site import write_greys
from tests.support.workers import write_study


def write(folder, lists, *, queries=None, **settings):
    """Write a compare study of pictures `a` to `h`. ``lists`` has each query's results, a string a method."""
    (folder / "images").mkdir()
    for at, name in enumerate("abcdefgh"):
        Image.new("RGB", (32, 32), (30 * at, 200, 90)).save(folder / f"images/{name}.png")
    rows = [
        (query, f"m{method}", item, rank)
        for query, results in lists.items()
        for method, items in enumerate(results)
        for rank, item in enumerate(items, 1)
    ]
    pd.DataFrame(rows, columns=["query", "method", "item", "rank"]).to_csv(folder / "r.csv", index=False)
    if queries:
        (folder / "q.csv").write_text(f"query,target,text\n{queries}\n")
        settings["queries"] = "q.csv"
    study = {"task": "compare", "images": "images", "rankings": "r.csv"} | settings
    (folder / "experiments.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    return folder


def task_in(folder):
    project = load_project(folder)
    draft = draft_of(project, "s", project.study("s"))
    assert draft.problems == []
    return task_of(draft.design)


def first_screens(task):
    return [task.screen(each) for each in task.trials("", next(task.deal("", np.random.default_rng(0))))]


@pytest.mark.parametrize(
    ("task", "name", "queries", "shown"),
    [
        ("compare", "h", None, ("h", "")),
        ("compare", "red shoes", None, ("", "red shoes")),
        ("compare", "q", "q,h,the heel", ("h", "the heel")),
        ("compare", "h", "h,,the heel", ("h", "the heel")),
        ("search", "q", "q,h,but red", ("h", "but red")),
    ],
)
def test_a_query_shows_its_target_and_its_words(tmp_path, task, name, queries, shown):
    folder = write(tmp_path, {name: ["ab", "cd"]}, queries=queries, task=task, list_length=2)
    assert {screen[:2] for screen in first_screens(task_in(folder))} == {shown}


@pytest.mark.parametrize(
    ("queries", "said"),
    [
        ("p,g,\nq,h,", "two images beside a target image,"),
        ("p,,red\nq,,blue", "two images beside a prompt,"),
        ("p,g,red\nq,h,", "two images beside a target image and a prompt (in 1 of the 2 queries),"),
    ],
)
def test_check_names_only_what_workers_see(tmp_path, queries, said):
    folder = write(tmp_path, {"p": ["ab", "cd"], "q": ["ab", "cd"]}, queries=queries)
    assert next(task_in(folder).notes()).startswith(f"Workers see {said} and are asked: Which")


def test_ties_and_losses_cost_no_vote_and_survive_an_export(tmp_path):
    lists = {f"q{n}": ["abc", "ad" if n < 20 else ""] for n in range(22)}
    folder = write(tmp_path, lists, workers=10, stop_early=False)
    assert any("compared only on their top 2" in note for note in evalkit.check(file=folder)[0].notes)
    evalkit.simulate("s", file=folder, careless=0)
    bundle = evalkit.export("s", file=folder, out=tmp_path / "bundle", simulated=True)
    for evidence in load_evidence("s", file=folder)[0], read_bundle(bundle)[0]:
        votes, human = evidence.votes, evidence.human_votes
        assert len(human) == 200
        assert set(human["left"] + human["left_item"] + human["right_item"]) == {"m0bd", "m1db"}
        automatic = votes[votes["automatic"]]
        assert set(automatic["worker"].fillna("")) == {""}
        # Ranks 1 and 2 weigh 1 and 0.63, and two queries in 22 are lost for want of any result.
        assert automatic["winner"].value_counts().to_dict() == pytest.approx({"tie": 317, "left": 52}, abs=8)


def test_a_search_hit_has_so_many_pairs_and_no_identical_lists(tmp_path):
    lists = {f"q{n}": ["ab", "ab" if n < 10 else "cd"] for n in range(60)}
    screens = first_screens(task_in(write(tmp_path, lists, task="search", list_length=2, pairs=12)))
    assert [sorted([screen.left, screen.right]) for screen in screens] == [[("a", "b"), ("c", "d")]] * 12


def test_methods_that_never_differ_are_refused(tmp_path):
    (checked,) = evalkit.check(file=write(tmp_path, {"q": ["ab", "ab"]}))
    assert "nothing to ask" in checked.problems[0]


@pytest.mark.parametrize(
    ("methods", "queries", "settings", "size"),
    [
        (2, 20, {}, (15, 300)),
        (2, 20, {"pairs": 10}, (30, 300)),
        (2, 20, {"pairs": 40, "workers": 8}, (8, 320)),
        (3, 20, {}, (18, 900)),
        (2, 120, {}, (30, 1500)),
        (4, 120, {}, (90, 4500)),
    ],
)
def test_the_default_size_grows_with_the_queries_and_the_methods(tmp_path, methods, queries, settings, size):
    lists = {f"q{n}": ["abcd", "efgh", "dcba", "hgfe"][:methods] for n in range(queries)}
    (checked,) = evalkit.check(file=write(tmp_path, lists, **settings))
    assert (checked.hits, checked.votes) == size


def test_a_pooled_study_of_few_queries_points_to_compare(tmp_path):
    for methods in 1, 2:
        (checked,) = evalkit.check(file=write_study(tmp_path, targets=12, methods=methods, side=32))
        assert any("task: compare" in note for note in checked.notes) == (methods == 2)


def test_the_top_results_of_rankings_are_asked_about_as_rankings(tmp_path):
    task = task_in(write(tmp_path, {"h": ["ab", "cd"]}, list_length=1))
    assert task.question == "Which image looks more like the reference?"


def test_two_methods_that_never_differ_are_named_and_get_no_forecast(tmp_path):
    folder = write(tmp_path, {f"q{at}": ["ab", "ab", "cd"] for at in range(30)}, workers=6, quality=False)
    assert any(note.startswith("m0 and m1 give the same") for note in task_in(folder).notes())
    evalkit.simulate("s", file=folder, perceive=lambda _, __, items: 2.0 * np.isin(items, ["a", "b"]))
    results = evalkit.analyze("s", file=folder)
    assert results.tables["preference"]["more_queries"][0] == 0
    assert "m1 and m0 gave the same results, so no vote can separate them." in str(results.summary)


def test_a_simulated_crowd_has_an_order_of_methods_that_the_analysis_finds(tmp_path):
    lists = {
        f"q{at}": {f"m{method}": [2 * method, 2 * method + 1] for method in range(3)} for at in range(100)
    }
    folder = write_greys(tmp_path, lists, workers=20)
    assert evalkit.simulate("s", file=folder).favoured == ("m0", "m1", "m2")
    board = evalkit.analyze("s", file=folder).board.leaderboard
    assert board["method"].tolist() == ["m0", "m1", "m2"] and board["rank_high"][0] == 1


def test_topic_numbers_with_no_words_are_not_shown_as_descriptions(tmp_path):
    with pytest.raises(evalkit.EvalkitError, match="301, 302 name no image"):
        evalkit.launch("s", file=write(tmp_path, {"301": ["a", "b"], "302": ["c", "d"]}))


def test_a_follow_up_with_more_queries_is_not_held_to_the_pilots_short_hits(tmp_path):
    folder = write(tmp_path, {f"q{n}": ["ab", "cd"] for n in range(5)})
    evalkit.simulate("s", file=folder)
    rows = [
        (f"q{n}", f"m{m}", item, rank)
        for n in range(60)
        for m, items in enumerate(["ab", "cd", "ef"])
        for rank, item in enumerate(items, 1)
    ]
    pd.DataFrame(rows, columns=["query", "method", "item", "rank"]).to_csv(folder / "more.csv", index=False)
    (folder / "q.csv").write_text("query,text\n" + "".join(f"q{n},q{n}\n" for n in range(60)))
    with (folder / "experiments.yaml").open("a") as file:
        file.write("  t: {extends: s, images: images, rankings: more.csv, queries: q.csv}\n")
    assert [(each.hits, each.votes) for each in evalkit.check(file=folder)] == [(15, 75), (36, 1800)]
