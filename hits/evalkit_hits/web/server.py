"""Run the site under Granian, a production WSGI server."""

import gc
import logging
import multiprocessing
import os
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from evalkit_analysis.base.errors import EvalkitError

# Threads start only when needed. Those that wait at the `Turnstile` cost nothing, and leave others for votes.
THREADS = 1024


def free_address(host: str, port: int) -> tuple[str, int]:
    """Return the address that ``host`` stands for and the port, if it is free there. Port 0 is any free one.

    Granian would otherwise share a port with another server, and split the workers between the two.
    """
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address[:2], family=family) as probe:
            return str(address[0]), probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise EvalkitError(
            f"Cannot listen on {host}:{port} ({error}). Free it, or choose another --host or --port."
        ) from None


def run(
    make_app: Callable[[], Any], *, address: str, port: int, until: Callable[[], object] | None = None
) -> None:
    """Serve until interrupted, or ``until`` returns.

    ``make_app`` is called in the serving process, so it must be picklable.
    """
    server = Granian(
        "evalkit",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=THREADS,
        backlog=4096,
        backpressure=8192,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
    )
    if until:
        interrupt: Callable[[], object] = server.signal_handler_interrupt
        threading.Thread(target=lambda: (until(), interrupt()), daemon=True).start()
    server.serve(target_loader=partial(_load, make_app), wrap_loader=False)


def _load(make_app: Callable[[], Any]) -> Any:
    log = logging.getLogger("evalkit")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    app = make_app()
    gc.freeze()  # or each full collection would hold up votes while it walks every imported module
    return app


def _end_with_parent() -> None:
    """If `serve` is killed outright, its serving process must not stay behind and keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
