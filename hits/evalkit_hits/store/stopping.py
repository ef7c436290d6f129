"""Stop spending on the pairs of methods that a compare study has decided, and close it when all are."""

from typing import TYPE_CHECKING, cast

import sqlalchemy as sql
from sqlalchemy import Connection

from evalkit_analysis.settings import AnalysisSettings
from evalkit_hits.records import Launched
from evalkit_hits.recruiters import platform_for
from evalkit_hits.store.batches import list_batches, read_batches
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import batches, blocks, documents, hits, studies
from evalkit_hits.store.studies import document

if TYPE_CHECKING:
    from evalkit_hits.tasks.head_to_head import HeadToHead

_LOOK = "last_look"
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
    last = document(store, study.id, _LOOK) or {"counted": 0, "decided": [], "hits": 0}
    before = decided = set(map(frozenset[str], last["decided"]))
    if counted > last["counted"] * _GROWTH or counted < last["counted"]:
        decided = _decided(store, study, every[0].quoted_places, baseline)
    else:
        counted = last["counted"]
    over = all(pair in decided for pair in task.contested if baseline is None or baseline in pair)
    with store.reading() as connection:
        dealt = connection.execute(
            sql.select(hits).filter_by(study_id=study.id).order_by(hits.c.number)
        ).all()
    outdated = decided != before or (decided and len(dealt) != last["hits"])
    fresh = []
    if outdated and not over:
        dealer = task.deal_again([hit.pairs for hit in dealt if hit.state in ("held", "done")], decided)
        spare = [hit for hit in dealt if hit.state in ("open", "dropped")]
        fresh = [{"which": hit.id, "pairs": next(dealer).tolist()} for hit in spare]

    with store.writing(study.id) as connection:
        mine = {"study_id": study.id, "name": _LOOK}
        newest = connection.scalar(sql.select(documents.c.content).filter_by(**mine))
        if newest not in (None, last) and newest["counted"] >= counted:
            return  # another finish has looked since
        look = {"counted": counted, "decided": sorted(map(sorted, decided)), "hits": len(dealt)}
        connection.execute(documents.delete().filter_by(**mine))
        connection.execute(documents.insert().values(**mine, content=look))
        _set_stopped(connection, study.id, over)
        if fresh:
            connection.execute(hits.update().filter_by(id=sql.bindparam("which"), state="open"), fresh)


def _decided(store: Store, study: Launched, planned_hits: int, baseline: str | None) -> set[frozenset[str]]:
    from evalkit_analysis.head_to_head.stopping import decided_pairs
    from evalkit_hits.store.vote_table import vote_table

    return decided_pairs(vote_table(store, study, "counted"), planned_hits=planned_hits, baseline=baseline)


def _set_stopped(connection: Connection, study_id: int, stopped: bool) -> None:
    """Drop the open HITs, or bring them back if the HITs that were under way have undone a verdict."""
    old, new = ("open", "dropped") if stopped else ("dropped", "open")
    moved = connection.execute(
        hits.update().filter_by(study_id=study_id, state=old).values(state=new)
    ).rowcount
    total = studies.c.hits - moved if stopped else studies.c.hits + moved
    connection.execute(studies.update().filter_by(id=study_id).values(hits=total))
    connection.execute(blocks.update().filter_by(study_id=study_id).values(stopped=stopped))
    if stopped:
        for batch in read_batches(connection, study_id):
            # `sync` closes a platform's batch, once it finds no HIT left.
            if not platform_for(batch.recruit) and not batch.counts.get("active"):
                connection.execute(batches.update().filter_by(id=batch.id).values(state="closed"))


def is_settled(store: Store, study_id: int) -> bool:
    """Tell whether a study has stopped because all its pairs of methods are decided."""
    with store.reading() as connection:
        stopped = connection.scalar(sql.select(blocks.c.stopped).filter_by(study_id=study_id, name=""))
    return bool(stopped)
