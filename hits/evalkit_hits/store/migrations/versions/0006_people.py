"""Make one person of all the entries of a name at a plain link."""

import re
from decimal import Decimal

import sqlalchemy as sql
from alembic import op

revision = "0006"
down_revision = "0005"

_batches = sql.table("batches", sql.column("id"), sql.column("terms", sql.JSON))
_WORK = sql.text(
    "SELECT id, study_id, batch_id, pseudonym, worker FROM assignments JOIN identities ON id = assignment_id "
    "ORDER BY id"
)
_NAME = sql.text("UPDATE identities SET person = :person WHERE assignment_id = :id")
_RENAME = sql.text("UPDATE assignments SET pseudonym = :pseudonym WHERE id = :id")


def upgrade() -> None:
    op.add_column("identities", sql.Column("person", sql.Text()))
    op.create_index("ix_identities_person", "identities", ["person"])
    connection = op.get_bind()
    recruiting = {batch: terms["recruit"] for batch, terms in connection.execute(sql.select(_batches))}
    took_names = {
        batch
        for batch, recruit in recruiting.items()
        if recruit["recruiter"] == "local"
        and not (Decimal(recruit["reward"]) or recruit.get("completion_url"))
    }
    first: dict[tuple[int, str], str] = {}
    renamed: dict[str, str] = {}
    for work in connection.execute(_WORK).all():
        if work.batch_id in took_names and (entry := re.fullmatch(r"(.+)-[0-9a-f]{12}", work.worker)):
            person = re.sub(r"\s|(?<!\d)[-.'’]|[-.'’](?!\d)", "", entry[1].casefold())
            renamed[work.pseudonym] = first.setdefault((work.study_id, person), work.pseudonym)
            connection.execute(_NAME, {"id": work.id, "person": person})
        if (pseudonym := renamed.get(work.pseudonym, work.pseudonym)) != work.pseudonym:
            connection.execute(_RENAME, {"id": work.id, "pseudonym": pseudonym})
