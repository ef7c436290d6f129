"""The `analysis:` block of a study, and the base that every block of settings shares."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt

from evalkit_analysis.base.errors import EvalkitError, some, suggestion

Compared = Literal["items", "methods"]
"""What the two sides of a vote are: items of one query's pool, or methods set head to head."""
LEFT_SHARE = {"left": 1.0, "tie": 0.5, "right": 0.0}
"""What each answer gives the left side."""
Scale = Literal["log", "elo", "jod"]
"""The unit in which a leaderboard shows its scores."""


@dataclass(frozen=True)
class Question:
    """What workers are asked about a pair. A study's only question needs no ``criterion``."""

    criterion: str
    ask: str
    hidden: tuple[str, ...] = ()
    """Which of the "reference" and the "prompt" are out of sight meanwhile."""


class Settings(BaseModel):
    """A block of experiments.yaml: frozen, with no unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class AnalysisSettings(Settings):
    """How votes are analysed. The defaults are the papers' values."""

    rings: tuple[PositiveInt, ...] = Field(default=(5, 10, 15, 20, 25, 30, 35, 40), min_length=1)
    ring_rule: Literal["either", "both"] = "either"
    baseline: str | None = None
    ours: str | None = None
    """The method from whose side votes between methods are analysed. The default is the study's own."""
    names: dict[str, str] = Field(default_factory=dict)
    """What the report calls each method, in the order in which it lists them."""
    cutoff: PositiveInt = 30
    svm_c: PositiveFloat = 1.0
    resamples: int = Field(default=1000, ge=20, le=100_000)
    seed: int = 0
    scale: Scale = "log"
    lower_is_better: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()


def check_names(names: Mapping[str, str], methods: Collection[str]) -> None:
    """Refuse in `AnalysisSettings.names` the name of no method, and one name for two."""
    for method in sorted(names.keys() - set(methods)):
        hint = suggestion(method, methods) or f" Choose from {some(methods)}."
        raise EvalkitError(f"analysis.names: no method is named {method!r}.{hint}")
    shown = {method: names.get(method, method).strip() for method in methods}
    uses = Counter(["", *shown.values()])
    if alike := [method for method, name in shown.items() if uses[name] > 1]:
        raise EvalkitError(f"analysis.names: give each of {some(alike)} a name of its own.")
