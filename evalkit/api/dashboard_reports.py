"""Make the dashboard's reports in the background, and remember what each was made from."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from evalkit.api.report_process import analyze_in_subprocess
from evalkit.studies.project import Project
from evalkit_analysis.base.atomic import replacing
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.store.ledger import fingerprint
from evalkit_hits.store.reading import StudyProgress
from evalkit_hits.web.dashboard.controls import Report

_MADE = ".made.json"
Rounds = Mapping[str, StudyProgress]
"""The progress of a study and of those that it extends, by name."""


class Reports:
    """The reports of one project. Each method takes the settings and the study's rounds as they now are."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._making: dict[str, threading.Thread] = {}
        self._failures: dict[tuple[str, str], str] = {}
        self._one_at_a_time = threading.Lock()

    def latest(self, project: Project, study: str, rounds: Rounds) -> Report:
        """Say how a study's report stands. An answer or a failure holds until votes or settings change."""
        making = study in self._making and self._making[study].is_alive()
        folder, inputs = self._folder / study, _inputs(project, rounds)
        made = json.loads((folder / _MADE).read_text("utf-8")) if (folder / _MADE).exists() else {}
        return Report(
            folder=folder if (folder / "report.html").exists() else None,
            making=making,
            failure=self._failures.get((study, inputs), ""),
            votes=made.get("votes"),
            votes_now=rounds[study].votes,
            answer=made["answer"] if made.get("inputs") == inputs else "",
            fault=project.fault,
        )

    def start(self, project: Project, study: str, rounds: Rounds) -> None:
        """Begin a report, unless one is being made."""
        if not self.latest(project, study, rounds).making:
            self._failures.pop((study, _inputs(project, rounds)), None)
            thread = threading.Thread(target=self._make, args=(project, study, rounds), daemon=True)
            self._making[study] = thread
            thread.start()

    def _make(self, project: Project, study: str, rounds: Rounds) -> None:
        folder, inputs = self._folder / study, _inputs(project, rounds)
        try:
            with self._one_at_a_time, _readable_file(project) as file:
                printed = analyze_in_subprocess(study, "--real", file=file, out=folder)
            made = {"inputs": inputs, "votes": rounds[study].votes, "answer": printed.splitlines()[0]}
            with replacing(folder / _MADE) as scratch:
                scratch.write_text(json.dumps(made), "utf-8")
        except (EvalkitError, OSError) as error:
            self._failures[study, inputs] = str(error)


def _inputs(project: Project, rounds: Rounds) -> str:
    """Name all that a report depends on: each round's votes and settings, and the tables read afresh."""
    votes = [(each.votes, [batch.finished for batch in each.batches]) for each in rounds.values()]
    last_read = replace(project, fault="")
    settings = [last_read.salvage(name)[0] for name in rounds if name in project.entries]
    tables = [file for each in settings if each for file in (each.queries, each.metrics, each.item_features)]
    edited = [file.stat().st_mtime_ns for file in tables if file and file.exists()]
    return fingerprint(votes, [project.entries.get(name) for name in rounds], edited)


@contextmanager
def _readable_file(project: Project) -> Iterator[Path]:
    """Yield the project's file or, while that has a fault, a copy beside it of what was last read."""
    if not (project.fault and project.entries):
        yield project.file
        return
    with NamedTemporaryFile("w", dir=project.file.parent, prefix=".", suffix=".yaml", delete=False) as copy:
        json.dump({"database": project.database, "studies": project.entries}, copy)
    try:
        yield Path(copy.name)
    finally:
        Path(copy.name).unlink()
