"""Nothing that a user gives is dropped, and no file of theirs is overwritten."""

import click
import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.cli import main
from evalkit.studies import freezing
from evalkit.studies.settings import Study
from evalkit.studies.unused_settings import unused_settings
from tests.files.test_ids import ITEMS, QUICK, crowd, pictures, truth_of


def commands(group=main, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    votes, rankings = crowd()
    tables = {"v1": votes[:100], "v2": votes[100:], "truth": truth_of(rankings)}
    for name, table in (tables | dict(list(rankings.groupby("method")))).items():
        table.to_csv(f"{name}.csv", index=False)
    return tmp_path


def test_every_option_of_every_command_is_joined_or_refused_when_repeated(cli, files):
    joined = set()
    for path, command in commands():
        for option in (each for each in command.params if isinstance(each, click.Option)):
            if option.multiple:
                joined.add(option.name)
                continue
            value = [] if option.is_flag else ["1"] * option.nargs
            twice = [option.opts[0], *value, [*option.opts, *option.secondary_opts][-1], *value]
            assert "is given 2 times" in cli(*path, *twice, fails=True)
    lists = {"votes", "rankings", "pilot", "columns", "answers", "captions", "labels", "features", "model"}
    assert joined == lists | {"also", "names", "context", "neighbourhood"}


def test_several_votes_and_rankings_are_joined(cli, files):
    tables = "--votes v1.csv --votes v2.csv --rankings a.csv --rankings b.csv"
    printed = cli("analyze", *tables.split(), "--resamples", 20, "--rings", 5)
    assert "whether a or b is better" in printed
    cli("import", "v1.csv", "v2.csv")
    assert len(pd.read_csv("votes.csv")) == 180
    cli("score", "--truth", "truth.csv", "--rankings", "a.csv", "--rankings", "b.csv", "-o", "ndcg.csv")
    assert set(pd.read_csv("ndcg.csv")["method"]) == {"a", "b"}


def test_files_and_dataframes_mix(files):
    votes, rankings = crowd()
    whole = evalkit.analyze(votes=votes, rankings=rankings, settings=QUICK)
    parts = evalkit.analyze(
        votes=["v1.csv", votes[100:]], rankings=[rankings[rankings["method"] == "a"], "b.csv"], settings=QUICK
    )
    assert parts.conclusions == whole.conclusions
    assert list(parts.evidence.sources) == ["v1.csv", "b.csv"]


def test_columns_for_one_role_make_one_id_and_an_answer_has_one_meaning(cli, files):
    (files / "t.csv").write_text("k1,l1,k2,l2,pick\njpeg,1,blur,3,x\n")
    columns = [f"--column={pair}" for pair in ("left=k1", "left=l1", "right=k2", "right=l2", "winner=pick")]
    assert "'x' is given twice" in cli(
        "import", "t.csv", *columns, "--answer=x=left", "--answer=x=right", fails=True
    )
    cli("import", "t.csv", *columns, "--answer=x=left")
    assert pd.read_csv("votes.csv")[["left", "right"]].to_numpy().tolist() == [["jpeg 1", "blur 3"]]


@pytest.mark.parametrize(
    "command",
    [
        "analyze --votes v1.csv --rings 3",
        "analyze --votes v1.csv --simulated",
        "analyze --votes v1.csv -f other.yaml",
        "demo --no-serve --port 9000",
        "sync s --watch --dry-run",
        "status --link --workers",
        "attributes similar a.csv x y --measure l1 --neighbourhood 0.2",
        "swap evaluate --features a.csv --captions a.csv --labels a.csv --out o --split a.csv "
        "--test-share 0.2",
        "swap search x a,b --features a.csv --captions a.csv --labels a.csv --classemes a.csv",
    ],
)
def test_an_option_that_would_be_ignored_is_refused(cli, files, command):
    assert "Leave" in cli(*command.split(), fails=True)


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({"task": "similarity", "pairs": 9, "pool": {"random": 0}, "analysis": {"cutoff": 5}}, []),
        ({"task": "similarity", "list_length": 5, "labels": "l"}, ["labels", "list_length"]),
        ({"task": "similarity", "attributes": {"tail": 9}, "swap": {"queries": 3}}, ["attributes", "swap"]),
        ({"task": "similarity", "queries": "q", "targets": 3}, ["targets"]),
        (
            {"task": "similarity", "scores": "s", "attributes": {"neighbourhood": 0.2}},
            ["attributes.neighbourhood"],
        ),
        (
            {"task": "similarity", "recruit": {"recruiter": "mturk", "fee_percent": 5}},
            ["recruit.fee_percent"],
        ),
        (
            {"task": "search", "rankings": "r", "pool": {}, "analysis": {"rings": [5]}},
            ["analysis.rings", "pool"],
        ),
        ({"task": "search", "scores": "s", "adaptive": False, "attributes": {"text_queries": 3}}, []),
        ({"task": "swap", "rankings": "r", "classes": ["a", "b"]}, ["classes"]),
        ({"task": "swap", "labels": "l", "captions": "c", "swap": {"classemes": "c"}}, ["swap.classemes"]),
    ],
)
def test_settings_that_a_study_would_ignore_are_found(settings, unused):
    problems = unused_settings(Study.model_validate(settings | {"images": "i"}))
    assert [problem.partition(":")[0] for problem in problems] == unused


def test_a_baseline_needs_rankings():
    with pytest.raises(evalkit.EvalkitError, match="baseline would be ignored"):
        evalkit.analyze(votes=crowd(queries=["q"])[0], settings={"baseline": "a"})


def write_study(folder, settings):
    (folder / "experiments.yaml").write_text(f"studies: {{s: {{images: i, workers: 1, {settings}}}}}")


def test_an_unused_setting_stops_a_launch_but_not_a_study_under_way(cli, files, monkeypatch):
    pictures(files / "i", ITEMS)
    pd.read_csv("b.csv", dtype=str).assign(score=range(len(ITEMS) * 3)).to_csv("b.csv", index=False)
    write_study(files, "task: search, rankings: [a.csv, b.csv], list_length: 2, pool: {nearest: 5}")
    assert "pool: this would be ignored" in cli("check", fails=True)
    assert "pool: this would be ignored" in cli("launch", "s", fails=True)
    with monkeypatch.context() as first_version:
        first_version.setattr(freezing, "unused_settings", lambda study: [])
        cli("launch", "s")
    assert "No problems" in cli("check")
    assert "is open" in cli("launch", "s", "--workers", 2)
    cli("simulate", "s")
    assert evalkit.analyze("s").tables["preference"]["votes"].sum() == 3
    cli("pay", "s", "--yes")


def test_a_study_joins_its_rankings_and_freezes_each_file(cli, files):
    pictures(files / "i", [*ITEMS, "07", "08", "10"])
    write_study(files, "task: similarity, rankings: [a.csv, b.csv]")
    cli("launch", "s")
    write_study(files, "task: similarity, rankings: [a.csv]")
    assert "frozen" in cli("check", fails=True)
    write_study(files, "task: similarity, rankings: a.csv, rankings: b.csv")
    assert "given twice" in cli("check", fails=True)
    write_study(files, "task: similarity, rankings: [a.csv, b.csv]")
    assert "No problems" in cli("check")
    second = pd.read_csv("b.csv", dtype=str)
    second.assign(score=second["score"].to_numpy()[::-1]).to_csv("b.csv", index=False)
    assert "b.csv changed" in cli("check", fails=True)


@pytest.fixture
def space(cli, files):
    scores = np.random.default_rng(0).normal(size=(60, 2))
    pd.DataFrame(scores, columns=["x", "y"]).assign(item=[f"p{n}" for n in range(60)]).to_csv(
        "s.csv", index=False
    )
    pictures(files / "i", [f"p{n}" for n in range(60)])
    cli("attributes", "calibrate", "s.csv", "--out", "s.space")


@pytest.mark.parametrize(
    ("command", "name", "first", "second"),
    [
        ("score --truth truth.csv --rankings {} -o", "mine.csv", "a.csv", "b.csv"),
        ("attributes plot s.space {} --out", "mine.png", "x", "y"),
        ("attributes export s.space {} --out", "mine.csv", "x", "y"),
        ("attributes search s.space {} --top 1 --images i --sheet", "mine.png", "x", "y"),
        ("attributes calibrate s.csv --tail {} --out", "mine.space", "5", "9"),
    ],
)
@pytest.mark.usefixtures("space")
def test_a_command_replaces_only_its_own_output(cli, tmp_path, command, name, first, second):
    out = tmp_path / name
    cli(*command.format(first).split(), out)
    earlier = out.read_bytes()
    cli(*command.format(second).split(), out)
    assert out.read_bytes() != earlier
    out.write_text("edited by hand")
    assert "--overwrite" in cli(*command.format(first).split(), out, fails=True)
    assert out.read_text() == "edited by hand"
    cli(*command.format(first).split(), out, "--overwrite")
    assert out.read_bytes() == earlier


def test_scores_never_replace_imported_votes_or_their_own_input(cli, files):
    cli("import", "v1.csv")
    score = ["score", "--truth", "truth.csv", "--rankings", "a.csv", "-o"]
    assert "would be lost" in cli(*score, "votes.csv", fails=True)
    assert "one of the inputs" in cli(*score, "a.csv", "--overwrite", fails=True)
    assert len(pd.read_csv("votes.csv")) == 100
