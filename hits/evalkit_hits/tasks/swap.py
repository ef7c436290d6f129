"""`task: swap`: which image of another class shows the target's situation (Ghodrati et al., section 5.3)."""

import re
from collections.abc import Sequence

from evalkit_hits.design import Design, Query
from evalkit_hits.tasks.pooled import INSTRUCTIONS, PooledTask

SITUATION = "Judge the situation (the place, the action and the objects), not who or what is in it."


def is_swap(queries: Sequence[Query]) -> bool:
    """Tell whether all queries are worded like "− dog + cat"."""
    return all(query.text.startswith(("−", "-")) and "+" in query.text for query in queries)


def swap_legend(design: Design, text: str) -> str:
    """Spell out words like "− dog + cat"."""
    if design.legacy:
        return "(the same situation, with + in place of −)"
    swap = re.fullmatch(r"[−-]([^+]+)\+(.+)", text)
    return f"(the same situation, with {swap[2].strip()} in place of {swap[1].strip()})" if swap else ""


class Swap(PooledTask):
    """The target shows a dog, say, and the candidates cats."""

    across_classes = True
    default_question = "Which image shows a situation more like the one on top?"
    default_instructions = INSTRUCTIONS.format(focus=SITUATION)
    activity = "chose which of two images of another class better matched a target"

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._swaps = is_swap(design.queries)

    def legend(self, text: str) -> str:
        return swap_legend(self.design, text) if self._swaps else ""

    def default_workers(self) -> int:
        return 10


TASK = Swap
