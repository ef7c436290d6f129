"""Stop spending on the pairs of methods that a compare study has decided, and close it when all are."""

from typing import TYPE_CHECKING, cast

from evalkit_analysis.settings import AnalysisSettings
from evalkit_hits.records import Launched
from evalkit_hits.store import looks
from evalkit_hits.store.batches import list_batches
from evalkit_hits.store.database import Store
from evalkit_hits.store.studies import document

if TYPE_CHECKING:
    from evalkit_hits.tasks.head_to_head import HeadToHead

_GROWTH = 1.01  # a study is tested again once it has grown so much, which keeps a large one quick


def stop_decided(store: Store, study: Launched) -> None:
    """Fit the HITs that nobody holds to the verdicts so far. HITs that are under way stay as they are.

    Call it outside any transaction: it tests and deals before it takes the lock, so no vote waits for it.
    """
    if not (study.task.can_stop_early and study.design.procedure.stop_early):
        return
    task = cast("HeadToHead", study.task)
    every = list_batches(store, study.id)
    counted = sum(batch.counts.get("counted", 0) for batch in every)
    baseline = AnalysisSettings.model_validate(document(store, study.id, "analysis") or {}).baseline
    last = looks.last_look(store, study.id)
    before = decided = set(map(frozenset[str], last["decided"]))
    if counted > last["counted"] * _GROWTH or counted < last["counted"]:
        decided = _decided(store, study, every[0].quoted_places, baseline)
    else:
        counted = last["counted"]
    over = all(pair in decided for pair in task.contested if baseline is None or baseline in pair)

    dealt, fresh = looks.dealt_hits(store, study.id), {}
    outdated = decided != before or (decided and len(dealt) != last["hits"])
    if outdated and not over:
        dealer = task.deal_again([hit.pairs for hit in dealt if hit.state in ("held", "done")], decided)
        fresh = {hit.id: next(dealer).tolist() for hit in dealt if hit.state in ("open", "dropped")}
    look = looks.Look(counted=counted, decided=sorted(map(sorted, decided)), hits=len(dealt))
    looks.record_look(store, study.id, look, after=last, stopped=over, fresh=fresh)


def _decided(store: Store, study: Launched, planned_hits: int, baseline: str | None) -> set[frozenset[str]]:
    from evalkit_analysis.evidence import Evidence, StudyFacts
    from evalkit_analysis.head_to_head.stopping import decided_pairs
    from evalkit_hits.progress.vote_table import query_table, vote_table

    hashes = document(store, study.id, "images") or {}
    facts = StudyFacts(
        study.name, study.design.procedure.task, planned_hits=planned_hits, image_hashes=hashes
    )
    evidence = Evidence(vote_table(store, study, "counted"), queries=query_table(study.design), study=facts)
    return decided_pairs(evidence, baseline)
