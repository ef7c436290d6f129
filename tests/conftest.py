import importlib.util
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from evalkit.cli import main
from tests.support.needs import need
from tests.support.paths import DATA
from tests.support.postgres import Postgres, postgres_programs
from tests.support.site import CHROMIUM, chromium

SLOW_FIXTURES = {"browser", "postgres", "data", "embed_extra"}
SLOW_PATHS = {  # files and folders that run whole studies, or many simulated ones
    "studies",
    "test_awkward_worlds.py",
    "test_claims.py",
    "test_docs.py",
    "test_embedding.py",
    "test_faults.py",
    "test_plan.py",
    "test_scoring_features.py",
    "test_state.py",
    "test_study.py",
    "test_turnout.py",
}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ.pop("EVALKIT_DATABASE_URL", None)
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy-key", AWS_SECRET_ACCESS_KEY="dummy-secret", AWS_EC2_METADATA_DISABLED="true"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark what `make quick` leaves out, and start the longest file first, to run beside the others."""
    for item in items:
        place = {item.path.parent.name, item.path.name}
        if "postgres" in item.name or SLOW_FIXTURES & set(item.fixturenames) or SLOW_PATHS & place:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name != "test_docs.py")


@pytest.fixture(scope="session")
def data():
    need(DATA.is_dir(), "the public data sets in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def embed_extra():
    need(importlib.util.find_spec("torch") and importlib.util.find_spec("transformers"), "the embed extra")


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test, and so does an unexpected exit code."""

    def run(*arguments, fails=False, typed=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=typed, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture(scope="module")  # Playwright holds an event loop, which would block other modules' asyncio
def browser():
    need(CHROMIUM, "Chromium on the PATH, or in EVALKIT_CHROMIUM")
    with chromium() as started:
        yield started


@pytest.fixture
def new_page(browser):
    """Open a page, by default a laptop's. An error in a script fails the test.

    Unless it is ``patient``, the page skips its short waits, such as the one that guards each new pair.
    """
    contexts, errors = [], []

    def open_page(width=1366, height=650, *, patient=False, **device):
        context = browser.new_context(viewport={"width": width, "height": height}, **device)
        contexts.append(context)
        context.on("weberror", lambda error: errors.append(error.error))
        if not patient:
            context.add_init_script(
                "{ const set = setTimeout; setTimeout = (call, ms) => set(call, ms <= 300 ? 0 : ms); }"
            )
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="session")
def postgres():
    need(postgres_programs(), "PostgreSQL's initdb and pg_ctl")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return tmp_path / "store.db"
    return request.getfixturevalue("postgres").new_database()
