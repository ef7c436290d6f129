"""Keep with each vote between methods the two images that were shown."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sql
from alembic import op

revision = "0005"
down_revision = "0004"

_documents = sql.table(
    "documents", sql.column("study_id"), sql.column("name"), sql.column("content", sql.JSON)
)
_assignments = sql.table(
    "assignments", sql.column("id"), sql.column("study_id"), sql.column("trials", sql.JSON)
)
_FILL = sql.text(
    "UPDATE votes SET left_item = :left, right_item = :right "
    "WHERE assignment_id = :id AND position = :position"
)


def upgrade() -> None:
    for name in ("left_item", "right_item"):
        op.add_column("votes", sql.Column(name, sql.Text(), nullable=False, server_default=""))
    connection = op.get_bind()
    designs = sql.select(_documents.c.study_id, _documents.c.content).filter_by(name="design")
    for study_id, design in connection.execute(designs).all():
        procedure = design["procedure"]
        if procedure["task"] == "compare" or (
            procedure["task"] == "search" and procedure["list_length"] == 1
        ):
            lists = {query["name"]: query["lists"] for query in design["queries"]}
            held = sql.select(_assignments.c.id, _assignments.c.trials).filter_by(study_id=study_id)
            for assignment_id, trials in connection.execute(held).all():
                if trials:
                    connection.execute(_FILL, [{"id": assignment_id} | row for row in _shown(lists, trials)])


def _shown(lists: dict[str, Any], trials: list[list[Any]]) -> Iterator[dict[str, Any]]:
    for position, (kind, query, left, right, _, *ranks) in enumerate(trials):
        if kind != "gold":
            rank = ranks[0] if ranks else 0  # the first version stored none
            left, right = lists[query][left][rank], lists[query][right][rank]
        yield {"position": position, "left": left, "right": right}
