"""The tables as they are now. Each change here needs a step in migrations/versions."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData()
_HAS_ALIAS = text("user_alias IS NOT NULL")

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
    Column("policy_version", Text, nullable=False),
    Column("corpus_version", Text),
    # Whether the random audit drew this request, and the chance that it would.
    Column("audited", Boolean, nullable=False),
    Column("audit_chance", Double, nullable=False),
    # The user got a part of an answer that was then withheld or broke off.
    Column("partial", Boolean, nullable=False, server_default=false()),
    Column("upstream_status", Integer),
    Column("trace_id", Text),
    Index("decisions_by_audit", "audited", "time"),
    Index("decisions_by_risk", "decision", "risk", "time"),
    Index("decisions_by_reason", "reason", "time"),
    Index("decisions_by_time", "time"),
    Index("decisions_by_profile", "profile", "time"),
    Index("decisions_by_outcome", "decision", "time"),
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
    Column("facts", JSON, nullable=False),
    # The decision's, repeated so that retention need not read the decisions whose text has gone.
    Column("time", Double, nullable=False),
    # What else a replay needs: the terms, every quote, and how the turn and the draft were marked.
    Column("replay", JSON),
    Column("delivered", Text),
    Column("user_alias", Text),
    Index("texts_by_user", "user_id"),
    Index("texts_by_alias", "user_alias", sqlite_where=_HAS_ALIAS, postgresql_where=_HAS_ALIAS),
    Index("texts_by_time", "time"),
)

labels = Table(
    "labels",
    metadata,
    Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    Column("source", Text, primary_key=True),
    Column("answerable", Boolean),
    Column("in_documents", Boolean),
    Column("faithful", Boolean),
    Column("helpful", Boolean),
    Column("note", Text),
    Column("queued", Boolean, nullable=False),
    Column("time", Double, nullable=False),
    Index("labels_by_source", "source", "time"),
)

# Each label as a person gave it. `labels` holds what stands.
label_history = Table(
    "label_history",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), nullable=False),
    Column("author", Text),
    Column("answerable", Boolean),
    Column("in_documents", Boolean),
    Column("faithful", Boolean),
    Column("note", Text),
    Column("queued", Boolean, nullable=False),
    Column("stands", Boolean, nullable=False),
    Column("time", Double, nullable=False),
    Index("label_history_by_decision", "id"),
)

# The queue's cases that someone has open.
leases = Table(
    "leases",
    metadata,
    Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),
)

# Each busy worker's count of the requests that wait for their checks, and so are not logged yet.
waiting = Table(
    "waiting",
    metadata,
    Column("worker", Text, primary_key=True),
    Column("requests", Integer, nullable=False),
    Column("time", Double, nullable=False),
)

# Who read or deleted what. It outlives the decisions that it names.
accesses = Table(
    "accesses",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("person", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("address", Text),
    Index("accesses_by_target", "target"),
    Index("accesses_by_time", "time"),
)

# Users and decisions that were lately deleted, so that a record still on its way is not written.
erasures = Table(
    "erasures",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

# Decisions counted by the hour, so that a rate costs the same however long the log is.
tallies = Table(
    "tallies",
    metadata,
    # Unix time // 3600.
    Column("hour", Integer, primary_key=True),
    Column("profile", Text, primary_key=True),
    Column("mode", Text, primary_key=True),
    Column("decision", Text, primary_key=True),
    # Empty for an answer.
    Column("reason", Text, primary_key=True),
    # `flagged` (risk over max_risk), `clear` or `unchecked`.
    Column("detector", Text, primary_key=True),
    # The user got a reply that could hold a claim.
    Column("delivered", Boolean, primary_key=True),
    Column("policy_version", Text, primary_key=True),
    # Empty where none is set.
    Column("corpus_version", Text, primary_key=True),
    Column("requests", Integer, nullable=False),
    Column("audited", Integer, nullable=False),
)
