"""How much one client may ask of a server."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from werkzeug import Request
from werkzeug.exceptions import TooManyRequests

MAX_REQUEST_BYTES = 64 * 1024
WINDOW_SECONDS = 10
PER_ASSIGNMENT = 2_500
PER_ADDRESS = 10_000


def client_address(request: Request) -> str | None:
    """Return the address that a request came from. Only a proxy on this computer may name another."""
    if request.remote_addr in ("127.0.0.1", "::1") and request.access_route:
        return request.access_route[-1]  # the proxy's own entry; a client could have written the earlier ones
    return request.remote_addr


class Turnstile:
    """Lets only a few requests of a costly kind run at once, so that a rush cannot crowd out votes."""

    def __init__(self, most: int) -> None:
        self._places = threading.Semaphore(most)

    def __enter__(self) -> None:
        self._places.acquire()

    def __exit__(self, *_: object) -> None:
        self._places.release()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Let others through while this request waits for the network."""
        self._places.release()
        try:
            yield
        finally:
            self._places.acquire()


class RateLimit:
    """Counts requests by key in fixed windows. The counts live in memory, for one window."""

    def __init__(self, most: int, clock: Callable[[], float]) -> None:
        self._most, self._clock = most, clock
        self._window = 0.0
        self._counts: Counter[Hashable] = Counter()

    def count(self, key: Hashable) -> None:
        """Note one request, and refuse it if it is one too many."""
        window = self._clock() // WINDOW_SECONDS
        if window != self._window:
            self._window, self._counts = window, Counter()
        self._counts[key] += 1
        if self._counts[key] > self._most:
            raise TooManyRequests(
                "Too many requests. Wait a few seconds and try again.", retry_after=WINDOW_SECONDS
            )
