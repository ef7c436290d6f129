"""Hold more images than would fit in memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping


class Spool(Mapping[str, bytes]):
    """Bytes by name, kept in a temporary file instead of in memory."""

    def __init__(self, contents: Iterable[tuple[str, bytes]] = ()) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed with the spool)
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()
        for name, content in contents:
            self.add(name, content)

    def add(self, name: str, content: bytes) -> None:
        with self._lock:
            self._spans[name] = (self._file.seek(0, 2), self._file.write(content))

    def keep_only(self, names: Iterable[str]) -> None:
        """Forget all else, and take this order."""
        self._spans = {name: self._spans[name] for name in names}

    def __getitem__(self, name: str) -> bytes:
        start, length = self._spans[name]
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)
