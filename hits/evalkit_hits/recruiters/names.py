"""The ids of those who enter a name at a plain link: the name, and an ending that nobody can guess."""

import re
import secrets

_ID = re.compile(r"(.+)-[0-9a-f]{12}")
_SPELLING = re.compile(r"\s|(?<!\d)[-.'’]|[-.'’](?!\d)")  # but 1-12 is not 11-2


def new_id(name: str) -> str:
    """Return an id for one entry of a name."""
    return f"{name}-{secrets.token_hex(6)}"


def name_in(worker: str) -> str:
    """Return the name that `new_id` was given, or nothing for an id of another form."""
    found = _ID.fullmatch(worker)
    return found[1] if found else ""


def folded(name: str) -> str:
    """Return a name without its letter case, spacing and punctuation, which do not tell people apart."""
    return _SPELLING.sub("", name.casefold())
