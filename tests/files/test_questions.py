"""What evalkit asks about unclear votes, and that the ways out which it offers work."""

import re
import shlex

import pandas as pd
import pytest

from evalkit.files.votes import read_votes, write_votes
from evalkit_analysis.base.errors import EvalkitError
from tests.support.paths import ROOT


def refusal(read, text, **options):
    with pytest.raises(EvalkitError) as error:
        read(text, **options)
    return str(error.value)


def winners(evidence):
    return evidence.votes["winner"].tolist()


def offered(sentence):
    return dict(word.rstrip(".").split("=") for word in shlex.split(sentence) if "=" in word)


@pytest.mark.parametrize(
    ("one", "two", "first", "second"),
    [
        *((one, two, one, two) for one, two in ("AB", "12", "01", "XY", "LR", ("-1", "1"))),
        ("left", "right", "left", "right"),
        ("Model A", "Model B", "Model A", "Model B"),
        ("a", "b", "A", "B"),
        ("1", "2", "1.0", "2.0"),
        ("method_A", "method_B", "A", "B"),
    ],
)
def test_names_or_sides_is_a_question_with_an_option_for_each(read, one, two, first, second):
    shown = [(one, two, first), (two, one, first), (two, one, second), (one, two, "tie"), (one, two, "")]
    text = "left,right,choice\n" + "\n".join(map(",".join, shown))
    message = refusal(read, text)
    assert "row 3" in message
    as_names, as_sides = map(offered, message.split("If they are sides"))
    assert winners(read(text, answers=as_names)) == ["left", "right", "left", "tie"]
    assert winners(read(text, answers=as_sides)) == ["left", "left", "right", "tie"]
    assert "name of the winner or the side" in refusal(read, text, answers={first: "left"})


def test_nothing_is_asked_where_only_one_result_is_possible(read):
    assert winners(read("left,right,winner\nA,B,A\nA,B,B\n")) == ["left", "right"]
    assert winners(read("left,right,winner\nB,A,A\nC,B,C\nA,B,B\n")) == ["right", "left", "right"]
    assert winners(read("left,right,winner\n2,1,1\n5,6,2\n7,8,1\n")) == ["left", "right", "left"]
    assert winners(read("winner,loser\nright,left\n")) == ["left"]
    assert winners(read("left,right,left_wins,right_wins\nright,left,1,2\n")) == ["left", "right", "right"]


def test_0_and_1_are_asked_about_even_in_one_order(read):
    assert "--answer 0=right --answer 1=left" in refusal(read, "left,right,winner\n0,1,0\n0,1,1\n")


def test_a_name_must_be_one_of_the_pair(read):
    assert "row 3" in refusal(read, "left,right,winner\nB,A,A\nB,C,A\n", answers={"A": "name"})


def test_an_export_of_items_called_left_and_right_reads_back(read, tmp_path):
    evidence = read("left,right,choice\nright,left,left\n", answers={"left": "name"})
    write_votes(evidence, tmp_path / "out.csv")
    assert winners(read_votes(tmp_path / "out.csv")) == winners(evidence) == ["right"]


def test_no_hint_leaves_out_a_column_that_may_be_the_answer(read):
    text = "t,x,y,0\nt,y,z,1\nu,x,z,1\nu,z,y,0\n"
    assert "loser" not in refusal(read, text) + refusal(read, "x,y,0\ny,z,1\n")
    assert "not read: 4." in " ".join(read(text, columns={"query": "1", "winner": "2", "loser": "3"}).notes)
    wide = ",".join(f"Input.note{n}" for n in range(20))
    for start in "left,right", "AssignmentId,WorkerId":
        assert (
            "Answer.pick" in refusal(read, f"{start},{wide},Answer.pick\n" + "x," * 22 + "A\n").split("#")[0]
        )


@pytest.mark.parametrize(
    "text",
    [
        "Zeitstempel,Which is best?,Pair 2 [Colour]\n1.2.2026,Left,Right\n2.2.2026,Left,Left\n",
        "StartDate,ResponseId,Q1,Q2\nStart Date,Response ID,Best?,Best?\n2026,R_1,A,B\n",
        "left,right,p\nx,y,0.25\ny,z,1\n",
        "left,right,picks\nx,y,\"['x', 'y']\"\n",
        "left,right,winner\nx,y,1\nx,z,35%\n",
        'left,right,winner\nx,y,"[0, 1]"\n',
    ],
)
def test_other_shapes_point_to_the_recipes_and_to_no_option(read, text):
    message = refusal(read, text)
    assert "docs/recipes.md" in message and "--" not in message


def test_a_column_of_shares_does_not_hide_one_of_answers(read):
    assert "--column winner=NAME" in refusal(read, "left,right,p,pick\nx,y,0.25,x\n")


@pytest.mark.parametrize(
    ("at", "wins", "votes"), [(0, 5.5, 8), (1, 2, 3), (2, 3, 4), (3, 14 + 11, 40)], ids=str
)
def test_the_recipes_give_the_votes_that_their_examples_show(tmp_path, monkeypatch, at, wins, votes):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text("utf-8"))[at], {})
    found = read_votes("my-votes.csv").votes
    ours = sum(0.5 if row["winner"] == "tie" else row[row["winner"]] == "ours" for _, row in found.iterrows())
    assert (ours, len(found)) == (wins, votes)


def with_checks(usual, check):
    rows = [("x", "y", usual)] * 40 + [("clean", "x", check)] * 8
    return pd.DataFrame(rows, columns=["left", "right", "mark"]).assign(winner="left")


def test_an_item_that_only_checks_show_is_named_with_a_way_to_set_them_aside():
    note = read_votes(with_checks("false", "true")).notes[-1]
    assert "'mark' was not read, and votes on clean occur only where it is 'true'" in note
    evidence = read_votes(with_checks("false", "true"), columns=offered(note))
    assert (len(evidence.votes), len(evidence.excluded)) == (40, 8)
    assert read_votes(with_checks("trial", "catch")).notes[-1].endswith("delete them.")


def test_an_item_that_is_merely_rare_is_no_check():
    votes = with_checks("0", "1")
    votes.loc[41:, "left"] = "y"
    assert "checks" not in " ".join(read_votes(votes).notes)
