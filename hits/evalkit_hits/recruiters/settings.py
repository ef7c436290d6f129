"""The `recruit:` block of a study."""

from decimal import Decimal
from typing import Literal

from pydantic import Field

from evalkit_analysis.settings import Settings


class RecruitSettings(Settings):
    """Where workers come from and what they are paid."""

    recruiter: Literal["local", "mturk", "prolific"] = "local"
    reward: Decimal = Field(Decimal(0), ge=0, decimal_places=2)
    currency: str = Field("USD", pattern=r"^[A-Z]{3}$")
    budget: Decimal | None = Field(None, ge=0, decimal_places=2)
    public_url: str = ""
    id_parameter: str = "worker"
    completion_url: str = ""
