"""What a HIT costs and what it must pay, with no network call."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

from evalkit_hits.recruiters.settings import NAMES, RecruitSettings
from evalkit_hits.settings import Terms

CENT = Decimal("0.01")
MTURK_LARGE_HIT = 10
"""From this many assignments MTurk's fee doubles, and a smaller HIT cannot grow to it."""

_FEES = {"local": Decimal(0), "mturk": Decimal(20), "prolific": Decimal("42.8")}
_PROLIFIC_HOURLY = {"GBP": Decimal(6), "USD": Decimal(8)}


def money(amount: Decimal, currency: str) -> str:
    """Write an amount with its currency."""
    return f"{amount.quantize(CENT, ROUND_HALF_UP):,} {currency}"


def round_up(amount: Decimal) -> Decimal:
    """Round up to a cent."""
    return amount.quantize(CENT, ROUND_CEILING)


def per_place(total: Decimal, places: int) -> Decimal:
    """Share a total among places, finely enough that they add up to it and never to more."""
    return (total / places).quantize(Decimal("1e-9"), ROUND_FLOOR)


def hourly(reward: Decimal, minutes: float) -> Decimal:
    """Return the hourly wage of a reward earned in so many minutes, rounded down to a cent."""
    return (reward * 60 / Decimal(str(minutes))).quantize(CENT, ROUND_FLOOR)


def fair_hourly(recruit: RecruitSettings) -> Decimal:
    """Return the wage that a top-up reaches: ``min_hourly``, or else Prolific's minimum, on any recruiter."""
    floor = _PROLIFIC_HOURLY.get(recruit.currency, Decimal(0))
    if recruit.min_hourly is None:
        return floor
    return max(floor, recruit.min_hourly) if recruit.recruiter == "prolific" else recruit.min_hourly


def with_fee(recruit: RecruitSettings, amount: Decimal) -> Decimal:
    """Add to a payment the recruiter's ordinary fee."""
    usual = _FEES[recruit.recruiter]
    percent = usual if recruit.fee_percent is None or recruit.recruiter == "mturk" else recruit.fee_percent
    return amount + round_up(amount * percent / 100)


def price_of_hit(recruit: RecruitSettings, *, places: int) -> Decimal:
    """Return one HIT's reward with fees, in a batch of ``places``. On Prolific this is an estimate."""
    if recruit.recruiter != "mturk":
        return with_fee(recruit, recruit.reward)
    percent = (40 if places >= MTURK_LARGE_HIT else 20) + 5 * recruit.mturk.masters
    return recruit.reward + round_up(recruit.reward * percent / 100)


def faults(terms: Terms, minutes: int) -> list[str]:
    """List what keeps a batch from opening on these terms, when its HIT takes ``minutes``."""
    recruit, name = terms.recruit, NAMES[terms.recruit.recruiter]
    platform, prolific = recruit.recruiter != "local", recruit.recruiter == "prolific"
    wage = fair_hourly(recruit) if prolific or recruit.min_hourly else Decimal(0)
    least = max(round_up(wage * minutes / 60), CENT * platform)
    whose = "recruit.min_hourly" if wage == recruit.min_hourly else f"{name}'s minimum"
    rate = f" of {money(wage, recruit.currency)} an hour" if wage else ""
    found = {
        f"recruit.reward: {money(recruit.reward, recruit.currency)} for {minutes} min is under {whose}"
        f"{rate}. Pay at least {money(least, recruit.currency)}.": recruit.reward < least,
        "recruit.currency: Prolific pays in GBP or USD. Write your account's.": prolific
        and recruit.currency not in _PROLIFIC_HOURLY,
        f"recruit.public_url: {name} needs the HTTPS address at which `evalkit serve` is reached. Add it.": (
            platform and not recruit.public_url
        ),
        "contact: a paid study must say whom workers can write to. Add it.": (platform or recruit.reward > 0)
        and not terms.contact,
        f"title: {name} needs a title of 1 to 128 characters.": platform and not 0 < len(terms.title) <= 128,
    }
    return [fault for fault, present in found.items() if present]
