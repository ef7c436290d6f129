"""Keep with each vote the criterion that it is on."""

import sqlalchemy as sql
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("votes", sql.Column("criterion", sql.Text(), nullable=False, server_default=""))
