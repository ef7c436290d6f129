"""Launch, pause, resume and close a study's batches."""

from pathlib import Path

from evalkit.studies.freezing import prepare
from evalkit.studies.project import FILE, load_project
from evalkit_analysis.progress import Progress, silent
from evalkit_hits.records import Batch
from evalkit_hits.store.batches import open_batch


def launch(
    study: str, *, file: str | Path = FILE, workers: int | None = None, progress: Progress = silent
) -> Batch | None:
    """Freeze a study's design and open a batch."""
    project = load_project(file)
    with project.store() as store:
        prepared = prepare(project, store, study, progress=progress)
        return open_batch(
            store,
            prepared.freeze(store),
            prepared.study.terms,
            workers=workers or prepared.study.hits_per_query,
        )
