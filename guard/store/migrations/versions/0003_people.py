"""Finer tallies, and what a team needs: who labelled, who read, and what was deleted."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("decisions", Column("upstream_status", Integer))
    op.add_column("texts", Column("user_alias", Text))
    given = text("user_alias IS NOT NULL")
    op.create_index("texts_by_alias", "texts", ["user_alias"], sqlite_where=given, postgresql_where=given)
    _count_again()
    op.create_table(
        "label_history",
        Column("number", Integer, primary_key=True),
        Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), nullable=False),
        Column("author", Text),
        *(Column(name, Boolean) for name in ("answerable", "in_documents", "faithful")),
        Column("note", Text),
        Column("queued", Boolean, nullable=False),
        Column("stands", Boolean, nullable=False),
        Column("time", Double, nullable=False),
    )
    op.create_index("label_history_by_decision", "label_history", ["id"])
    said = "id, answerable, in_documents, faithful, note, queued, time"
    op.execute(
        f"INSERT INTO label_history ({said}, stands) SELECT {said}, TRUE FROM labels WHERE source = 'person'"
    )
    op.create_table(
        "leases",
        Column("id", Text, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        Column("holder", Text, nullable=False),
        Column("until", Double, nullable=False),
    )
    op.create_table(
        "accesses",
        Column("number", Integer, primary_key=True),
        Column("time", Double, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("person", "action", "target")),
        Column("address", Text),
    )
    op.create_index("accesses_by_target", "accesses", ["target"])
    op.create_index("accesses_by_time", "accesses", ["time"])
    op.create_table(
        "erasures", Column("digest", Text, primary_key=True), Column("time", Double, nullable=False)
    )


def _count_again() -> None:
    """Reads every decision once."""
    op.drop_table("tallies")
    op.create_table(
        "tallies",
        Column("hour", Integer, primary_key=True),
        *(
            Column(name, Text, primary_key=True)
            for name in ("profile", "mode", "decision", "reason", "detector")
        ),
        Column("delivered", Boolean, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in ("policy_version", "corpus_version")),
        Column("requests", Integer, nullable=False),
        Column("audited", Integer, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Its cast rounds, where SQLite's cuts off.
        hour, declined = "floor(time / 3600)", "CAST(findings ->> 'declined' AS BOOLEAN)"
    else:
        hour, declined = "time / 3600", "json_extract(findings, '$.declined')"
    op.execute(f"""
        INSERT INTO tallies
        SELECT CAST({hour} AS INTEGER), profile, mode, decision, coalesce(reason, ''),
            CASE WHEN risk IS NULL THEN 'unchecked' WHEN risk > max_risk THEN 'flagged' ELSE 'clear' END,
            CASE WHEN partial THEN TRUE
                WHEN decision <> 'abstain' THEN decision = 'answer' OR reason = 'small_talk'
                WHEN mode <> 'shadow' OR reason = 'model_abstained' THEN FALSE ELSE NOT {declined} END,
            policy_version, coalesce(corpus_version, ''), count(*), sum(CAST(audited AS INTEGER))
        FROM decisions GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9""")
