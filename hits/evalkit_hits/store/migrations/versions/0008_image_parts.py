"""Keep a large image in parts, so that a worker is sent only those that they look at."""

import sqlalchemy as sql
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "image_parts",
        sql.Column("image", sql.Text(), sql.ForeignKey("images.name"), primary_key=True),
        sql.Column("level", sql.Integer(), primary_key=True),
        sql.Column("position", sql.Integer(), primary_key=True),
        sql.Column("content", sql.LargeBinary(), nullable=False),
    )
