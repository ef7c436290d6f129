from pathlib import Path

import pytest

from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.folders import replace_files

OLD = {"report.html": b"old", "tables/a.csv": b"old", "figures/gone.png": b"old"}
NEW = {"report.html": b"new", "tables/a.csv": b"new", "tables/b.csv": b"new"}


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {p.as_posix(): (folder / p).read_bytes() for p in paths if not p.parts[0].startswith(".")}


def test_a_second_run_removes_its_own_files_and_no_others(tmp_path):
    replace_files(tmp_path, OLD | {"tables/edited.tex": b"old"}, kind="report")
    own = {"notes.txt": b"mine", "tables/mine.csv": b"mine", "tables/edited.tex": b"mine"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    replace_files(tmp_path, {"votes.csv": b"bundle"}, kind="bundle")
    replace_files(tmp_path, NEW, kind="report")
    assert visible(tmp_path) == NEW | own | {"votes.csv": b"bundle"}
    assert not (tmp_path / "figures").exists()


def test_a_users_file_in_the_way_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_bytes(b"mine")
    with pytest.raises(EvalkitError, match=r"already holds report\.html"):
        replace_files(tmp_path, NEW, kind="report")
    with pytest.raises(EvalkitError, match="is a file"):
        replace_files(tmp_path / "report.html", NEW, kind="report")
    assert visible(tmp_path) == {"report.html": b"mine"}


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", range(8))
def test_an_interrupt_at_any_step_leaves_the_old_output_and_never_a_mix(tmp_path, monkeypatch, step, after):
    replace_files(tmp_path, OLD, kind="report")
    move, seen = Path.replace, []

    def interrupted(source, place):
        seen.append(visible(tmp_path))  # what a kill at this moment would leave
        if len(seen) != step + 1 or after:
            move(source, place)
        if len(seen) == step + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace_files(tmp_path, NEW, kind="report")
    assert visible(tmp_path) == OLD
    assert all(len(set(state.values())) <= 1 for state in seen)
    assert all(state in (OLD, NEW) for state in seen if "report.html" in state)
    replace_files(tmp_path, NEW, kind="report")
    assert visible(tmp_path) == NEW
