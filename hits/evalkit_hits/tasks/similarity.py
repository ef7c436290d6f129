"""`task: similarity`: which of two candidates is more like a target (Scheirer et al. 2012, section 5.2)."""

from collections.abc import Iterator

from evalkit_analysis.base.errors import some
from evalkit_hits.design import Design
from evalkit_hits.tasks.pooled import INSTRUCTIONS, PooledTask

NAMED_RESPECT = "Where words are given, judge only what they name."
WORDS_QUESTION = "Which image fits the description better?"
WORDS_INSTRUCTIONS = (
    "You will see a description and two images. Choose the one that fits it better. If it is close, or "
    "neither fits, go with your first impression."
)


class Similarity(PooledTask):
    """Words beside a target name the respect in which images are compared. Without one they are the query."""

    default_question = "Which image looks more like the one on top?"
    default_instructions = INSTRUCTIONS.format(focus=NAMED_RESPECT)
    before_words = "With respect to "
    activity = "chose which of two candidate images was closer to a target"

    def __init__(self, design: Design) -> None:
        if not any(query.target for query in design.queries):
            self.default_question, self.default_instructions = WORDS_QUESTION, WORDS_INSTRUCTIONS
            self.before_words = ""
            self.activity = "chose which of two candidate images better fitted a description"
        super().__init__(design)

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        in_words = [query.name for query in self.design.queries if not query.target]
        if 0 < len(in_words) < len(self.design.queries):
            yield f"only some queries lack a target: {some(in_words)}. Give them one, or their own study."

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if not (first := self.design.queries[0]).target:
            yield f"The queries are words with no target image, such as “{first.text}”."

    def default_workers(self) -> int:
        return 100


TASK = Similarity
