"""Pick the recruiter that a study names. A platform's client library is imported only when it is called."""

from evalkit_hits.recruiters.base import Platform, Recruiter
from evalkit_hits.recruiters.calls import missing_credentials
from evalkit_hits.recruiters.local import Local
from evalkit_hits.recruiters.settings import RecruitSettings


def platform_for(settings: RecruitSettings) -> Platform | None:
    """Return the platform for these settings, or None for a plain link."""
    if settings.recruiter == "mturk":
        from evalkit_hits.recruiters.mturk import MTurk

        return MTurk(settings)
    if settings.recruiter == "prolific":
        from evalkit_hits.recruiters.prolific import Prolific

        return Prolific(settings)
    return None


def recruiter_for(settings: RecruitSettings) -> Recruiter:
    """Return the recruiter for these settings."""
    return platform_for(settings) or Local()


def ready() -> list[str]:
    """Name the recruiters whose workers this process can admit. Prolific's are verified through its API."""
    return ["local", "mturk", *([] if missing_credentials("prolific") else ["prolific"])]
