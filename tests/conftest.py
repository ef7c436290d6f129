import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from benchmarks.measure import DATA
from evalkit.cli import main
from tests.needs import need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy-key", AWS_SECRET_ACCESS_KEY="dummy-secret", AWS_EC2_METADATA_DISABLED="true"
)


@pytest.fixture(scope="session")
def data():
    need(DATA.is_dir(), "the public data sets in ../shared/data")
    return DATA


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test, and so does an unexpected exit code."""

    def run(*arguments, fails=False, typed=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=typed, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run
