import itertools
from contextlib import ExitStack, nullcontext

import pytest

from evalkit.studies.project import Project
from evalkit_hits.recruiters import calls
from tests.paying.lab import Lab
from tests.paying.mturk import MTurk
from tests.paying.prolific import Prolific


@pytest.fixture
def waits(monkeypatch):
    """The back-offs that were asked for, none of which is waited out."""
    asked = []
    monkeypatch.setattr(calls, "sleep", asked.append)
    return asked


@pytest.fixture
def new_lab(tmp_path, monkeypatch, waits):
    """Make labs. A platform without a stand-in has a closed port on loopback for an address."""
    for name in ("EVALKIT_MTURK_URL", "EVALKIT_PROLIFIC_URL"):
        monkeypatch.setenv(name, "http://127.0.0.1:1")
    for name in ("PROLIFIC_API_TOKEN", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    numbers, shared, opened = itertools.count(), {}, Project.store
    monkeypatch.setattr(
        Project, "store", lambda self: nullcontext(shared[self.file]) if self.file in shared else opened(self)
    )
    with ExitStack() as stack:

        def make(kind, database=None):
            platform = kind and stack.enter_context(kind())
            for name, value in (platform.environment if platform else {}).items():
                monkeypatch.setenv(name, value)
            lab = Lab(tmp_path / f"lab{next(numbers)}", platform, database)
            stack.push(lab.stack)
            if database is None:  # a fresh engine for each command would compile every statement again
                shared[lab.file] = lab.store
            return lab

        yield make


@pytest.fixture(params=[MTurk, Prolific])
def kind(request):
    return request.param


@pytest.fixture
def lab(new_lab, kind):
    return new_lab(kind)


@pytest.fixture
def mturk(new_lab):
    return new_lab(MTurk)


@pytest.fixture
def prolific(new_lab):
    return new_lab(Prolific)


@pytest.fixture
def local(new_lab):
    return new_lab(None)
