"""Pick the recruiter that a study names."""

from evalkit_hits.recruiters.base import Recruiter
from evalkit_hits.recruiters.local import Local
from evalkit_hits.recruiters.settings import RecruitSettings


def recruiter_for(settings: RecruitSettings) -> Recruiter:
    """Return the recruiter for these settings."""
    return Local()
