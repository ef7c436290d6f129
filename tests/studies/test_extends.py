"""A follow-up asks only what is missing, and is analysed together with the rounds before it."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import evalkit
from evalkit.files.bundle import read_bundle
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.results import evaluate
from evalkit_hits.design import Answer
from evalkit_hits.progress import working
from evalkit_hits.records import Visitor
from evalkit_hits.recruiters.names import new_id
from evalkit_hits.store import batches
from evalkit_hits.store.rounds import stored_bundle
from evalkit_hits.store.votes import VoteWriter

ITEMS = [f"i{number}" for number in range(40)]
QUERIES = ["q0", "q1", "q2"]
TRUE = {
    query: dict(zip(ITEMS, np.random.default_rng(at).permutation(40).tolist(), strict=True))
    for at, query in enumerate([*QUERIES, "q3"])
}
NOISE = {"a": 15, "b": 15, "c": 0, "d": 30}
FIRST = {
    "task": "similarity",
    "images": "images",
    "rankings": ["a.csv", "b.csv"],
    "pool": {"nearest": 10, "random": 2},
    "pairs": 30,
    "workers": 3,
    "quality": False,
    "analysis": {"resamples": 20, "rings": [5, 10], "cutoff": 10},
}
NEXT = {"extends": "first", "rankings": "c.csv", "depth": 5}


def top(method, query, k):
    noise = np.random.default_rng([ord(method), int(query[1])]).normal(0, NOISE[method], 40)
    return sorted(ITEMS, key=lambda item: -TRUE[query][item] - noise[int(item[1:])])[:k]


@dataclass
class Lab:
    folder: Path

    @property
    def file(self):
        return self.folder / "experiments.yaml"

    def write(self, **studies):
        self.file.write_text(yaml.safe_dump({"studies": studies}))

    def rank(self, method, queries=QUERIES, like=None):
        rows = [(q, method, item, -at) for q in queries for at, item in enumerate(top(like or method, q, 40))]
        table = pd.DataFrame(rows, columns=["query", "method", "item", "score"])
        table.to_csv(self.folder / f"{method}.csv", index=False)

    def run(self, name, workers=("ann", "bob", "cy")):
        """Launch a study, and have workers who know the truth do all that they are offered."""
        evalkit.launch(name, file=self.file)
        project = load_project(self.file)
        with project.store() as store, VoteWriter(store) as writer:
            study = project.launched(store, name)
            batch = batches.list_batches(store, study.id)[-1]
            for worker in workers:
                while hit := working.take(store, study, batch, Visitor(worker), consent="", another=True):
                    done = 0
                    while done < hit.screens:
                        hit = working.extend(store, study, hit.id, have=done) if done else hit
                        said = [self._choice(study.task, trial) for trial in hit.trials]
                        writer.save(hit, [Answer(at, said[at], 2) for at in range(done, len(said))])
                        done = len(said)
                    working.finish(store, study, hit.id)

    @staticmethod
    def _choice(task, trial):
        screen, true = task.screen(trial), TRUE[trial.query]
        return "left" if true[screen.left[0]] > true[screen.right[0]] else "right"

    def results(self, name):
        return evaluate(*load_evidence(name, file=self.file))

    def problems(self, name):
        return " ".join(evalkit.check(name, file=self.file)[0].problems)


def new_lab(folder):
    (folder / "images").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for name in [*ITEMS, *TRUE]:
        picture = Image.fromarray(rng.integers(0, 256, (3, 3, 3), np.uint8))
        picture.resize((48, 48)).save(folder / "images" / f"{name}.png")
    lab = Lab(folder)
    for method in NOISE:
        lab.rank(method)
    return lab


@pytest.fixture(scope="module")
def first_round(tmp_path_factory):
    lab = new_lab(tmp_path_factory.mktemp("first"))
    lab.write(first=FIRST, next=NEXT)
    lab.run("first")
    evalkit.export("first", file=lab.file)
    return lab


@pytest.fixture
def lab(first_round, tmp_path):
    return Lab(Path(shutil.copytree(first_round.folder, tmp_path / "lab")))


@pytest.fixture
def stranger(lab):
    """Someone who has the bundle and the photos, and no database."""
    shutil.rmtree(lab.folder / ".evalkit")
    lab.write(next=NEXT | {"extends": "exports/first", "images": "images", "quality": False})
    return lab


def pairs_of(table, *columns):
    return set(table[list(columns)].itertuples(index=False, name=None))


def test_only_unjudged_items_are_asked_and_the_joined_truth_scores_every_method(lab):
    before = lab.results("first")
    judged = pairs_of(before.evidence.pools, "query", "item")
    missing = {(q, item) for q in QUERIES for method in "abc" for item in top(method, q, 5)} - judged
    (checked,) = evalkit.check("next", file=lab.file)
    assert f"by {len(missing)} unjudged items" in checked.notes[0]
    assert all(
        any(note.startswith(f"Unjudged for {q}") and i in note for note in checked.notes) for q, i in missing
    )

    lab.run("next")
    after = lab.results("next")
    new = after.evidence.votes.query("round == 2")
    assert len(new) == checked.votes < before.votes / 3
    assert all(
        ((q, i) in missing) != ((q, j) in missing) for q, i, j in pairs_of(new, "query", "left", "right")
    )
    assert not new.duplicated(["worker", "query", "left", "right"]).any()
    assert pairs_of(after.truth.ground_truth.query("round == 2"), "query", "item") == missing
    assert (after.votes, after.workers) == (before.votes + len(new), 3)
    curves = after.truth.curves.query("k == 5").set_index("method")
    assert (curves["judged"] == 1).all()
    assert curves["ndcg"].idxmax() == "c"
    assert (after.truth.comparisons.query("k == 5")["note"] == "").all()

    shares = ["query", "method", "top", "votes", "share", "p"]
    old_rings = after.inference.rings.query("method != 'c'")[shares].reset_index(drop=True)
    pd.testing.assert_frame_equal(old_rings, before.inference.rings[shares], atol=0.02)
    for name, table in lab.results("first").tables.items():
        pd.testing.assert_frame_equal(table, before.tables[name])


def test_a_bundle_is_enough_and_rounds_follow_one_another(stranger):
    stranger.run("next")
    shutil.rmtree(stranger.folder / "exports")
    second = NEXT | {"extends": "exports/first", "images": "images", "quality": False}
    third = {"extends": "next", "rankings": "d.csv", "depth": 5, "analysis": FIRST["analysis"]}
    stranger.write(next=second, third=third)
    stranger.run("third", workers=("ann", "dee", "eve"))
    found = stranger.results("third")
    assert [each.methods for each in found.study.rounds] == [("a", "b"), ("c",), ("d",)]
    assert found.workers == 3 + 3 + 2  # the bundle's three cannot be recognised, and ann came twice

    bundle = evalkit.export("third", file=stranger.file)
    pd.testing.assert_frame_equal(evaluate(*read_bundle(bundle)).truth.ndcg, found.truth.ndcg)
    found.truth.ground_truth.to_csv(table := stranger.folder / "truth.csv", index=False)
    for truth in (bundle, table):
        scores = evalkit.score(truth, [stranger.folder / f"{method}.csv" for method in NOISE], ks=[5])
        widths = [each.query("k == 5")[["low", "high"]] for each in (scores.curves, found.truth.curves)]
        np.testing.assert_allclose(*widths, atol=1e-6)


@pytest.mark.parametrize("extends", ["first", "exports/first"])
def test_a_forgotten_worker_is_gone_from_the_follow_up(lab, extends):
    lab.write(first=FIRST, next=NEXT | {"extends": extends, "images": "images", "quality": False})
    lab.run("next", workers=("bob", "dee", "eve"))
    assert len(set(load_evidence("next", file=lab.file)[0].votes["worker"])) == 5
    evalkit.forget("ann", file=lab.file)
    votes = load_evidence("next", file=lab.file)[0].votes
    assert ((votes["round"] == 1).sum(), votes["worker"].nunique()) == (2 * 3 * 30, 4)


def test_a_bundle_that_is_exported_again_replaces_the_frozen_one(stranger):
    stranger.run("next")
    path = stranger.folder / "exports/first/votes.csv"
    pd.read_csv(path).query("worker != 'w1'").to_csv(path, index=False)
    assert (load_evidence("next", file=stranger.file)[0].votes["round"] == 1).sum() == 180
    path.unlink()
    assert (load_evidence("next", file=stranger.file)[0].votes["round"] == 1).sum() == 180


def stored_copy(lab):
    with load_project(lab.file).store() as store:
        return stored_bundle(store, "next")


def first_round_of(lab):
    return load_evidence("next", file=lab.file)[0].votes.query("round == 1")


def without_fingerprint(bundle):
    index = json.loads((bundle / "bundle.json").read_text())
    del index["study"]["fingerprint"]
    (bundle / "bundle.json").write_text(json.dumps(index))


@pytest.mark.parametrize("first_version", [False, True])
def test_the_same_study_is_taken_up_with_fewer_votes_more_votes_or_new_labels(
    first_round, stranger, tmp_path, first_version
):
    owner, bundle = (
        Lab(shutil.copytree(first_round.folder, tmp_path / "owner")),
        stranger.folder / "exports/first",
    )
    if first_version:
        without_fingerprint(bundle)
    stranger.run("next")
    evalkit.forget("ann", file=owner.file)
    shutil.rmtree(bundle)
    evalkit.export("first", file=owner.file, out=bundle)
    assert len(first_round_of(stranger)) == 180
    owner.run("first", workers=["dee"])
    (owner.folder / "queries.csv").write_text("query,category\nq0,x\nq1,x\nq2,y\n")
    owner.write(first=FIRST | {"queries": "queries.csv"})
    evalkit.export("first", file=owner.file, out=bundle)
    assert len(first_round_of(stranger)) == 270
    assert load_evidence("next", file=stranger.file)[0].queries["category"].tolist() == ["x", "x", "y"]


@pytest.mark.parametrize("first_version", [False, True])
@pytest.mark.parametrize("other", ["question", "task", "rerun", "simulation"])
def test_another_studys_bundle_is_refused_and_the_stored_copy_serves(
    stranger, tmp_path, other, first_version
):
    bundle = stranger.folder / "exports/first"
    if first_version:
        without_fingerprint(bundle)
    stranger.run("next")
    before, stored = stranger.results("next"), stored_copy(stranger)

    elsewhere = new_lab(tmp_path / "elsewhere")
    compare = {"task": "compare", "images": "images", "rankings": FIRST["rankings"], "workers": 3}
    designs = {"question": FIRST | {"question": "Which is less alike?"}, "task": compare}
    elsewhere.write(first=designs.get(other, FIRST))
    if other in ("simulation", "task"):
        evalkit.simulate("first", file=elsewhere.file)
    else:
        elsewhere._choice = lambda *_: "left"
        elsewhere.run("first")
    shutil.rmtree(bundle)
    evalkit.export("first", file=elsewhere.file, out=bundle)
    with pytest.raises(EvalkitError, match=r"another study than the first .* move this folder away"):
        evalkit.analyze("next", file=stranger.file)
    assert stored_copy(stranger) == stored

    shutil.rmtree(bundle)
    pd.testing.assert_frame_equal(stranger.results("next").truth.ndcg, before.truth.ndcg)
    assert stranger.problems("next") == ""


def test_another_simulation_does_not_replace_a_simulated_bundle(tmp_path):
    lab = new_lab(tmp_path)
    lab.write(first=FIRST, next=NEXT | {"extends": "bundle", "images": "images", "quality": False})
    evalkit.simulate("first", file=lab.file)
    evalkit.export("first", file=lab.file, out=tmp_path / "bundle")
    evalkit.simulate("next", file=lab.file)
    before = first_round_of(lab)
    evalkit.simulate("first", file=lab.file, agreement=0.1)
    evalkit.export("first", file=lab.file, out=tmp_path / "bundle")
    with pytest.raises(EvalkitError, match="another study"):
        first_round_of(lab)
    shutil.rmtree(tmp_path / "bundle")
    pd.testing.assert_frame_equal(first_round_of(lab), before)


def test_a_name_is_one_person_in_every_round(lab):
    lab.write(again=FIRST, next=NEXT | {"extends": "again"})
    lab.run("again", workers=(new_id("Ann Lee"), new_id("Bo"), new_id("Cy")))
    lab.run("next", workers=(new_id("ann lee"), new_id("Bo"), new_id("Dee")))
    assert lab.results("next").workers == 4


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"question": "Which is prettier?"}, "different question"),
        ({"instructions": "Judge colour."}, "different question"),
        ({"task": "compare"}, "is a similarity study"),
        ({"extends": "frist"}, "Did you mean"),
        ({"extends": "next", "task": "similarity", "images": "images"}, "cannot extend itself"),
        ({"rankings": "a.csv"}, "nothing to ask"),
        ({"rankings": {"a": "d.csv"}}, "give it a new name"),
        ({"adaptive": False}, "always chooses"),
    ],
)
def test_what_cannot_be_joined_is_refused(lab, change, said):
    lab.write(first=FIRST, next=NEXT | change)
    assert said in lab.problems("next")


@pytest.mark.parametrize("first_version", [False, True])
def test_a_changed_image_is_refused(stranger, first_version):
    if first_version:
        index = json.loads((path := stranger.folder / "exports/first/bundle.json").read_text())
        for name in ("image_hashes", "procedure", "fingerprint", "rounds", "planned_hits"):
            del index["study"][name]
        path.write_text(json.dumps(index))
        for thumbnail in path.parent.glob("images/*.png"):
            Image.open(thumbnail).resize((96, 96)).save(thumbnail)
    assert stranger.problems("next") == ""
    changed = stranger.folder / "images" / f"{top('a', 'q0', 1)[0]}.png"
    Image.open(changed).rotate(90).save(changed)
    assert f"not the ones that first showed: {changed.stem}." in stranger.problems("next")


def test_an_added_query_needs_every_method_and_gets_a_whole_pool(lab):
    (lab.folder / "queries.csv").write_text("query\nq3\n")
    lab.rank("c", TRUE)
    lab.write(first=FIRST, next=NEXT | {"queries": "queries.csv"})
    assert "'q3' needs the results of a" in lab.problems("next")
    lab.rank("a", ["q3"])
    lab.rank("b", TRUE)
    lab.write(first=FIRST, next=NEXT | {"queries": "queries.csv", "rankings": ["a.csv", "b.csv", "c.csv"]})
    lab.run("next")
    found = lab.results("next")
    assert (found.evidence.votes["query"] == "q3").sum() == 3 * 30
    assert found.truth.curves.query("k == 5")[["queries", "judged"]].to_numpy().tolist() == [[4, 1]] * 3


def test_people_never_extend_a_simulation(tmp_path):
    lab = new_lab(tmp_path)
    lab.write(first=FIRST, next=NEXT)
    assert "no finished HIT" in lab.problems("next")
    for name in ("first", "next"):
        evalkit.simulate(name, file=lab.file)
    assert lab.results("next").workers == 6
    with pytest.raises(EvalkitError, match="simulated"):
        evalkit.launch("next", file=lab.file)


def test_a_new_method_meets_the_old_ones_and_joins_their_leaderboard(tmp_path):
    lab = new_lab(tmp_path)
    first = {"task": "compare", "images": "images", "rankings": ["a.csv", "b.csv"], "quality": False}
    sizes = {"workers": 3, "stop_early": False}
    lab.write(first=first | sizes, next={"extends": "first", "rankings": "c.csv"} | sizes)
    lab.run("first")
    lab.run("next")
    before, after = lab.results("first"), lab.results("next")
    asked = pairs_of(after.evidence.votes.query("round == 2"), "left", "right")
    assert set(map(frozenset, asked)) == {frozenset("ac"), frozenset("bc")}
    assert after.board.leaderboard["method"].iloc[0] == "c"
    assert len(after.inference.preference) == 3
    pd.testing.assert_frame_equal(after.inference.preference[:1], before.inference.preference)


def test_a_folder_of_outputs_joins_a_study_of_outputs(tmp_path):
    lab = new_lab(tmp_path)
    for method in "abc":
        (tmp_path / method).mkdir()
        for query in QUERIES:
            shutil.copy(
                tmp_path / f"images/{top(method, query, 9)[-1]}.png", tmp_path / method / f"{query}.png"
            )
    first = {"task": "compare", "outputs": ["a", "b"], "references": "images", "workers": 2}
    lab.write(first=first, next={"extends": "first", "outputs": {"c": "c"}})
    evalkit.simulate("first", file=lab.file)
    assert not lab.problems("next")
    lab.write(first=first, next={"extends": "first", "outputs": ["a", "b", "c"], "workers": 2})
    evalkit.simulate("next", file=lab.file)
    assert sorted(lab.results("next").board.leaderboard["method"]) == ["a", "b", "c"]


def test_the_first_versions_bundle_is_extended(tmp_path):
    stored, lab = Path(__file__).parents[1] / "stored/first", new_lab(tmp_path)
    with closing(sqlite3.connect(shutil.copy(stored / "study.db", tmp_path))) as database:
        for item, content in database.execute("SELECT item, jpeg FROM images"):
            Image.open(io.BytesIO(content)).save((tmp_path / "images" / item).with_suffix(".png"))
    queries = pd.read_csv(stored / "bundle/queries.csv", dtype=str)["query"]
    pd.DataFrame({"query": queries, "method": "c", "item": "i0", "score": 1}).to_csv(tmp_path / "c.csv")
    shutil.copytree(stored / "bundle", tmp_path / "bundle")
    study = {"extends": "bundle", "images": "images", "rankings": "c.csv", "quality": False}
    lab.write(next=study)
    evalkit.simulate("next", file=lab.file)
    found = lab.results("next")
    assert (found.evidence.votes["round"] == 1).sum() == len(pd.read_csv(stored / "bundle/votes.csv"))
    assert set(found.truth.ground_truth.query("round == 2")["item"]) == {"i0"}

    owner = Path(shutil.copytree(stored, tmp_path / "owner")) / "experiments.yaml"
    owner.write_text(owner.read_text() + "database: study.db\n")
    evalkit.export("s", file=owner, out=tmp_path / "bundle")
    assert len(first_round_of(lab)) == 20
