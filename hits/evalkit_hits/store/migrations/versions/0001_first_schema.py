"""The first schema."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "keys",
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("value", sql.Text(), nullable=False),
        sql.PrimaryKeyConstraint("name", name="pk_keys"),
    )
    op.create_table(
        "studies",
        sql.Column("id", sql.Integer(), nullable=False),
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("mark", sql.Text(), nullable=False),
        sql.Column("launched", sql.Double(), nullable=False),
        sql.Column("hits", sql.Integer(), nullable=False),
        sql.PrimaryKeyConstraint("id", name="pk_studies"),
        sql.UniqueConstraint("name", name="uq_studies_name"),
    )
    op.create_table(
        "batches",
        sql.Column("id", sql.Integer(), nullable=False),
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("number", sql.Integer(), nullable=False),
        sql.Column("state", sql.Text(), nullable=False),
        sql.Column("places", sql.Integer(), nullable=False),
        sql.Column("cost_per_place", sql.Text(), nullable=False),
        sql.Column("terms", sql.JSON(), nullable=False),
        sql.Column("remote", sql.JSON(), nullable=False),
        sql.Column("counts", sql.JSON(), nullable=False),
        sql.Column("finished", sql.Integer(), nullable=False),
        sql.Column("votes", sql.Integer(), nullable=False),
        sql.Column("opened", sql.Double(), nullable=False),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_batches_study_id"),
        sql.PrimaryKeyConstraint("id", name="pk_batches"),
        sql.UniqueConstraint("study_id", "number", name="uq_batches_study_id_number"),
    )
    op.create_table(
        "documents",
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("content", sql.JSON(), nullable=False),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_documents_study_id"),
        sql.PrimaryKeyConstraint("study_id", "name", name="pk_documents"),
    )
    op.create_table(
        "hits",
        sql.Column("id", sql.Integer(), nullable=False),
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("strand", sql.Text(), nullable=False),
        sql.Column("number", sql.Integer(), nullable=False),
        sql.Column("state", sql.Text(), nullable=False),
        sql.Column("holder", sql.Integer(), nullable=True),
        sql.Column("pairs", sql.JSON(), nullable=False),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_hits_study_id"),
        sql.PrimaryKeyConstraint("id", name="pk_hits"),
        sql.UniqueConstraint("study_id", "strand", "number", name="uq_hits_study_id_strand_number"),
    )
    op.create_index("ix_hits_study_id_state_number_id", "hits", ["study_id", "state", "number", "id"])
    op.create_table(
        "images",
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("item", sql.Text(), nullable=False),
        sql.Column("jpeg", sql.LargeBinary(), nullable=False),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_images_study_id"),
        sql.PrimaryKeyConstraint("name", name="pk_images"),
        sql.UniqueConstraint("study_id", "item", name="uq_images_study_id_item"),
    )
    op.create_table(
        "strands",
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("stopped", sql.Boolean(), nullable=False),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_strands_study_id"),
        sql.PrimaryKeyConstraint("study_id", "name", name="pk_strands"),
    )
    op.create_table(
        "assignments",
        sql.Column("id", sql.Integer(), nullable=False),
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("batch_id", sql.Integer(), nullable=False),
        sql.Column("hit_id", sql.Integer(), nullable=False),
        sql.Column("strand", sql.Text(), nullable=False),
        sql.Column("pseudonym", sql.Text(), nullable=False),
        sql.Column("state", sql.Text(), nullable=False),
        sql.Column("consent_version", sql.Text(), nullable=False),
        sql.Column("started", sql.Double(), nullable=False),
        sql.Column("expires", sql.Double(), nullable=False),
        sql.Column("finished", sql.Double(), nullable=True),
        sql.Column("code", sql.Text(), nullable=False),
        sql.Column("screens", sql.Integer(), nullable=False),
        sql.Column("reason", sql.Text(), nullable=False),
        sql.Column("missed", sql.Integer(), nullable=False),
        sql.Column("comment", sql.Text(), nullable=False),
        sql.Column("practice", sql.JSON(), nullable=False),
        sql.Column("trials", sql.JSON(), nullable=False),
        sql.ForeignKeyConstraint(["batch_id"], ["batches.id"], name="fk_assignments_batch_id"),
        sql.ForeignKeyConstraint(["hit_id"], ["hits.id"], name="fk_assignments_hit_id"),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_assignments_study_id"),
        sql.PrimaryKeyConstraint("id", name="pk_assignments"),
    )
    op.create_index("ix_assignments_study_id_finished", "assignments", ["study_id", "finished"])
    op.create_index("ix_assignments_study_id_id", "assignments", ["study_id", "id"])
    op.create_index("ix_assignments_study_id_state_expires", "assignments", ["study_id", "state", "expires"])
    op.create_index("ix_assignments_study_id_strand", "assignments", ["study_id", "strand"])
    op.create_table(
        "identities",
        sql.Column("assignment_id", sql.Integer(), nullable=False),
        sql.Column("recruiter", sql.Text(), nullable=False),
        sql.Column("worker", sql.Text(), nullable=False),
        sql.Column("submission", sql.Text(), nullable=False),
        sql.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name="fk_identities_assignment_id"),
        sql.PrimaryKeyConstraint("assignment_id", name="pk_identities"),
    )
    op.create_index("ix_identities_worker", "identities", ["worker"])
    op.create_table(
        "ledger",
        sql.Column("id", sql.Integer(), nullable=False),
        sql.Column("study_id", sql.Integer(), nullable=False),
        sql.Column("batch_id", sql.Integer(), nullable=False),
        sql.Column("assignment_id", sql.Integer(), nullable=True),
        sql.Column("action", sql.Text(), nullable=False),
        sql.Column("reward", sql.Text(), nullable=False),
        sql.Column("bonus", sql.Text(), nullable=False),
        sql.Column("extra", sql.Text(), nullable=False),
        sql.Column("target", sql.Text(), nullable=False),
        sql.Column("currency", sql.Text(), nullable=False),
        sql.Column("state", sql.Text(), nullable=False),
        sql.Column("intended", sql.Double(), nullable=False),
        sql.Column("settled", sql.Double(), nullable=True),
        sql.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name="fk_ledger_assignment_id"),
        sql.ForeignKeyConstraint(["batch_id"], ["batches.id"], name="fk_ledger_batch_id"),
        sql.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_ledger_study_id"),
        sql.PrimaryKeyConstraint("id", name="pk_ledger"),
    )
    op.create_index("ix_ledger_study_id_assignment_id", "ledger", ["study_id", "assignment_id"])
    op.create_table(
        "votes",
        sql.Column("assignment_id", sql.Integer(), nullable=False),
        sql.Column("position", sql.Integer(), nullable=False),
        sql.Column("kind", sql.Text(), nullable=False),
        sql.Column("query", sql.Text(), nullable=False),
        sql.Column("left_side", sql.Text(), nullable=False),
        sql.Column("right_side", sql.Text(), nullable=False),
        sql.Column("choice", sql.Text(), nullable=False),
        sql.Column("seconds", sql.Double(), nullable=False),
        sql.Column("received", sql.Double(), nullable=False),
        sql.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name="fk_votes_assignment_id"),
        sql.PrimaryKeyConstraint("assignment_id", "position", name="pk_votes"),
        sqlite_with_rowid=False,
    )
