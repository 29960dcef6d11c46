"""What a replay needs, and the part of an answer that was let out."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("partial", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("texts", sa.Column("replay", sa.JSON))
    op.add_column("texts", sa.Column("delivered", sa.Text))
