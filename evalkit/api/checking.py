"""Find everything that is wrong with an experiments.yaml."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.studies.freezing import Prepared, changes, draft_of, notes_on_newcomers, refusal
from evalkit.studies.project import FILE, Project, load_project
from evalkit.studies.unused_settings import unused_settings
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.settings import check_names
from evalkit_hits.records import Launched
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.store.database import Store
from evalkit_hits.store.studies import find_study
from evalkit_hits.tasks import task_of

if TYPE_CHECKING:
    from evalkit.studies.building import Draft
    from evalkit_analysis.groups import Groups


@dataclass(frozen=True)
class Checked:
    """One study's problems and, if its design could be drawn, what it needs."""

    study: str
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()
    queries: int = 0
    hits: int = 0
    votes: int = 0
    minutes_per_hit: int = 0
    groups: int = 0
    megabytes_per_hit: float | None = None
    people: int = 0
    """How many can finish the study, if each does every HIT that they are offered and passes the checks."""

    @property
    def minutes(self) -> int:
        """Workers' time in all."""
        return self.hits * self.minutes_per_hit


def check(study: str | None = None, *, file: str | Path = FILE, progress: Progress = silent) -> list[Checked]:
    """Check one study or all: settings, tables, images, and edits to a launched design."""
    project = load_project(file)
    with project.store() as store:
        return [_check(project, store, name, progress) for name in ([study] if study else project.entries)]


def _check(project: Project, store: Store, name: str, progress: Progress) -> Checked:
    settings, problems = project.salvage(name)
    if settings is None:
        return Checked(name, tuple(problems))

    if launched := find_study(store, name):
        source: Launched | Draft = launched
        design, notes = launched.design, list[str]()
        try:
            changed = [] if problems else changes(project, store, launched, settings, progress)
            notes += notes_on_newcomers(project, launched, settings)
        except EvalkitError as error:
            changed = [str(error)]
        if changed:
            problems.append(refusal(name, changed))
    else:
        draft = draft_of(project, name, settings, progress)
        problems += [
            f"{name}: {problem}"
            for problem in (*draft.problems, *draft.questions, *unused_settings(settings))
        ]
        if draft.design is None:
            return Checked(name, tuple(problems), tuple(draft.notes))
        source = draft
        design, notes = draft.design, draft.notes

    task, workers = task_of(design), settings.hits_per_block(design)
    if not launched:
        notes += task.weak_checks()
    minutes = task.minutes(settings.terms)
    recruiter = recruiter_for(settings.recruit)
    problems += [f"{name}: {fault}" for fault in recruiter.faults(settings.terms, minutes)]
    notes += filter(None, [recruiter.missing_address()])
    if problems:
        return Checked(name, tuple(problems), tuple(notes))
    hits, recruit = workers * len(task.blocks), settings.recruit
    if design.earlier and recruit.reward:
        rewards = f"{hits * recruit.reward:,.2f} {recruit.currency}"
        notes.insert(0, f"Its rewards come to {rewards}. `evalkit launch {name} --dry-run` adds the fees.")
    from evalkit.studies.metrics import check_metrics

    try:
        groups = Prepared(name, settings, design, source).groups(store)
        check_names(settings.analysis.names, design.methods)
        notes += check_metrics(settings, design)
    except EvalkitError as error:
        return Checked(name, (f"{name}: {error}",), tuple(notes))
    return Checked(
        name,
        problems=(),
        notes=(*_about_groups(groups, len(design.queries)), *notes),
        queries=len(design.queries),
        hits=hits,
        votes=workers * sum(map(task.votes_in, task.blocks)),
        minutes_per_hit=minutes,
        groups=groups.count,
        megabytes_per_hit=design.megabytes,
        people=task.enough_people(workers, settings.terms),
    )


def _about_groups(groups: "Groups", queries: int) -> Iterator[str]:
    if groups.all_alike:
        yield f"All {queries:,} queries are 1 group, so the verdicts will hold for that group alone."
    if groups.of_query is not None:
        yield (
            f"Its {queries:,} queries form {groups.count:,} groups. Verdicts take the groups as the sample, "
            "so more groups help far more than more queries in each."
        )
