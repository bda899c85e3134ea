"""What agents have read and done. Code that knows nothing of an agent's limits must no longer open the database."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("asked", sa.LargeBinary(), nullable=True),
        sa.Column("items", sa.BigInteger(), nullable=True),
        sa.Column("times", sa.BigInteger(), nullable=False, server_default="1"),
        sa.Column("plan_id", sa.Text(), nullable=True),
        sa.Column("receipt_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("number"),
        sqlite_autoincrement=True,  # a number is a cursor, so it must never come again
    )
    op.create_index("activity_by_agent", "activity", ["agent", "type", "number"], unique=False)
    op.create_index("activity_by_age", "activity", ["type", "at"], unique=False)
    op.execute(
        """INSERT INTO activity (type, at, agent, plan_id, receipt_id)
        SELECT 'plan', changed_at, agent, plans.id, receipts.id FROM receipts JOIN plans ON plans.id = receipts.plan_id
        ORDER BY position"""
    )
