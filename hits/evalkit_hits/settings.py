"""The settings that decide what workers see. `Procedure` is frozen at launch; `Terms` go with a batch."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from evalkit_analysis.settings import Settings
from evalkit_hits.recruiters.settings import RecruitSettings


class PoolSettings(Settings):
    """A query's candidates. ``method`` lets one method pick them, in place of all in turn."""

    nearest: int = Field(default=40, ge=2, le=900)
    random: int = Field(default=10, ge=0, le=100)
    method: str | None = None


class AdaptiveSettings(Settings):
    """Choose pairs from the votes so far, to sharpen the ``top`` of the order (or all of it, if null)."""

    top: PositiveInt | None = 10
    stop_at: float | None = Field(default=None, gt=0, lt=1)


class QualitySettings(Settings):
    """The checks mixed into a HIT, and the rules that exclude one."""

    copies: NonNegativeInt = 10
    repeats: NonNegativeInt = 4
    gold: Path | None = None
    max_missed: float = Field(default=0.25, ge=0, le=1)
    min_seconds: float = Field(default=0.4, ge=0)
    max_one_side: float = Field(default=0.9, ge=0.5, le=1)


class Procedure(Settings):
    """What a HIT is."""

    task: Literal["similarity", "swap", "search"]
    question: str = ""
    instructions: str = ""
    pool: PoolSettings = Field(default_factory=PoolSettings)
    pairs: int = Field(default=100, ge=1, le=2000)
    list_length: int = Field(default=10, ge=1, le=30)
    cant_tell: bool = False
    adaptive: AdaptiveSettings | None = None
    quality: QualitySettings | None = Field(default_factory=QualitySettings)
    practice: Path | None = None
    image_size: int = Field(default=640, ge=32, le=4096)
    seed: int = 0


class Terms(Settings):
    """What a batch offers its workers. A later batch may differ."""

    title: str = "Compare images"
    consent: str = ""
    contact: str = ""
    seconds_per_pair: float | None = Field(default=None, gt=0, le=3600)
    hold_minutes: float = Field(default=20, gt=0, le=100_000)
    hits_per_worker: PositiveInt | None = None
    cdn: str = Field(default="", pattern=r"^(https?://[\w.:/\-]+)?$")
    recruit: RecruitSettings = Field(default_factory=RecruitSettings)
