"""Give the dashboard the same powers as the commands."""

from collections.abc import Sequence
from dataclasses import replace

from evalkit.api.dashboard_reports import Reports, Rounds
from evalkit.api.recruiting import launch_if, under_its_budget
from evalkit.studies.freezing import Prepared, prepare
from evalkit.studies.project import Project, load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.batches.quoting import Quote
from evalkit_hits.batches.switching import change_state
from evalkit_hits.records import BatchState, Launched
from evalkit_hits.settings import Terms
from evalkit_hits.store import reading, studies
from evalkit_hits.store.database import Store
from evalkit_hits.store.ledger import fingerprint
from evalkit_hits.store.pictures import pictures
from evalkit_hits.web.dashboard.controls import Proposal, Report


class ProjectControls:
    """See `Controls`. The file is read again at each call."""

    def __init__(self, project: Project, store: Store) -> None:
        self._file, self._store, self._last_read = project.file, store, project
        self._reports = Reports(project.file.parent / ".evalkit" / "reports")

    def _project(self) -> Project:
        """Read the file or else return it as it was last read, with its fault."""
        try:
            self._last_read = load_project(self._file)
        except EvalkitError as error:
            return replace(self._last_read, fault=str(error))
        return self._last_read

    def outline(self) -> tuple[Sequence[str], Sequence[str]]:
        project = self._project()
        if project.fault:
            return [], [project.fault]
        return list(project.entries), [
            fault for name in project.entries for fault in project.salvage(name)[1]
        ]

    def rehearse(self, study: str, scratch: Store) -> tuple[Launched, Terms]:
        project = load_project(self._file)
        terms = project.study(study).terms
        if launched := studies.find_study(self._store, study):
            copies = pictures(self._store, launched.id)
            return studies.freeze(scratch, study, launched.design, pictures=copies, documents={}), terms
        return prepare(project, scratch, study).freeze(scratch), terms

    def launch(self, study: str, workers: int | None, seal: str) -> Proposal:
        project, proposals = load_project(self._file), []

        def agrees(prepared: Prepared, quote: Quote) -> bool:
            proposals.append(_proposal(project, prepared, quote))
            if seal and quote.places and seal != proposals[0].seal:
                raise EvalkitError(
                    f"{study} was not launched, because its files or its price changed after you were asked. "
                    "Go back, and launch it again to see what it is now."
                )
            return bool(seal)

        launch_if(agrees, project, self._store, study, workers)
        return proposals[0]

    def switch(self, study: str, state: BatchState) -> None:
        project = self._project()
        if project.fault:
            project = replace(project, entries={})
        change_state(self._store, under_its_budget(project, self._store, study), state, number=None)

    def start_report(self, study: str) -> None:
        self._reports.start(self._project(), study, self._rounds(study))

    def report(self, study: str) -> Report:
        return self._reports.latest(self._project(), study, self._rounds(study))

    def _rounds(self, study: str) -> Rounds:
        launched = studies.find_study(self._store, study)
        if launched is None:
            raise EvalkitError(f"{study} is not launched, so it has no votes.")
        rounds = {}
        while launched and launched.name not in rounds:
            rounds[launched.name] = reading.progress(self._store, launched.id)
            earlier = launched.design.earlier
            launched = studies.find_study(self._store, earlier.name) if earlier else None
        return rounds


def _proposal(project: Project, prepared: Prepared, quote: Quote) -> Proposal:
    """Describe a launch, with a seal over the settings, the design, its images and the price."""
    draft = None if isinstance(prepared.source, Launched) else prepared.source
    design, images = prepared.design.model_dump_json(), draft.image_hashes if draft else None
    seal = (
        fingerprint(project.entries, design, images, quote.places, quote.confirmation) if quote.places else ""
    )
    return Proposal(quote.sentences, warnings=draft.notes if draft else (), freezes=bool(draft), seal=seal)
