"""Set aside finished work that its platform never received."""

from collections.abc import Collection

from evalkit_hits.records import Batch
from evalkit_hits.store.batches import read_batches
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import batches
from evalkit_hits.store.states import move, read_assignment


def exclude_unsubmitted(store: Store, batch: Batch, assignment_ids: Collection[int]) -> None:
    """Exclude counted assignments and reopen their HITs. Their votes are kept, and their rewards owed."""
    with store.writing(batch.study_id) as connection:
        finished = read_batches(connection, batch.study_id)[batch.number - 1].finished
        for assignment in (read_assignment(connection, each) for each in assignment_ids):
            if assignment.state == "counted":
                move(connection, assignment, "excluded", reason="never submitted")
        # Each had finished already, and earns one reward.
        connection.execute(batches.update().where(batches.c.id == batch.id), {"finished": finished})
