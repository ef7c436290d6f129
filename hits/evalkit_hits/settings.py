"""The settings that decide what workers see. `Procedure` is frozen at launch; `Terms` go with a batch."""

import re
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from evalkit_analysis.settings import Settings

TaskName = Literal["similarity", "swap", "search", "compare"]
"""Each is a module of `evalkit_hits.tasks`."""
RecruiterName = Literal["local", "mturk", "prolific"]
"""Each is a module of `evalkit_hits.recruiters`."""
Unused = tuple[tuple[str, ...], str]
"""Some settings by dotted key, and why a study has no use for them."""
Amount = Annotated[Decimal, Field(ge=0, le=10_000_000, decimal_places=2)]
MOST_QUESTIONS = 10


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


class QuestionSettings(Settings):
    """One of several questions. Words alone stand for ``ask``. Without ``show``, it shows all there is."""

    ask: str = Field(min_length=1)
    show: tuple[Literal["reference", "prompt"], ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _words_alone(cls, given: object) -> object:
        return {"ask": given} if isinstance(given, str) else given

    @field_validator("show", mode="before")
    @classmethod
    def _or_by_column(cls, given: object) -> object:
        """Also take the names that the two have in a queries table, and one name without brackets."""
        names = [given] if isinstance(given, str) else given
        if not isinstance(names, list | tuple):
            return given
        return [{"target": "reference", "text": "prompt"}.get(str(name), name) for name in names]


class Procedure(Settings):
    """What a HIT is."""

    task: TaskName
    ours: str | None = Field(default=None, min_length=1)
    """The method that meets each of the others, which do not meet each other."""
    question: str = ""
    questions: dict[str, QuestionSettings] = Field(default_factory=dict, max_length=MOST_QUESTIONS)
    """In place of ``question``: by criterion, what is asked about every pair."""
    instructions: str = ""
    pool: PoolSettings = Field(default_factory=PoolSettings)
    pairs: int = Field(default=100, ge=1, le=2000)
    list_length: int = Field(default=10, ge=1, le=30)
    cant_tell: bool = False
    stop_early: bool = True
    """Whether a compare study stops asking about a pair of methods once it is decided."""
    adaptive: AdaptiveSettings | None = None
    quality: QualitySettings | None = Field(default_factory=QualitySettings)
    practice: Path | None = None
    image_size: int = Field(default=640, ge=32, le=4096)
    min_screen: tuple[PositiveInt, PositiveInt] | None = None
    """The least width and height of a worker's screen, in CSS pixels."""
    seed: int = 0

    @field_validator("questions", mode="before")
    @classmethod
    def _named(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError("give each a name, as in {realism: Which looks more real?, fidelity: …}")
        names = {str(name).strip().casefold() for name in given} - {""}
        if len(names) < len(given):
            raise ValueError("give each question a name of its own, and not only by its capitals")
        return {str(name).strip(): question for name, question in given.items()}

    @field_validator("min_screen", mode="before")
    @classmethod
    def _is_a_size(cls, size: object) -> object:
        if size is None or isinstance(size, list | tuple):
            return size
        if sides := re.fullmatch(r"(\d+) *[xX×] *(\d+)", str(size)):
            return int(sides[1]), int(sides[2])
        raise ValueError("write a width and a height, such as 1280x720")


class MTurkSettings(Settings):
    """Who may take the HIT, and whether it is real."""

    production: bool = False
    lifetime_days: int = Field(default=7, ge=1, le=365)
    countries: tuple[Annotated[str, Field(pattern=r"^[A-Z]{2}$")], ...] = Field(default=(), max_length=30)
    min_approval: int = Field(default=0, ge=0, le=100)
    min_hits: NonNegativeInt = 0
    adults: bool = False
    masters: bool = False
    qualifications: tuple[str, ...] = Field(default=(), max_length=5)


class Range(Settings):
    """The ends of a Prolific filter, both included. One may be left out."""

    lower: int | FiniteFloat | date | None = None
    upper: int | FiniteFloat | date | None = None

    @model_validator(mode="after")
    def _has_an_end(self) -> "Range":
        if self.lower is None and self.upper is None:
            raise ValueError("give `lower`, `upper` or both")
        return self


class ProlificSettings(Settings):
    """Where the study is filed, and who may take it. ``filters`` are by Prolific's filter id."""

    project: str = Field(default="", pattern=r"^[0-9A-Za-z]*$")
    devices: tuple[Literal["desktop", "tablet", "mobile"], ...] = ()
    filters: dict[str, tuple[str, ...] | Range] = Field(default_factory=dict)
    content_warning: Literal["sensitive", "explicit"] | None = None
    content_warning_details: str = ""

    @model_validator(mode="after")
    def _details_have_a_warning(self) -> "ProlificSettings":
        if self.content_warning_details and not self.content_warning:
            raise ValueError("content_warning_details needs `content_warning: sensitive` or `explicit`")
        return self


class RecruitSettings(Settings):
    """Where workers come from and what they are paid."""

    recruiter: RecruiterName = "local"
    reward: Amount = Decimal(0)
    currency: str = Field(default="USD", pattern=r"^[A-Z]{3}$")
    budget: Amount | None = None
    min_hourly: Amount | None = None
    fee_percent: Decimal | None = Field(default=None, ge=0, le=100)
    public_url: str = ""
    id_parameter: str = Field(default="worker", pattern=r"^[\w.\-]+$")
    completion_url: str = Field(default="", repr=False)  # it may hold a panel's token
    mturk: MTurkSettings = Field(default_factory=MTurkSettings)
    prolific: ProlificSettings = Field(default_factory=ProlificSettings)

    @field_validator("public_url")
    @classmethod
    def _is_a_site(cls, url: str) -> str:
        if url and not (is_private(url) and not set(url) & set("?#@")):
            raise ValueError("write the site's HTTPS address alone, such as https://study.example.org")
        return url.rstrip("/")

    @field_validator("completion_url")
    @classmethod
    def _is_a_link(cls, url: str) -> str:
        if url and not url.startswith(("https://", "http://")):
            raise ValueError("write a whole address, starting with https://")
        return url


def is_private(url: str) -> bool:
    """Tell whether what is sent to an address is safe from listeners: HTTPS, or HTTP on this computer."""
    loopback = r"http://(localhost|127(\.\d{1,3}){3}|\[::1\])"
    return bool(re.fullmatch(rf"(https://[\w.\-]+|{loopback})(:\d{{1,5}})?(/[!-~]*)?", url))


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
