"""Serve from a process of its own, which ends when its input does: at a stop, or when the caller dies."""

import atexit
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit_analysis.base.errors import EvalkitError

_START_SECONDS = 120
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_PROGRAM = "import sys; from evalkit.api.serving import serve_until_input_ends as run; run(*sys.argv[1:])"


@dataclass(frozen=True)
class Server:
    """A site that runs in the background until `stop`, or the end of a ``with`` block.

    ``dashboard`` is the dashboard's link. It is a secret, so a cell's output leaves it out.
    """

    url: str
    dashboard: str
    _lines: list[str]
    _process: "subprocess.Popen[bytes]"

    def stop(self) -> None:
        """Finish the requests under way, and free the port. Every vote that was acknowledged is stored."""
        _stop(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return "\n".join(self._lines) if self._process.poll() is None else f"Stopped serving at {self.url}/"


def start(file: Path, address: str, port: int, *, sync: bool) -> "subprocess.Popen[bytes]":
    """Start a server, and return its process once it takes connections."""
    command = [sys.executable, "-P", "-c", _PROGRAM, str(file), address, str(port), str(sync)]
    # In the caller's session, interrupting any cell of a notebook would stop it too.
    process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    assert process.stdin
    atexit.register(_stop, process)
    if sys.platform != "win32":  # a fork, such as a data loader's worker, must not hold the input open
        os.register_at_fork(after_in_child=process.stdin.close)
    deadline = time.monotonic() + _START_SECONDS
    try:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((_LOOPBACK.get(address, address), port), 1):
                return process
            time.sleep(0.05)
        raise EvalkitError("The server did not start. Run `evalkit serve` in a terminal to see why.")
    except BaseException:
        _stop(process)
        raise


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    process.wait()
