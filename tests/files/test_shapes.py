"""Compressed files, nested JSON, blank headers and prose in cells."""

import bz2
import gzip
import json

import pandas as pd
import pyarrow as pa
import pytest

from evalkit.files import table_formats, text
from evalkit.files.rankings import read_rankings, read_truth
from evalkit.files.table import read_table
from evalkit.files.votes import read_votes
from evalkit_analysis.base.errors import EvalkitError

PACKERS = {"gz": gzip.compress, "GZ": gzip.compress, "bz2": bz2.compress}
PACKERS["zst"] = lambda content: pa.compress(content, "zstd", asbytes=True)
RUN = [["7", "mine", "007", 0.5], ["7", "mine", "é", 0.25], ["8", "mine", "x", 2.0]]
FRAME = pd.DataFrame(RUN, columns=["query", "method", "item", "score"]).drop(columns="method")
NESTED = {"7": {"007": 0.5, "é": 0.25}, "8": {"x": 2}}
WRITERS = {
    "csv": lambda path: FRAME.assign(note="two\nlines").to_csv(path, index=False, encoding="utf-16"),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "parquet": FRAME.to_parquet,
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "run": lambda path: path.write_text("7 Q0 007 1 .5 mine\n7 Q0 é 2 .25 mine\n8 Q0 x 1 2 mine\n", "utf-8"),
    "json": lambda path: path.write_text(json.dumps(NESTED)),
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_compressed_file_reads_as_the_plain_one(tmp_path, suffix, packing):
    plain, packed = tmp_path / f"mine.{suffix}", tmp_path / f"mine.{suffix}.{packing}"
    WRITERS[suffix](plain)
    packed.write_bytes(PACKERS[packing](plain.read_bytes()))
    assert read_rankings(packed).to_numpy().tolist() == read_rankings(plain).to_numpy().tolist() == RUN


def test_the_limit_holds_for_the_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    (path := tmp_path / "a.run.gz").write_bytes(gzip.compress(b"q Q0 a 1 1 m\n" * 1000))
    assert path.stat().st_size < 1000
    with pytest.raises(EvalkitError, match="is over"):
        read_rankings(path)


@pytest.mark.parametrize(
    "content", [b"item,score\na,1\n", gzip.compress(b"item,score\na,1\n", mtime=0)[:-12]]
)
def test_a_broken_archive_is_named(tmp_path, content):
    (tmp_path / "a.csv.gz").write_bytes(content)
    with pytest.raises(EvalkitError, match=r"a\.csv\.gz: this cannot be unpacked"):
        read_rankings(tmp_path / "a.csv.gz")


@pytest.mark.parametrize("indent", [None, 1])
def test_nested_qrels_give_gains(tmp_path, indent):
    (tmp_path / "t.json").write_text(json.dumps({"q": {"a": 2, "b": 0}, "r": {}}, indent=indent))
    assert read_truth(tmp_path / "t.json").to_dict("list") == {
        "query": ["q"] * 2,
        "item": ["a", "b"],
        "gain": [2, 0],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"q": {"a": null}}', "query 'q', item 'a'"),
        ('{"q": {"a": "high"}}', "query 'q', item 'a': there is no score"),
        ('{"q": {"a": 1, "a": 2}}', "listed again"),
        ('{\n"q": {\n"a": 1,\n"b" 2}}', "line 4 is not valid JSON"),
        ('{\n"q": ["a", "b"]\n}', "not a JSON object of text and numbers"),
        (FRAME.to_json(), "array of objects"),
    ],
)
def test_other_json_is_refused_for_what_it_is(tmp_path, content, message):
    (tmp_path / "t.json").write_text(content)
    with pytest.raises(EvalkitError, match=message):
        read_rankings(tmp_path / "t.json")


def test_a_blank_header_cell_heads_a_column_in_any_block(tmp_path, monkeypatch):
    monkeypatch.setattr(table_formats, "BLOCK_CELLS", 20)
    (path := tmp_path / "v.csv").write_text("left,right,winner,,\n" + "x,y,x,,\n" * 99 + "x,y,y,late,\n")
    evidence = read_votes(path)
    assert evidence.votes["winner"].tolist() == ["left"] * 99 + ["right"]
    assert "not read: 4." in " ".join(evidence.notes)


def test_a_cell_that_slipped_under_a_blank_header_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("item,score,\na,1,\nb,0,5,\n")
    with pytest.raises(EvalkitError, match="row 3 has more cells"):
        read_table(tmp_path / "t.csv", expect=["item"])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("prompt", ["head {}", "the left and right of scene {}"])
def test_column_names_in_prose_do_not_split_it_at_the_spaces(tmp_path, separator, prompt):
    rows = [["asked", "one", "two", "pick"], *([prompt.format(n), "x", "y", "x"] for n in range(5))]
    (path := tmp_path / "v.csv").write_text("\n".join(map(separator.join, rows)))
    with pytest.raises(EvalkitError, match="asked, one, two, pick"):
        read_votes(path)
