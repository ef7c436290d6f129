"""The tables. A change here needs a migration in `migrations/versions` and a new `REVISION`."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

REVISION = "0008"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("mark", Text, nullable=False),
    Column("launched", Double, nullable=False),
    # Counted as they change, so that progress costs the same at any size.
    Column("hits", Integer, nullable=False, default=0),
)

# What was frozen at launch, apart from `studies` so that its rows stay small: design, rankings, inputs.
documents = Table(
    "documents",
    metadata,
    Column("study_id", ForeignKey("studies.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", JSON, nullable=False),
)

images = Table(
    "images",
    metadata,
    Column("name", Text, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), nullable=False),
    Column("item", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    UniqueConstraint("study_id", "item"),
)

image_parts = Table(
    "image_parts",
    metadata,
    Column("image", ForeignKey("images.name"), primary_key=True),
    Column("level", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

blocks = Table(
    "blocks",
    metadata,
    Column("study_id", ForeignKey("studies.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("stopped", Boolean, nullable=False, default=False),
)

batches = Table(
    "batches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("places", Integer, nullable=False),
    Column("cost_per_place", Text, nullable=False),
    Column("terms", JSON, nullable=False),
    Column("platform_id", Text, nullable=False, server_default=""),
    Column("secret", Text, nullable=False, server_default=""),
    Column("quoted_places", Integer, nullable=False, server_default="0"),
    Column("stray_submissions", Integer, nullable=False, server_default="0"),
    Column("extra_cost", Text, nullable=False, server_default="0"),
    Column("bonuses_checked", Integer, nullable=False, server_default="0"),
    Column("counts", JSON, nullable=False),
    Column("finished", Integer, nullable=False, default=0),
    Column("votes", Integer, nullable=False, default=0),
    Column("opened", Double, nullable=False),
    Column("personal_links", Boolean, nullable=False, server_default=false()),
    Column("paused_for_exclusions", Boolean, nullable=False, server_default=false()),
    Column("resumed", Double, nullable=False, server_default="0"),
    UniqueConstraint("study_id", "number"),
)

hits = Table(
    "hits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), nullable=False),
    Column("block", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("state", Text, nullable=False),  # open, held, done, or dropped once its query has stopped
    Column("holder", Integer),
    Column("pairs", JSON, nullable=False),
    # SQLite cannot rename a constraint, so this one keeps the name that it was made with.
    UniqueConstraint("study_id", "block", "number", name="uq_hits_study_id_strand_number"),
    Index(None, "study_id", "state", "number", "id"),
)

# The only table that holds a recruiter's ids for people.
identities = Table(
    "identities",
    metadata,
    Column("assignment_id", ForeignKey("assignments.id"), primary_key=True),
    Column("recruiter", Text, nullable=False),
    Column("worker", Text, nullable=False),
    Column("submission", Text, nullable=False),
    Column("person", Text),  # of one who entered a name: that name, folded
    Index(None, "worker"),
    Index(None, "person"),
)

assignments = Table(
    "assignments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), nullable=False),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("hit_id", ForeignKey("hits.id"), nullable=False),
    Column("block", Text, nullable=False),
    Column("pseudonym", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("consent_version", Text, nullable=False),
    Column("started", Double, nullable=False),  # also the time of consent
    Column("expires", Double, nullable=False),
    Column("finished", Double),
    Column("code", Text, nullable=False),
    Column("screens", Integer, nullable=False),
    Column("reason", Text, nullable=False, default=""),
    Column("missed", Integer, nullable=False, default=0),
    Column("comment", Text, nullable=False, default=""),
    Column("practice", JSON, nullable=False),
    Column("trials", JSON, nullable=False),
    Index(None, "study_id", "state", "expires"),
    Index(None, "study_id", "block"),
    Index(None, "study_id", "id"),
    Index(None, "study_id", "finished"),
)

votes = Table(
    "votes",
    metadata,
    Column("assignment_id", ForeignKey("assignments.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("query", Text, nullable=False),
    Column("left_side", Text, nullable=False),
    Column("right_side", Text, nullable=False),
    Column("choice", Text, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("received", Double, nullable=False),
    # Where the sides are methods, the image that each showed.
    Column("left_item", Text, nullable=False, server_default=""),
    Column("right_item", Text, nullable=False, server_default=""),
    Column("criterion", Text, nullable=False, server_default=""),
    sqlite_with_rowid=False,
)

displays = Table(
    "displays",
    metadata,
    Column("assignment_id", ForeignKey("assignments.id"), primary_key=True),
    Column("width", Integer, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("scale", "zoomed", "flipped")),
    Column("touch", Boolean, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), nullable=False),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("assignment_id", ForeignKey("assignments.id")),
    Column("action", Text, nullable=False),
    # Amounts are text, which keeps decimals exact on SQLite too.
    *(Column(name, Text, nullable=False) for name in ("reward", "bonus", "extra", "target")),
    Column("currency", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("intended", Double, nullable=False),
    Column("settled", Double),
    Index(None, "study_id", "assignment_id"),
)
