"""A study's frozen design: all that is needed to run it, with no file but the store."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

from evalkit_analysis.settings import Settings
from evalkit_hits.settings import Procedure, Terms

Choice = Literal["left", "right", "tie"]
Kind = Literal["pair", "copy", "gold", "repeat"]

_QUESTIONS = {
    "similarity": "Which image looks more like the one on top?",
    "swap": "Which image shows a situation more like the one on top?",
    "search": "Which set of images fits the description better?",
}
_READING_SECONDS = 45


class Trial(NamedTuple):
    """One screen of a HIT. In a search study the sides are methods, except in a gold pair."""

    kind: Kind
    query: str
    left: str
    right: str
    correct: str = ""
    """The side to choose, in a copy or gold pair. A search study's copy is an instruction to choose it."""


class Query(Settings):
    """One query: its pool, nearest first, or in a search study each method's list."""

    name: str
    target: str = ""
    text: str = ""
    pool: tuple[str, ...] = ()
    retrieved: int = 0
    candidates: int = 0
    """How many items the pool was drawn from."""
    lists: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    gold: tuple[tuple[str, str], ...] = ()
    """Pairs of (better, worse) items."""


class PracticePair(Settings):
    """A pair with a known answer, shown before the HIT."""

    target: str
    text: str
    better: str
    worse: str
    feedback: str


class Design(Settings):
    """The procedure with its queries."""

    procedure: Procedure
    queries: tuple[Query, ...]
    methods: tuple[str, ...]
    pool_from: tuple[str, ...] = ()
    practice: tuple[PracticePair, ...] = ()

    @cached_property
    def by_name(self) -> dict[str, Query]:
        return {query.name: query for query in self.queries}

    @property
    def question(self) -> str:
        return self.procedure.question or _QUESTIONS[self.procedure.task]

    @property
    def instructions(self) -> str:
        """The researcher's instructions, or the task's own."""
        if self.procedure.instructions:
            return self.procedure.instructions
        if self.procedure.task == "search":
            return (
                "You will see a description and two sets of images. Choose the set that fits the description "
                "better as a whole. If it is close, go with your first impression. Where the description "
                "tells you which set to choose, choose that one."
            )
        focus = (
            "Judge the situation (the place, the action and the objects), not who or what is in it."
            if self.procedure.task == "swap"
            else "Where words are given, judge only what they name."
        )
        return (
            "You will see one image on top and two below it. Choose the lower image that is more like "
            f"the top one. {focus} If one is identical to the top image, choose it. If it is close, go with "
            "your first impression."
        )

    @property
    def strands(self) -> list[str]:
        """What a worker may do once each: every query or, in a search study, the one list of all of them."""
        return [""] if self.procedure.task == "search" else list(self.by_name)

    def pairs_in(self, strand: str) -> int:
        """Count the pairs of one HIT that are analysed."""
        if self.procedure.task == "search":
            return len(self.queries)
        return min(self.procedure.pairs, math.comb(len(self.by_name[strand].pool), 2))

    def checks_in(self, strand: str) -> tuple[int, int, list[tuple[str, str, str]]]:
        """Return one HIT's number of copies and of repeats, fewer in a short HIT, and its gold pairs."""
        rules, pairs = self.procedure.quality, self.pairs_in(strand)
        if rules is None:
            return 0, 0, []
        queries = [self.by_name[strand]] if strand else self.queries
        gold = [(query.name, *pair) for query in queries for pair in query.gold]
        copies = min(rules.copies, pairs // 4)
        return copies, min(rules.repeats, pairs // 10) if copies or gold else 0, gold

    def screens_in(self, strand: str) -> int:
        """Count one HIT's pairs with its checks."""
        copies, repeats, gold = self.checks_in(strand)
        return self.pairs_in(strand) + copies + repeats + len(gold)

    def minutes(self, terms: Terms) -> int:
        """Estimate the longest HIT's duration, reading and practice included."""
        pace = terms.seconds_per_pair or (8 if self.procedure.task == "search" else 2.5)
        screens = max(map(self.screens_in, self.strands)) + len(self.practice)
        return math.ceil((_READING_SECONDS + screens * pace) / 60)

    def items(self) -> list[str]:
        """List every image that a worker may see."""
        shown = [item for pair in self.practice for item in (pair.target, pair.better, pair.worse)]
        for query in self.queries:
            shown += [query.target, *query.pool]
            shown += [item for group in (*query.lists.values(), *query.gold) for item in group]
        return [item for item in dict.fromkeys(shown) if item]
