"""The address at which workers reach a study."""

from urllib.parse import quote

from evalkit_analysis.errors import EvalkitError
from evalkit_hits.records import Batch, Launched
from evalkit_hits.recruiters.calls import http
from evalkit_hits.recruiters.settings import RecruitSettings


def workers_link(study: str, batch: Batch, *, site: str = "http://127.0.0.1:8000") -> str:
    """Return a batch's link. A platform adds its own ids; in a plain link ``ID`` stands for the worker's."""
    recruit = batch.terms.recruit
    start = f"{recruit.public_url or site}/s/{quote(study)}"
    return f"{start}?{recruit.id_parameter}=ID" if batch.recruiter == "local" else f"{start}/{batch.number}"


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
        raise EvalkitError(
            f"{where} could not verify arriving workers. Restart `evalkit serve` with PROLIFIC_API_TOKEN "
            "set in its environment, and try again. Nothing was spent."
        )
