from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.files.votes import read_votes, write_votes
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.evidence import Evidence

CLEAN = [["q", "007", "7", "left"], ["q", "7", "b", "right"], ["r", "b", "007", "tie"]]


def rows(evidence, *more):
    return evidence.votes[["query", "left", "right", "winner", *more]].to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "query,left,right,winner\nq,007,7,left\nq,7,b,right\nr,b,007,tie\n",
        "My pilot\n\nQuery;LEFT;Right;Winner\nq;007;7;Left\n;;;\nq;7;b; RIGHT\nr;b;007;Draw\n",
        "query,left,right,winner\nq,007,7,007\nq,7,b,b\nr,b,007,tie\n",
        "query,left,right,label\nq,007,7,007\nq,7,b,right\nr,b,007,equal\n",
        "query,left,right,winner\nq,007,7,X\nq,7,b,Y\nr,b,007,Draw\n",
        "qid\tmodel_a\tmodel_b\twinner\nq\t007\t7\tmodel_a\nq\t7\tb\tmodel_b\nr\tb\t007\ttie\n",
        "query,left,right,choice,weight\nq,007,7,1.0,1\nq,7,b,+2,1.0\nr,b,007,tie,1\n",
    ],
)
def test_the_usual_spellings_give_the_same_votes(read, text):
    assert rows(read(text)) == CLEAN


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_other_containers_give_the_same_votes(tmp_path, suffix):
    table, path = pd.DataFrame(CLEAN, columns=["query", "left", "right", "winner"]), tmp_path / f"v.{suffix}"
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    assert rows(read_votes(path)) == CLEAN


def test_any_table_is_read_through_a_mapping(read):
    columns = {"query": "topic", "left": "one", "right": "two", "winner": "pick", "worker": "who"}
    answers = {"1": "left", "0": "right", "?": "tie"}
    named = read(
        "who,topic,one,two,pick\nw,q,007,7,1\nw,q,7,b,0\nv,r,b,007,?\n", columns=columns, answers=answers
    )
    assert rows(named) == CLEAN
    assert named.votes["worker"].tolist() == ["w", "w", "v"]
    places = {"query": "1", "left": "2", "right": "3", "winner": "4"}
    assert rows(read("q,007,7,1\nq,7,b,0\nr,b,007,?\n", columns=places, answers=answers)) == CLEAN


def test_many_pairs_a_row_are_read_through_a_pattern(read):
    columns = {"query": "t#", "left": "a#", "right": "b#", "winner": "ans#"}
    text = "t1,a1,b1,ans1,t2,a2,b2,ans2\nq,007,7,left,q,7,b,right\nr,b,007,tie,,,,\n"
    evidence = read(text, columns=columns)
    assert rows(evidence) == CLEAN
    assert "no pair: 1 (row 3)" in " ".join(evidence.notes)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n2,3,1\n",
        "1.0e+00 2.0e+00 3.0e+00\n2.0e+00 3.0e+00 1.0e+00\n",
        "anchor,positive,negative\n1,2,3\n2,3,1\n",
    ],
)
def test_triplets_put_the_closer_first_and_know_no_sides(read, text):
    evidence = read(text)
    assert rows(evidence) == [["1", "2", "3", "left"], ["2", "3", "1", "left"]]
    assert not evidence.sides_known


def test_every_row_that_gives_no_vote_is_counted_and_named(read):
    evidence = read("left,right,winner,worker\na,b,left,w\na,b,,w\nc,c,left,w\na,c,c,\n")
    assert rows(evidence) == [["all", "a", "b", "left"], ["all", "a", "c", "right"]]
    notes = " ".join(evidence.notes)
    assert "2 votes in 4 rows" in notes and "no answer: 1 (row 3)" in notes and "itself: 1 (row 4)" in notes
    assert "no worker id (1)" in notes


def test_an_item_named_tie_is_read_as_an_item(read):
    assert read("left,right,winner\nhat,tie,tie\nhat,tie,hat\n").votes["winner"].tolist() == ["right", "left"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left,right,winner\na,b,left\na,b,lfet\n", "row 3, column 'winner': 'lfet'"),
        ("left,right,winner\na,b,0\na,b,1\n", "--answer"),
        ("left,right,winner\n1,2,2\n3,4,1\n", "--answer"),
        ("left,right,label\na,b,1\na,b,-1\n", "--answer"),
        ("left,right,winner\nhat,sock,hat\nhat,sock,tie\ntie,hat,tie\n", "row 4.*one of the two items"),
        ("left,right,winner,weight\na,b,left,9\na,b,right,1\n", "row 2.*--column count=weight"),
        ("left,right,winner,count\na,b,left,1\na,c,left,2\nb,c,left,3\n", "row 3.*may count votes"),
        ("left,right,winner,count\na,b,left,7\na,b,left,2\n", "row 2.*may count votes"),
        ("left,right,winner,count\na,b,left,1e15\n", "the counts add up to"),
        ("left,right,wins_left,wins_right\na,b,0.7,0.3\n", "row 2, column 'wins_left'.*not a count"),
        ("left,right,winner,wins_left,wins_right\na,b,a,7,3\n", "both 'winner' and 'wins_left'"),
        ("winner;loser;count\na;b;2.000\n", "thousands separator"),
        ("winner,loser\na,b\nb,#N/A\n", "row 3, column 'loser'"),
        (",a,b\na,0,-1\nb,2,0\n", "row 2, column 'b'.*not a count"),
        ("4,8,1\n8,6,0\n4,6,1\n6,8,0\n", "not clear what the columns are"),
        ("0,2,1\n1,2,0\n2,0,1\n0,1,1\n1,0,0\n", "not clear what the columns are"),
        ("w1,a,b\nw1,b,c\nw2,c,a\n", "not clear what the columns are"),
        ("ref,good,bad\na,b,c\nb,c,a\nc,a,b\n", "may be a header"),
        ("0,1,2\n3,4,5\n4,5,3\n5,3,4\n", "may be a header"),
        ("winner,loser,tie\na,b,no\na,b,yes\n", "row 3.*marks a tie"),
        ("left,right,winner\na,,left\n", "row 2, column 'right'"),
        ("left,right,winner\na,b,\n", "no row holds a vote"),
        ("left,right,outcome\na,b,left\n", "--column winner=NAME"),
        ("ref,good,bad\n1,2,3\n2,3,1\n", "first row is ref, good, bad"),
        ("a,b,a\nb,c,c\na,c,a\n", "not clear what the columns are"),
        ("a,b,1\nb,c,0\na,c,1\n", "not clear what the columns are"),
        ("left,right,winner,seconds\na,b,left,fast\n", "'fast' is not a number"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(read, text, message):
    with pytest.raises(EvalkitError, match=message):
        read(text)


def test_a_header_is_never_a_vote_nor_a_vote_a_header(read):
    columns = {"winner": "1", "loser": "2"}
    assert len(read("x,y\ny,z\n", columns=columns).votes) == 2
    assert len(read("winner,loser\nx,y\nwinner,loser\ny,z\n").votes) == 2
    for text in ("won,lost\nx,y\ny,z\n", "head,hand\nhand,foot\n"):
        with pytest.raises(EvalkitError, match="may be a header"):
            read(text, columns=columns)


@pytest.mark.parametrize(
    "text",
    [
        "left,right,wins_left,wins_right\na,b,5,2\nb,c,,1\n",
        "left,right,winner,count\na,b,left,5\na,b,b,2\nb,c,right,1\nb,c,left,0\n",
        "winner,loser,count\na,b,5\nb,a,2\nc,b,1\n",
        ",a,b,c\na,0,5,0\nb,2,0,0\nc,0,1,0\n",
        "Wins\n\nwinner;c;b;a\na;;5;-\nb;0;-;2\nc;-;1;\n",
        "loser,a,b,c\na,0,2,0\nb,5,0,1\nc,0,0,0\n",
    ],
)
def test_counts_give_a_vote_each(read, text):
    wins = Counter(a + b if won == "left" else b + a for _, a, b, won in rows(read(text)))
    assert wins == {"ab": 5, "ba": 2, "cb": 1}


def test_counts_of_ties_and_a_crosstab():
    tallies = pd.DataFrame({"left": ["a"], "right": "b", "x": 2, "y": 0, "ties": 1})
    votes = read_votes(tallies, columns={"left_wins": "x", "right_wins": "y"}).votes
    assert votes["winner"].tolist() == ["left", "left", "tie"]
    crosstab = pd.crosstab(pd.Series([1, 1, 2], name="won"), pd.Series([2, 2, 1]))
    assert [row[1:3] for row in rows(read_votes(crosstab))] == [["1", "2"], ["1", "2"], ["2", "1"]]


def test_several_columns_make_one_id(read):
    columns = {"left": ["codec1", "q1"], "right": ["codec2", "q2"]}
    evidence = read("codec1,q1,codec2,q2,winner\npng,1,gif,2,1\npng,2,png,1,2\n", columns=columns)
    assert rows(evidence) == [["all", "png 1", "gif 2", "left"], ["all", "png 2", "png 1", "right"]]


def test_rows_that_are_not_trials_are_counted_and_named(read):
    evidence = read('left,right,winner\n,,"{}"\na,b,2\na,c,null\nNA,NA,fine\nb,c,1\n')
    assert rows(evidence) == [["all", "a", "b", "right"], ["all", "b", "c", "left"]]
    notes = " ".join(evidence.notes)
    assert "no pair: 2 (row 2, 5)" in notes and "no answer: 1 (row 4)" in notes


def test_several_sources_are_joined_and_none_counts_twice(tmp_path):
    path = tmp_path / "first.csv"
    path.write_text("left,right,winner,worker\na,b,b,w\n")
    evidence = read_votes([path, pd.DataFrame({"winner": ["c"], "loser": "a", "worker": "v"})])
    assert rows(evidence, "worker") == [["all", "a", "b", "right", "w"], ["all", "c", "a", "left", "v"]]
    assert not evidence.sides_known
    batch = pd.DataFrame({"AssignmentId": ["1", "2"], "WorkerId": "w", "Answer.q": "left"})
    batch = batch.assign(**{"Input.left": "a", "Input.right": "b"})
    for sources in ([path, path], [batch[:1], batch]):
        with pytest.raises(EvalkitError, match="once"):
            read_votes(sources)


def test_a_wrong_mapping_is_refused(read):
    text = "left,right,winner\na,b,left\n"
    for options, message in (
        ({"columns": {"wroker": "x"}}, "Did you mean 'worker'"),
        ({"columns": {"worker": "who"}}, "no column 'who'"),
        ({"answers": {"1": "first"}}, "cannot mean 'first'"),
    ):
        with pytest.raises(EvalkitError, match=message):
            read(text, **options)


def test_an_mturk_batch_keeps_rejected_work_apart_even_after_import(read, tmp_path):
    evidence = read(
        "HITId,AssignmentId,WorkerId,AssignmentStatus,Input.target,Input.right_1,Input.left_1,Input.right_2,"
        "Input.left_2,Answer.q1,Answer.q2,Answer.comments\n"
        "h,a1,W1,Approved,t,b,a,d,c,left,right,nice\nh,a2,W2,Rejected,t,b,a,d,c,left,left,\n"
    )
    assert rows(evidence, "worker") == [["t", "a", "b", "left", "W1"], ["t", "c", "d", "right", "W1"]]
    write_votes(evidence, tmp_path / "votes.csv")
    assert read_votes(tmp_path / "votes.csv").excluded["worker"].tolist() == ["W2", "W2"]


def test_an_mturk_batch_with_one_pair_a_row(read):
    header = "HITId,AssignmentId,WorkerId,Input.img1,Input.img2,Answer.pick\n"
    evidence = read(header + "h,a1,W1,x,y,2\nh,a2,W2,x,y,1\n")
    assert rows(evidence) == [["all", "x", "y", "right"], ["all", "x", "y", "left"]]
    assert read(header + "h,a1,W1,x,y,−1.0\nh,a2,W2,x,y,0\n").votes["winner"].tolist() == ["left", "tie"]
    with pytest.raises(EvalkitError, match="listed twice"):
        read(header + "h,a1,W1,x,y,2\nh,a1,W1,x,y,2\n")
    with pytest.raises(EvalkitError, match="--column left="):
        read(header.replace("img1", "old").replace("img2", "new") + "h,a1,W1,x,y,2\n")


def test_pwcmp_criteria_are_not_pooled(read):
    header = "observer,scene,condition_A,condition_B,is_A_selected,criterion\n"
    evidence = read(header + "o,hall,x,y,1,colour\no,hall,x,y,0,detail\n")
    assert rows(evidence) == [["hall", "x", "y", "left"], ["hall", "x", "y", "right"]]
    assert evidence.votes["criterion"].tolist() == ["colour", "detail"]


names = st.text("ab07=+-'\",;\té猫 ", min_size=1, max_size=5).map(str.strip).filter(bool) | st.just("left")


@given(
    st.lists(st.tuples(names, names, names, st.sampled_from(["left", "right", "tie"])), min_size=1),
    st.booleans(),
)
def test_written_votes_read_back_exactly(tmp_path_factory, votes, sides_known):
    votes = [[query, left, right + "x" * (left == right), winner] for query, left, right, winner in votes]
    path = tmp_path_factory.mktemp("votes") / "votes.csv"
    table = pd.DataFrame(votes, columns=["query", "left", "right", "winner"])
    write_votes(Evidence(table, sides_known=sides_known), path)
    again = read_votes(path)
    assert (rows(again), again.sides_known) == (votes, sides_known)


def test_import_replaces_nothing_unasked(cli, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "votes.csv"
    source.write_text("left,right,winner\na,b,b\n")
    assert "1 vote in 1 row" in cli("import", source, "--out", out)
    assert out.read_text() == "query,left,right,winner\nall,a,b,right\n"
    cli("import", source, "--out", out)
    out.write_text("mine")
    assert "--overwrite" in cli("import", source, "--out", out, fails=True)
    assert "one of the inputs" in cli("import", source, "--out", source, "--overwrite", fails=True)
    assert out.read_text() == "mine"
