"""The `recruit:` block of a study."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from evalkit_analysis.settings import Settings

Amount = Annotated[Decimal, Field(ge=0, le=10_000_000, decimal_places=2)]
NAMES = {"local": "a plain link", "mturk": "MTurk", "prolific": "Prolific"}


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
    """The ends of a Prolific filter, both included."""

    lower: int
    upper: int


class ProlificSettings(Settings):
    """Where the study is filed, and who may take it. ``filters`` are by Prolific's filter id."""

    project: str = Field(default="", pattern=r"^[0-9A-Za-z]*$")
    devices: tuple[Literal["desktop", "tablet", "mobile"], ...] = ()
    filters: dict[str, tuple[str, ...] | Range] = Field(default_factory=dict)


class RecruitSettings(Settings):
    """Where workers come from and what they are paid."""

    recruiter: Literal["local", "mturk", "prolific"] = "local"
    reward: Amount = Decimal(0)
    currency: str = Field(default="USD", pattern=r"^[A-Z]{3}$")
    budget: Amount | None = None
    min_hourly: Amount | None = None
    fee_percent: Decimal | None = Field(default=None, ge=0, le=100)
    public_url: str = ""
    id_parameter: str = Field(default="worker", pattern=r"^[\w.\-]+$")
    completion_url: str = ""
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

    @model_validator(mode="after")
    def _mturk_pays_dollars(self) -> Self:
        if self.recruiter == "mturk" and self.currency != "USD":
            raise ValueError("MTurk pays in USD only, so change the currency and the reward")
        return self

    @property
    def sandbox(self) -> bool:
        """Whether the workers and the money are make-believe."""
        return self.recruiter == "mturk" and not self.mturk.production


def is_private(url: str) -> bool:
    """Tell whether what is sent to an address is safe from listeners: HTTPS, or HTTP on this computer."""
    loopback = r"http://(localhost|127(\.\d{1,3}){3}|\[::1\])"
    return bool(re.fullmatch(rf"(https://[\w.\-]+|{loopback})(:\d{{1,5}})?(/[!-~]*)?", url))
