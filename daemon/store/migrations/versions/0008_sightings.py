"""The texts that agents have read, as keyed digests of the values and passages in them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("id", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("label", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("sources_by_agent", "sources", ["agent", "last_at", "size"], unique=False)
    op.create_index("sources_by_age", "sources", ["last_at"], unique=False)
    op.create_table(
        "sightings",
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest", "source"),
        sqlite_with_rowid=False,
    )
    op.create_index("sightings_by_source", "sightings", ["source"], unique=False)
