"""Give the dashboard the same powers as the commands."""

import threading
from collections.abc import Sequence

from evalkit.api.recruiting import launch_quoted, quote_prepared
from evalkit.api.report_process import analyze_in_subprocess
from evalkit.studies.freezing import Prepared, prepare
from evalkit.studies.project import Project, load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.batches.quoting import Quote
from evalkit_hits.records import Launched
from evalkit_hits.settings import Terms
from evalkit_hits.store import studies
from evalkit_hits.store.database import Store
from evalkit_hits.store.ledger import fingerprint
from evalkit_hits.web.dashboard.controls import Proposal, Report


class ProjectControls:
    """See `Controls`. The file is read again at each call."""

    def __init__(self, project: Project, store: Store) -> None:
        self._file, self._store = project.file, store
        self._reports = project.file.parent / ".evalkit" / "reports"
        self._making: dict[str, threading.Thread] = {}
        self._failures: dict[str, str] = {}
        self._one_at_a_time = threading.Lock()

    def names(self) -> Sequence[str]:
        return list(load_project(self._file).entries)

    def rehearse(self, study: str, scratch: Store) -> tuple[Launched, Terms]:
        project = load_project(self._file)
        terms = project.study(study).terms
        if launched := studies.find_study(self._store, study):
            pictures = studies.pictures(self._store, launched.id)
            return studies.freeze(scratch, study, launched.design, pictures=pictures, documents={}), terms
        return prepare(project, scratch, study).freeze(scratch), terms

    def propose(self, study: str, workers: int | None) -> Proposal:
        prepared, quote, seal = self._quote(study, workers)
        if isinstance(prepared.source, Launched):
            return Proposal(quote.sentences, warnings=(), freezes=False, seal=seal if quote.places else "")
        return Proposal(quote.sentences, warnings=prepared.source.notes, freezes=True, seal=seal)

    def launch(self, study: str, workers: int | None, seal: str) -> None:
        prepared, quote, seal_now = self._quote(study, workers)
        if not quote.places:  # a second click, or another run has launched it
            return
        if seal != seal_now:
            raise EvalkitError(
                f"{study} was not launched, because its files or its price changed after you were asked. "
                "Go back, and launch it again to see what it is now."
            )
        launch_quoted(self._store, prepared, quote, workers)

    def _quote(self, study: str, workers: int | None) -> tuple[Prepared, Quote, str]:
        """Quote a launch, with a seal over the settings, the design, its images and the price."""
        project = load_project(self._file)
        prepared = prepare(project, self._store, study)
        quote = quote_prepared(self._store, prepared, workers)
        images = None if isinstance(prepared.source, Launched) else prepared.source.image_hashes
        seal = fingerprint(
            project.entries, prepared.design.model_dump_json(), images, quote.places, quote.confirmation
        )
        return prepared, quote, seal

    def start_report(self, study: str) -> None:
        if not self.report(study).making:
            self._failures.pop(study, None)
            self._making[study] = threading.Thread(target=self._make_report, args=(study,), daemon=True)
            self._making[study].start()

    def _make_report(self, study: str) -> None:
        with self._one_at_a_time:
            try:
                analyze_in_subprocess(study, "--real", file=self._file, out=self._reports / study)
            except EvalkitError as error:
                self._failures[study] = str(error)

    def report(self, study: str) -> Report:
        if studies.find_study(self._store, study) is None:
            raise EvalkitError(f"{study} is not launched, so it has no votes.")
        folder = self._reports / study
        return Report(
            folder=folder if (folder / "report.html").exists() else None,
            making=study in self._making and self._making[study].is_alive(),
            failure=self._failures.get(study, ""),
        )
