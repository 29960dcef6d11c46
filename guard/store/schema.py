"""The tables as they are now. Each change here needs a step in migrations/versions."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, MetaData, Table, Text

metadata = MetaData()

# What was measured and decided. It holds none of the users' text.
decisions = Table(
    "decisions",
    metadata,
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
    Index("decisions_by_time", "time"),
    Index("decisions_by_profile", "profile", "time"),
    Index("decisions_by_outcome", "decision", "reason", "time"),
)

# The users' text, apart so that it can be deleted while the figures stay.
texts = Table(
    "texts",
    metadata,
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
