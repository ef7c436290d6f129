"""Check, before anything is spent, that workers would reach the study."""

from urllib.parse import quote

from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.records import Launched
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.recruiters.calls import http
from evalkit_hits.settings import RecruitSettings


def check_address(study: Launched, recruit: RecruitSettings) -> None:
    """Refuse unless the public address reaches this very study, on a server that can admit its workers."""
    import httpx

    where = f"recruit.public_url: {recruit.public_url}"
    fix = (
        "Run `evalkit serve` on this study's database behind that address, and try again. Nothing was spent."
    )
    try:
        reply = http().get(f"{recruit.public_url}/s/{quote(study.name)}/mark", timeout=15)
        found = reply.json() if reply.status_code == 200 else None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise EvalkitError(f"{where} cannot be reached ({error}). {fix}") from None
    except ValueError:
        found = None
    if not isinstance(found, dict) or found.get("mark") != study.mark:
        raise EvalkitError(f"{where} answers (HTTP {reply.status_code}), but not with this study. {fix}")
    if recruit.recruiter not in found.get("recruiters", ()):
        needed = " and ".join(recruiter_for(recruit).credentials)
        raise EvalkitError(
            f"{where} could not verify arriving workers. Restart `evalkit serve` with {needed} "
            "set in its environment, or with --sync, which asks for it. Then try again. Nothing was spent."
        )
