"""A decision's trace, and the requests that are not in the log yet."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("decisions", Column("trace_id", Text))
    op.create_table(
        "waiting",
        Column("worker", Text, primary_key=True),
        Column("requests", Integer, nullable=False),
        Column("time", Double, nullable=False),
    )
