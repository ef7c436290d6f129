"""`serve(background=True)`, as a notebook uses it."""

import asyncio
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest

import evalkit
from tests.support.site import free_port
from tests.support.workers import join, vote, write_study

pytestmark = pytest.mark.slow


@pytest.fixture
def file(tmp_path):
    file = write_study(tmp_path, items=30, side=16, workers=2, quality=False)
    evalkit.launch("s", file=file)
    return file


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_it_serves_from_a_thread_of_a_running_loop_and_keeps_every_acknowledged_vote(file):
    async def cell():
        return await asyncio.to_thread(evalkit.serve, file=file, port=0, background=True)

    with asyncio.run(cell()) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        port = client.base_url.port
        assert client.get(server.dashboard, follow_redirects=True).status_code == 200
        assert f"s: {server.url}/s/s" in repr(server)
        assert server.dashboard.partition("key=")[2] not in repr(server)
        with pytest.raises(evalkit.EvalkitError, match=f"Cannot listen on 127.0.0.1:{port}"):
            evalkit.serve(file=file, port=port, background=True)

        state, acknowledged = join(client, "/s/s?worker=ann"), 0
        with ThreadPoolExecutor() as pool, suppress(httpx.TransportError):
            for position in range(state["total"]):
                if position == 5:
                    pool.submit(server.stop)
                acknowledged += vote(client, state, position).status_code == 200
    assert not listens(port)
    assert repr(server).startswith("Stopped")
    with closing(sqlite3.connect(file.parent / ".evalkit/evalkit.db")) as database:
        assert database.execute("select count(*) from votes").fetchone()[0] >= acknowledged >= 5


KERNEL = """
import os, sys, evalkit
evalkit.serve(port=int(sys.argv[1]), background=True)
if (fork := os.fork()) == 0:
    os.read(int(sys.argv[2]), 1)
    os._exit(0)
print(flush=True)
input()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
@pytest.mark.parametrize("killed", [False, True])
def test_it_ends_with_its_caller_although_a_fork_lives_on(file, killed):
    port, (held, release) = free_port(), os.pipe()
    command = [sys.executable, "-c", KERNEL, str(port), str(held)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [held]}
    with subprocess.Popen(command, cwd=file.parent, **pipes) as kernel:
        kernel.stdout.readline()
        assert listens(port)
        if killed:
            kernel.send_signal(signal.SIGKILL)
        else:
            kernel.stdin.write(b"\n")
    for _ in range(200):
        if not (still := listens(port)):
            break
        time.sleep(0.05)
    os.close(release)
    os.close(held)
    assert not still
