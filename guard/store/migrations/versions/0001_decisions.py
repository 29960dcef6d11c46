"""The decisions, with their texts, labels and tallies."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, Text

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
        Column("policy_version", Text, nullable=False),
        Column("corpus_version", Text),
        Column("audited", Boolean, nullable=False),
        Column("audit_chance", Double, nullable=False),
    )
    op.create_index("decisions_by_audit", "decisions", ["audited", "time"])
    op.create_index("decisions_by_risk", "decisions", ["decision", "risk", "time"])
    op.create_index("decisions_by_reason", "decisions", ["reason", "time"])
    op.create_index("decisions_by_time", "decisions", ["time"])
    op.create_index("decisions_by_profile", "decisions", ["profile", "time"])
    op.create_index("decisions_by_outcome", "decisions", ["decision", "time"])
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
        Column("facts", JSON, nullable=False),
        Column("time", Double, nullable=False),
    )
    op.create_index("texts_by_user", "texts", ["user_id"])
    op.create_index("texts_by_time", "texts", ["time"])
    op.create_table(
        "labels",
        Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        Column("source", Text, primary_key=True),
        *(Column(name, Boolean) for name in ("answerable", "in_documents", "faithful", "helpful")),
        Column("note", Text),
        Column("queued", Boolean, nullable=False),
        Column("time", Double, nullable=False),
    )
    op.create_index("labels_by_source", "labels", ["source", "time"])
    op.create_table(
        "tallies",
        Column("hour", Integer, primary_key=True),
        *(
            Column(name, Text, primary_key=True)
            for name in ("profile", "mode", "decision", "reason", "detector")
        ),
        Column("requests", Integer, nullable=False),
        Column("audited", Integer, nullable=False),
    )
