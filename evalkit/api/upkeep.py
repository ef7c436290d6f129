"""Look after running studies: see their state, erase a worker, back up and restore."""

import logging
import shutil
import tempfile
from pathlib import Path

from evalkit.studies.project import FILE, load_project, running_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.payments.spending import unpaid
from evalkit_hits.recruiters.names import name_in
from evalkit_hits.status import StudyStatus, study_status, worker_rows
from evalkit_hits.store.database import Store, Unavailable
from evalkit_hits.store.studies import study_by_id, study_ids

log = logging.getLogger("evalkit")


def status(study: str | None = None, *, file: str | Path = FILE) -> dict[str, StudyStatus | None]:
    """Return the state of one study or of all, by name; None for a study that is not launched."""
    project = running_project(file)
    with project.store() as store:
        ids = study_ids(store)
        if study and str(study) not in ids:
            project.entry(study)
        if project.fault and not ids:
            raise EvalkitError(project.fault)
        names = [study] if study else {**project.entries, **ids}
        return {name: study_status(store, name, ids[name]) if name in ids else None for name in names}


def workers(study: str, *, file: str | Path = FILE) -> list[tuple[str, ...]]:
    """List a study's assignments, newest first, as rows of `evalkit_hits.status.WORKER_COLUMNS`."""
    project = load_project(file)
    with project.store() as store:
        return list(worker_rows(store, project.launched(store, study).id).values())


def dashboard_path(*, file: str | Path = FILE) -> str:
    """Return the path, with its secret, that opens the dashboard on any server of this database."""
    with running_project(file).store() as store:
        return f"/admin/?key={store.keys['dashboard']}"


def forget(worker: str, *, file: str | Path = FILE) -> int:
    """Erase a worker from every study, reopen their HITs, and return how many assignments they had.

    ``worker`` is an id, or else a name, which stands for everyone who entered it at a plain link.
    """
    from evalkit_hits.progress.stopping import stop_decided
    from evalkit_hits.store import people, upkeep

    with load_project(file).store() as store:
        assignments = upkeep.assignments_of(store, worker) or [
            assignment
            for entry in people.ids_under(store, worker)
            for assignment in upkeep.assignments_of(store, entry)
        ]
        if not assignments:
            raise EvalkitError(
                f"No worker has the id or name {worker!r}. `evalkit status --workers` lists them."
            )
        if any(unpaid(store, assignment) for assignment in assignments):
            raise EvalkitError(
                f"{worker} is not paid yet, and could not be once erased. Run `evalkit pay` first."
            )
        for assignment in assignments:
            upkeep.erase(store, assignment)
        for study_id in {assignment.study_id for assignment in assignments}:
            stop_decided(store, study_by_id(store, study_id))  # a verdict may have rested on these votes
        # Two people may share a name, and what is erased cannot be brought back.
        name = name_in(worker) or worker
        if people.ids_under(store, name):
            log.warning(
                'More work is stored under this name. To erase it too, run: evalkit forget "%s"', name
            )
    return len(assignments)


def backup(out: str | Path, *, file: str | Path = FILE) -> Path:
    """Write a consistent copy of the database, images included, to a new SQLite file."""
    from evalkit_hits.store import upkeep

    path = Path(out)
    if path.exists():
        raise EvalkitError(f"{path} already exists. Name a new file, so that no backup is lost.")
    with load_project(file).store() as store:
        upkeep.backup(store, path)
    return path


def restore(source: str | Path, *, file: str | Path = FILE) -> list[str]:
    """Copy a backup into the project's database, which must hold no study. Returns the studies' names."""
    from evalkit_hits.store import upkeep

    not_a_backup = EvalkitError(f"{source} holds no study. Name a file that `evalkit backup` wrote.")
    if not Path(source).is_file():
        raise not_a_backup
    if Path(f"{source}-wal").exists():
        raise EvalkitError(
            f"{source} is a database in use. Run `evalkit backup` on it, and restore that file."
        )
    with tempfile.TemporaryDirectory() as scratch:
        try:  # opening a database may migrate it, and a backup must stay as it is
            saved = Store(Path(shutil.copyfile(source, Path(scratch, "backup"))))
        except Unavailable:
            raise not_a_backup from None
        with saved, load_project(file).store() as store:
            if not study_ids(saved):
                raise not_a_backup
            upkeep.copy(saved, store)
            return list(study_ids(store))
