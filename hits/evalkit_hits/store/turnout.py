"""Whether the people who have come by a plain link are enough to finish a study."""

import sqlalchemy as sql

from evalkit_hits.records import Visitor
from evalkit_hits.recruiters import platform_for
from evalkit_hits.store.database import Store
from evalkit_hits.store.people import person
from evalkit_hits.store.reading import StudyProgress
from evalkit_hits.store.schema import assignments, identities
from evalkit_hits.store.standing import Door, best_batch, hits_left_for
from evalkit_hits.store.studies import study_by_id

_CROWD = 200  # so many ids come from a panel, which sends more by itself


def needs_more_people(store: Store, study_id: int, progress: StudyProgress) -> bool:
    """Tell whether a study that is recruiting stands still, with more HITs than its people may yet do."""
    if progress.counts["active"] or not progress.done:
        return False
    batch = best_batch(progress.batches, progress.batches)
    if platform_for(batch.recruit):
        return False
    ids = sql.select(identities.c.worker).join_from(assignments, identities).distinct().limit(_CROWD)
    study, left = study_by_id(store, study_id), progress.hits - progress.done
    with store.reading() as connection:
        visitors = [
            Visitor(each) for each in connection.scalars(ids.where(assignments.c.study_id == study_id))
        ]
        if len(visitors) == _CROWD:
            return False
        people = {person(batch, visitor) or visitor: visitor for visitor in visitors}
        doors = (Door(study, progress.batches, batch, visitor) for visitor in people.values())
        return sum(hits_left_for(connection, door) for door in doors) < left
