"""Hands the audit sample to the judge, one record at a time, within its budget."""

from sqlalchemy import Engine, exists, func, select

from guard.core.labels import Source
from guard.store.database import durably, upsert
from guard.store.schema import decisions, labels, texts

_DAY = 86400
# This much of the budget may be spent at once. The rest is spread, or the morning would get all of it.
_BURST = 25
_BUDGET_LOCK = int.from_bytes(b"audit")


def claim_for_judge(engine: Engine, per_day: int, now: float) -> str | None:
    """Leaves an empty label, so that a call counts whether or not it succeeds, and no replica repeats it."""
    by_judge = labels.c.source == Source.JUDGE.value
    spent = select(func.count()).where(by_judge, labels.c.time >= now - now % _DAY)
    allowed = min(per_day, _BURST + per_day * (now % _DAY) / _DAY)
    unjudged = (
        select(decisions.c.id)
        .join(texts)
        .where(decisions.c.audited.is_(True), decisions.c.time > now - _DAY)
        .where(~exists().where(labels.c.id == decisions.c.id, by_judge))
        .order_by(func.random())
        .limit(1)
    )
    with engine.connect() as connection:
        id: str | None = connection.scalar(unjudged) if (connection.scalar(spent) or 0) < allowed else None
    if id is None:
        return None
    with durably(engine) as connection:
        if engine.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_BUDGET_LOCK)))
        if (connection.scalar(spent) or 0) >= allowed:
            return None
        claim = upsert(connection, labels).values(id=id, source=Source.JUDGE.value, queued=True, time=now)
        return id if connection.scalar(claim.on_conflict_do_nothing().returning(labels.c.id)) else None
