"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class EvalkitError(Exception):
    """Something the user can put right. The message names the file, row or field, and the fix."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return `` Did you mean 'x'?`` for the known word closest to ``word``, or nothing if none is close."""
    spellings = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def some(names: Iterable[object], *, most: int = 5) -> str:
    """Join the first few names for a message, and count the rest."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
