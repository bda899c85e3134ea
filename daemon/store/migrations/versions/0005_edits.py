"""Who has edited a plan, and what they changed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("plans", sa.Column("edits", sa.Text(), nullable=False, server_default="[]"))
