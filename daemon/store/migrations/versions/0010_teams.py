"""Decisions in the activity, an outbox, progress that every replica can read, and the accounts that plans tell of."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("activity", sa.Column("actor", sa.Text(), nullable=True))
    op.add_column("activity", sa.Column("subject", sa.Text(), nullable=True))
    op.add_column("plans", sa.Column("progress", sa.Text(), nullable=True))
    op.create_table(
        "outbox",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sqlite_autoincrement=True,
    )
    _add_asserted_accounts()


def _add_asserted_accounts() -> None:
    """Note the accounts that each plan asserts something of, so that only people who have those accounts see it."""
    database = op.get_bind()
    if database.scalar(sa.text("SELECT 1 FROM standing WHERE kind = 'data_key'")):
        return  # the intents are encrypted, so no release without this note has stored them
    update = sa.text("UPDATE plans SET accounts = accounts || :more WHERE id = :id")
    for plan_id in database.scalars(sa.text("SELECT plan_id FROM intents")).all():
        document = database.scalar(sa.text("SELECT document FROM intents WHERE plan_id = :id"), {"id": plan_id})
        intent = json.loads(bytes(document))
        asserted, named = ({each["account"] for each in intent.get(part, ())} for part in ("assertions", "steps"))
        if further := sorted(asserted - named):
            database.execute(update, {"id": plan_id, "more": "".join(f"\n\t{name}\n" for name in further)})
    # A pruned plan still quotes its assertions, but has no intent to name their accounts. Nobody's limit has "".
    quoting = "SELECT id FROM plans WHERE pruned AND problems || coalesce(verdict, '') LIKE :words"
    for plan_id in database.scalars(sa.text(quoting), {"words": "%he agent asserts%"}).all():
        database.execute(update, {"id": plan_id, "more": "\n\t\n"})
