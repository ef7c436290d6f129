"""The consent form, and its version."""

import hashlib
import math

from evalkit_analysis.base.wording import counted
from evalkit_hits.budget import UNTOUCHED_MINUTES
from evalkit_hits.settings import Terms
from evalkit_hits.tasks.base import Task


def consent_text(task: Task, terms: Terms) -> list[str]:
    """Return the form's paragraphs: the researcher's own, then time, pay, data, checks and contact."""
    recruit = terms.recruit
    pay = ""
    checks = "Some pairs check attention. They decide which answers we analyse."
    if recruit.reward:
        checks = (
            "Some pairs check attention. They decide which answers we analyse, never whether you are paid."
        )
        pay = f"Everyone who finishes is paid {recruit.reward:.2f} {recruit.currency}."
    tests = []
    if task.design.practice:
        tests.append("You start with a short practice and have two tries to pass it.")
    if task.procedure.quality:
        tests.append(checks)
    duration = counted(task.minutes(terms), "minute")
    paragraphs = [
        *terms.consent.split("\n\n"),
        f"This is a research study. You will compare images for about {duration}. {pay}",
        _download(task),
        " ".join(tests),
        _hold(terms),
        "We store your id, your choices, their timing, how you viewed the images (size, zoom, touch) and any "
        "comment, but not your IP address. Answers may be published without your id.",
        "Taking part is voluntary. You can stop at any time, and ask for your data to be deleted: contact "
        f"{terms.contact or 'the researcher who sent you here'}.",
    ]
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def _download(task: Task) -> str:
    if task.design.megabytes is None:
        return ""
    more = ", and more if you zoom in" if task.design.layouts else ""
    return f"The page downloads about {math.ceil(task.design.megabytes):,} MB of images{more}."


def _hold(terms: Terms) -> str:
    pause = f"{terms.hold_minutes:g} minute" if terms.hold_minutes == 1 else f"{terms.hold_minutes:g} minutes"
    if terms.hold_minutes > UNTOUCHED_MINUTES:
        pause += f", or do not start within {UNTOUCHED_MINUTES}"
    text = f"Your place is held while you work. If you stop for {pause}, it may go to someone else."
    if terms.recruit.reward:
        text += " You can then finish and be paid only if the study still has room. The page will tell you."
    return text


def consent_version(paragraphs: list[str]) -> str:
    """Name a form by its content, so that any change of wording is a new version."""
    return hashlib.sha256("\n\n".join(paragraphs).encode()).hexdigest()[:12]
