"""Signed tokens, each good for one assignment and a limited time. No cookie is involved."""

import hmac
import re

from werkzeug.exceptions import Forbidden

from evalkit_hits.records import Assignment
from evalkit_hits.store.database import Store
from evalkit_hits.store.states import find_assignment

LIFETIME = 7 * 24 * 3600
_REMEMBERED = 3000
_SHAPE = re.compile(r"([0-9]{1,9})\.([0-9]{1,12})\.[0-9a-f]{32}")


class Tokens:
    """Issues tokens, and finds the assignment behind one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checked: dict[str, tuple[Assignment, int]] = {}

    def _signed(self, assignment: Assignment, expires: int) -> str:
        # The random code is signed too, so a token never fits an id that a restored database gives out again.
        claim = f"{assignment.id}.{expires}"
        signature = hmac.digest(
            self._store.keys["signing"].encode(), f"{claim}.{assignment.code}".encode(), "sha256"
        )
        return f"{claim}.{signature.hex()[:32]}"

    def issue(self, assignment: Assignment) -> str:
        """Return a token for this assignment."""
        expires = int(self._store.clock()) + LIFETIME
        token = self._signed(assignment, expires)
        self._remember(token, assignment, expires)
        return token

    def _remember(self, token: str, assignment: Assignment, expires: int) -> tuple[Assignment, int]:
        if len(self._checked) >= _REMEMBERED:
            self._checked.clear()
        self._checked[token] = assignment, expires
        return assignment, expires

    def holder(self, token: str, *, fresh: bool = False) -> Assignment:
        """Return a token's assignment as last seen or, with ``fresh``, as it stands in the store."""
        known = None if fresh else self._checked.get(token)
        if known is None and (parts := _SHAPE.fullmatch(token)):
            assignment, expires = find_assignment(self._store, int(parts[1])), int(parts[2])
            if assignment and hmac.compare_digest(token, self._signed(assignment, expires)):
                known = self._remember(token, assignment, expires)
        if known is None or known[1] < self._store.clock():
            raise Forbidden("This page is no longer valid. Reload it to carry on.")
        return known[0]
