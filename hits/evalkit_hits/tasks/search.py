"""`task: search`: which of two methods' lists fits some words better (Scheirer et al. 2012, section 5.1)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalkit_hits.design import Design, Query, Trial
from evalkit_hits.pairs import deal_lists
from evalkit_hits.quality import KnownPair
from evalkit_hits.settings import Terms
from evalkit_hits.tasks.base import Dealt, Screen
from evalkit_hits.tasks.head_to_head import HeadToHead


class Search(HeadToHead):
    """A side is a method's whole list."""

    has_target = False

    default_pairs = 30
    seconds_per_pair = 8
    default_question = "Which set of images fits the description better?"
    default_instructions = (
        "You will see a description and two sets of images. Choose the set that fits the description "
        "better as a whole. If it is close, go with your first impression."
    )
    activity = "chose which of two methods' result lists better matched a text query"

    def __init__(self, design: Design) -> None:
        if any(query.target for query in design.queries) and not design.legacy:
            self.default_instructions += " An image on top is an example of what the description asks for."
            if all(query.target for query in design.queries):
                self.default_question = (
                    "Which set of images better fits the description and the example on top?"
                )
        super().__init__(design)

    def usual_hits(self) -> int:
        return 30

    def results(self, query: Query, method: str) -> Sequence[tuple[str, ...]]:
        return [query.lists[method]]

    def problems(self) -> Iterator[str]:
        length = self.procedure.list_length
        for query in self.design.queries:
            for method, results in query.lists.items():
                if len(results) < length:
                    yield (
                        f"query {query.name!r} has too few candidates: {method} ranks {len(results)}, and a "
                        f"list shows {length}. Rank more, or lower list_length."
                    )
        yield from super().problems()


class FirstSearch(Search):
    """A search study that version 1 launched. Each HIT shows every query once, identical lists or not."""

    unused_settings = (*Search.unused_settings, (("pairs",), "it was launched to show each query once"))
    default_instructions = (
        f"{Search.default_instructions} Where the description tells you which set to choose, choose that one."
    )

    def pairs_in(self, block: str) -> int:
        return len(self.design.queries)

    def hits_per_worker(self, hits: int) -> int:
        return 1

    def enough_people(self, workers: int, terms: Terms) -> int:
        return workers

    def further_hit(self, own: Sequence[Dealt], offered: Sequence[Dealt]) -> int | None:
        return None

    def deal(
        self, block: str, rng: np.random.Generator, *, earlier: Sequence[Dealt] = ()
    ) -> Iterator[NDArray[np.intp]]:
        return deal_lists(len(self.design.queries), len(self.design.methods), rng, earlier=earlier)

    def automatic(self, cast: Counter[frozenset[str]]) -> dict[str, NDArray[Any]]:
        return super().automatic(Counter())

    def obvious_pair(self, block: str, rng: np.random.Generator) -> KnownPair:
        """Draw any two lists. With no target to copy, the screen says outright which to choose."""
        chosen, other = rng.permutation(self.design.methods)[:2].tolist()
        query = self.design.queries[int(rng.integers(len(self.design.queries)))]
        return KnownPair(query.name, chosen, other)

    def screen(self, trial: Trial) -> Screen:
        screen = super().screen(trial)
        told = f"This is a check: choose the {trial.correct} set"
        return screen._replace(text=told) if trial.kind == "copy" else screen


TASK = Search
FIRST_TASK = FirstSearch
