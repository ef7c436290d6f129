import pandas as pd
import pytest

from evalkit.files.queries import read_queries
from evalkit.files.rankings import read_rankings, read_truth
from evalkit_analysis.base.errors import EvalkitError


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "mine.txt").write_text(text, encoding="utf-8")
        return tmp_path / "mine.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "query,method,item,score\nq,mine,7,0.1\nq,mine,007,0.9\n",
        "Query;Method;Item;Distance\nq;mine;7;2,5\nq;mine;007;0,5\n",
        "query,item,rank\nq,7,2\nq,007,1\nq,007,1\n",
        "query,item,rank,score\nq,7,2,0.1\nq,007,1,0.9\n",
        "query,item,rank\nq,7,2.000\nq,007,1.000\n",
        "query,text,item,path,score\nq,shoes,7,a/7.jpg,0.1\nq,shoes,007,a/007.jpg,0.9\n",
        '# my "query and item score\nq Q0 7 1 0.1 mine took 3 s\n\n# q Q0 8 1 9 mine\nq Q0 007 2 0.9 mine\n',
        "q\tQ0\t7\t2\t0.1\tmine again\nq\tQ0\t007\t1\t0.9\tmine\n",
        "q\t007\t1\n# the last\nq\t7\t2\n",
        "q, 007, 1\nq, 7, 2\n",
        "q Q0 7 1 0.1 mine\nq  Q0  007  2  0.9  mine\n",
        "q\t0\t7\t2\t-3\tmine\nq\t0\t007\t1\t-1\tmine\n",
    ],
)
def test_high_is_close_whatever_the_file_holds(file, text):
    rankings = read_rankings(file(text)).sort_values("score", ascending=False)
    assert rankings[["query", "method", "item"]].to_numpy().tolist() == [
        ["q", "mine", "007"],
        ["q", "mine", "7"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,item,rank,score\nq,a,1,0.1\nq,b,2,0.9\n", "opposite ways"),
        ("query,item,score\nq,a,1\nq,a,2\n", "row 3.*Add a column 'method'"),
        ("query,item,similar\nq,a,1\n", "no column 'score'"),
        ("query,item,score\nq,a,\n", "row 2"),
        ("q\ta\t2\nq\tb\t1\n", "no header"),
        ("q Q0 a 1 0.9 m\nq Q0 b 2 0.8\n", "row 2.*is not a record"),
        ("q Q0 a 1 0.9 m\nq Q0 img 7 2 0.8 m\n", "row 2.*where the method should"),
        ("q Q0 a 1 0.9 m\n#cats Q0 b 1 0.8 m\n", "row 2.*a comment or a query"),
        ("q,m,a,1\nq,m,b,2\n", "no header"),
        ("query,model,item,score\nq,A,a,1\nq,A,b,2\nq,B,c,1\n", "no column 'method', and 'model'"),
        ("query_id,method,item,score\n1,m,a,1\n1,m,b,2\n2,m,c,1\n", "no column 'query', and 'query_id'"),
        ("query,method,item,score\nq,clip,a,1\nr,CLIP,a,2\n", "row 3.*'CLIP'.*letter case"),
        ("item,rank\na,1\nb,999\nc,1.000\n", "row 4.*thousands"),
    ],
)
def test_unsafe_rankings_are_refused(file, text, message):
    with pytest.raises(EvalkitError, match=message):
        read_rankings(file(text))


def test_queries_have_empty_text_where_there_is_none(file):
    assert read_queries(file("query,text\nq,red shoes\nr,\n")).to_numpy().tolist() == [
        ["q", "", "red shoes"],
        ["r", "", ""],
    ]
    with pytest.raises(EvalkitError, match="twice"):
        read_queries(file("query,target\nq,a\nq,b\n"))


@pytest.mark.parametrize("text", ["query,description\nq,red shoes\n", "query,text,image_id\nq,red,7\n"])
def test_a_querys_words_or_image_under_another_name_are_not_lost(file, text):
    with pytest.raises(EvalkitError, match="could be it"):
        read_queries(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "query-id\tcorpus-id\tscore\nq\ta\t3\nq\tb\t0\n",
        "# judged by query and item\nq 0 a 3 # sure\n# more\nq 0 b 0\n",
    ],
)
def test_beirs_scores_and_commented_qrels_are_gains(file, text):
    assert read_truth(file(text)).to_dict("list") == {"query": ["q", "q"], "item": ["a", "b"], "gain": [3, 0]}


def test_a_truth_whose_score_opposes_its_rank_is_refused(file):
    with pytest.raises(EvalkitError, match="opposite ways"):
        read_truth(file("item,score,rank\na,0.1,1\nb,0.9,2\n"))


def test_several_rankings_are_joined_unless_they_clash(file):
    path, frame = file("q Q0 a 1 0.9 m\n"), pd.DataFrame({"query": ["q"], "item": "b", "rank": 1})
    joined = read_rankings([path, frame.assign(method="n")])
    assert joined.to_numpy().tolist() == [["q", "m", "a", 0.9], ["q", "n", "b", -1]]
    for other, message in (
        (frame.assign(method="m"), "both rank query 'q'"),
        (frame.assign(method="M"), "letter case"),
        (frame.drop(columns="query"), "no column 'query'"),
    ):
        with pytest.raises(EvalkitError, match=message):
            read_rankings([path, other])


def test_a_truth_is_qrels_or_a_table(file):
    assert read_truth(file("q 0 a 3\nq 0 b 0\n")).to_dict("list") == {
        "query": ["q", "q"],
        "item": ["a", "b"],
        "gain": [3, 0],
    }
    assert read_truth(file("item,rank\na,1\nb,2\n"))["score"].tolist() == [-1, -2]
    with pytest.raises(EvalkitError, match="no column 'query', and 'topic'"):
        read_truth(file("topic,item,gain\nq,a,1\nq,b,2\nr,c,1\n"))


def test_runs_with_one_tag_are_named_after_their_files_unless_they_are_its_parts(tmp_path):
    for name, queries in {"bm25": "pq", "dense": "pq", "short": "p", "rest": "rs", "overlap": "qr"}.items():
        (tmp_path / f"{name}.run").write_text("".join(f"{query} Q0 a 1 0.9 Anserini\n" for query in queries))

    def methods(*names):
        return set(read_rankings([tmp_path / f"{name}.run" for name in names])["method"])

    assert methods("bm25", "dense", "short") == {"bm25", "dense", "short"}
    assert methods("bm25", "rest") == {"Anserini"}
    with pytest.raises(EvalkitError, match="both rank query 'q'"):
        methods("bm25", "overlap")
