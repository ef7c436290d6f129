import pytest

from evalkit.files.votes import read_votes


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        return read_votes(tmp_path / "in.csv", **options)

    return read
