"""The decisions and their texts."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "decisions",
        Column("id", Text, primary_key=True),
        Column("time", Double, nullable=False),
        Column("profile", Text, nullable=False),
        Column("mode", Text, nullable=False),
        Column("dialect", Text, nullable=False),
        Column("decision", Text, nullable=False),
        Column("reason", Text),
        Column("gate_score", Double),
        Column("gate_exact", Boolean),
        Column("gate_scorer", Text),
        Column("risk", Double),
        Column("checker", Text),
        Column("min_score", Double, nullable=False),
        Column("max_risk", Double, nullable=False),
        Column("model", Text),
        Column("findings", JSON, nullable=False),
        Column("policy", JSON, nullable=False),
    )
    op.create_index("decisions_by_time", "decisions", ["time"])
    op.create_index("decisions_by_profile", "decisions", ["profile", "time"])
    op.create_index("decisions_by_outcome", "decisions", ["decision", "reason", "time"])
    op.create_table(
        "texts",
        Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        Column("user_id", Text),
        Column("question", Text),
        Column("history", JSON, nullable=False),
        Column("passages", JSON, nullable=False),
        Column("draft", Text),
        Column("answer", Text),
        Column("quotes", JSON, nullable=False),
        Column("claims", JSON, nullable=False),
    )
