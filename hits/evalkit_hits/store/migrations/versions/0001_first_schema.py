"""The first schema."""

import importlib.util

from alembic import op

from evalkit_hits.store.schema import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    if importlib.util.find_spec("evalkit_hits.store.ledger"):
        importlib.import_module("evalkit_hits.store.ledger")
    metadata.create_all(op.get_bind())
