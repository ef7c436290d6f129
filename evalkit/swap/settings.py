"""The `swap:` block of a study."""

from pathlib import Path

from pydantic import Field, PositiveInt

from evalkit_analysis.settings import Settings

BASELINE = "cosine"
DEFAULT_METHOD = "caption-ridge"
TEST_SHARE = 0.4


class SwapSettings(Settings):
    """Which methods a swap study compares, and on which images.

    Attributes
    ----------
    methods
        Names from `evalkit.swap.methods.METHODS`. The baseline, ``cosine``, is always included.
    queries
        How many targets to draw, unless the study names a queries table.
    test_share
        The share of each class that is held out as targets and candidates. The rest trains the methods.
    split
        A table of ``item`` and ``split`` (``train`` or ``test``), in place of a random split.
    classemes
        A features file of classifier outputs, which the ``classemes`` method needs.
    """

    methods: tuple[str, ...] = Field(default=(BASELINE, "attributes", DEFAULT_METHOD), min_length=1)
    queries: PositiveInt = 50
    test_share: float = Field(default=TEST_SHARE, gt=0, lt=1)
    split: Path | None = None
    classemes: Path | None = None
