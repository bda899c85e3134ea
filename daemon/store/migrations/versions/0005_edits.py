"""Who has edited a plan, and the money that its receipt observed."""

import json
from base64 import b64decode

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("plans", sa.Column("edits", sa.Text(), nullable=False, server_default="[]"))
    sums = op.create_table(
        "sums",
        sa.Column("plan_id", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("direction", sa.Text(), nullable=False),
        sa.Column("minor", sa.BigInteger(), nullable=False),
        sa.Column("is_real", sa.Boolean(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"]),
        sa.PrimaryKeyConstraint("plan_id", "place"),
    )
    database = op.get_bind()
    newest = "SELECT plan_id, position FROM receipts JOIN plans ON receipts.id = receipt_id"
    for plan_id, position in database.execute(sa.text(newest)).all():
        envelope = database.scalar(sa.text("SELECT envelope FROM log WHERE position = :at"), {"at": position})
        steps = json.loads(b64decode(json.loads(bytes(envelope))["payload"]))["predicate"]["steps"]
        found = ((step["mode"], each) for step in steps for each in step["observed"] if each["kind"] == "money")
        for place, (mode, each) in enumerate(found):
            is_real = mode not in ("test", "emulated", "shadow")
            about = {"direction": each["direction"], "is_real": is_real, "document": json.dumps(each)}
            database.execute(sums.insert().values(plan_id=plan_id, place=place, **each["amount"], **about))
