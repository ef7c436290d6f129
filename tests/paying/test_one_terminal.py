"""`serve --sync`, and the token typed at a prompt."""

import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

import evalkit
from evalkit.api import watching
from tests.paying.prolific import TOKEN
from tests.support.site import free_port


def watch(lab, monkeypatch, *between):
    """Watch for one round more than there are things to do ``between`` rounds."""
    steps = iter((*between, sys.exit))
    monkeypatch.setattr(watching, "sleep", lambda _: next(steps)())
    with suppress(SystemExit):
        watching.watch(lab.file, lab.store)


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It did not happen within a minute.")


def test_a_study_that_is_launched_later_is_synced_until_it_is_done(lab, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "evalkit")
    calls = []
    watch(
        lab,
        monkeypatch,
        lambda: (lab.launch(), lab.work("ann", rushed=True)),
        lambda: [lab.work(name) for name in ("bob", "cat", "dan")],
        lambda: calls.append(lab.platform.calls.total()),
    )
    assert lab.platform.published() == [4] and lab.batches[0].state == "closed"
    assert calls == [lab.platform.calls.total()] and not lab.platform.paid
    assert caplog.text.count("s: Batch 1: added 1 place") == 1


@pytest.mark.parametrize("failing", ["sync", "is_due", "study_ids"])
def test_a_failure_is_logged_and_the_next_round_goes_on(prolific, monkeypatch, caplog, failing):
    prolific.launch()
    prolific.work("ann", rushed=True)
    broken = pytest.MonkeyPatch()
    broken.setattr(watching, failing, lambda *_, **__: 1 / 0)
    watch(prolific, monkeypatch, broken.undo)
    assert "could not be synced" in caplog.text and prolific.platform.published() == [4]


def test_the_background_site_and_other_syncs_add_a_place_once(prolific):
    prolific.launch()
    prolific.work("ann", rushed=True)
    platform = prolific.platform
    platform.always = lambda operation: time.sleep(0.5 * (operation == "update"))
    with evalkit.serve(file=prolific.file, port=0, background=True, sync=True) as server:
        wait_for(lambda: platform.calls["update"])
        with ThreadPoolExecutor() as pool:
            assert all(pool.map(lambda _: prolific.sync().recruiting, range(3)))
        assert httpx.get(f"{server.url}/health").status_code == 200
    assert platform.published() == [4] and platform.calls["update"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("token", [TOKEN, "marker-wrong-token"])
def test_a_typed_token_is_used_and_kept_nowhere(prolific, token):
    prolific.launch()
    prolific.work("ann", rushed=True)
    env = {name: value for name, value in os.environ.items() if name != "PROLIFIC_API_TOKEN"}
    keyboard, terminal = os.openpty()
    os.set_blocking(keyboard, False)
    port, screen = free_port(), bytearray()

    def shows(words):
        with suppress(OSError):
            screen.extend(os.read(keyboard, 65536))
        return words in screen

    command = [sys.executable, "-m", "evalkit", "serve", "--sync", "-f", prolific.file, "--port", str(port)]
    server = subprocess.Popen(
        command, env=env, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True
    )
    try:
        wait_for(lambda: shows(b"go without):"))
        wait_for(lambda: not echoes(terminal))
        os.write(keyboard, f"{token}\n".encode())
        wait_for(lambda: shows(b"added 1 place" if token == TOKEN else b"does not accept PROLIFIC_API_TOKEN"))
        assert "prolific" in httpx.get(f"http://127.0.0.1:{port}/s/s/mark", timeout=30).json()["recruiters"]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        os.close(keyboard), os.close(terminal)
    evalkit.backup(prolific.file.with_name("copy.db"), file=prolific.file)
    files = [path.read_bytes() for path in prolific.file.parent.rglob("*") if path.is_file()]
    assert not any(token.encode() in content for content in (screen, *files))


def echoes(terminal):
    import termios

    return termios.tcgetattr(terminal)[3] & termios.ECHO
