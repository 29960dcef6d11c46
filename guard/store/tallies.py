"""Keeps the hourly counts in step with the decisions."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, case, func, true

from guard.core.decision import Outcome, Reason
from guard.store.database import upsert
from guard.store.schema import tallies

HOUR = 3600
_KEY = [column.name for column in tallies.primary_key]


def detector(risk: float | None, max_risk: float) -> str:
    return "unchecked" if risk is None else "flagged" if risk > max_risk else "clear"


def delivered(mode: str, decision: str, reason: str | None, *, declined: bool, partial: bool) -> bool:
    """Whether the user got a reply, or a part of one, that could hold a claim. Shadow withholds nothing."""
    if partial:
        return True
    if decision == Outcome.ABSTAIN:
        return mode == "shadow" and not declined and reason != Reason.MODEL_ABSTAINED
    return decision == Outcome.ANSWER or reason == Reason.SMALL_TALK


def delivered_in(table: FromClause) -> ColumnElement[bool]:
    """`delivered`, for a query on the decisions."""
    own = table.c
    declined = func.coalesce(own.findings["declined"].as_boolean(), False)
    spoke = (own.mode == "shadow") & (own.reason != Reason.MODEL_ABSTAINED.value) & ~declined
    given = (own.decision == Outcome.ANSWER.value) | (own.reason == Reason.SMALL_TALK.value)
    return case((own.partial, true()), (own.decision == Outcome.ABSTAIN.value, spoke), else_=given)


def tally(connection: Connection, rows: Iterable[Mapping[Any, Any]], step: int = 1) -> None:
    """Call it in the transaction that inserts these decisions, or with a step of -1 that deletes them."""
    requests: Counter[tuple[Any, ...]] = Counter()
    audited: Counter[tuple[Any, ...]] = Counter()
    for row in rows:
        kind = row["mode"], row["decision"], row["reason"] or ""
        key = (
            int(row["time"] // HOUR),
            row["profile"],
            *kind,
            detector(row["risk"], row["max_risk"]),
            delivered(*kind, declined=row["findings"]["declined"], partial=row["partial"]),
            row["policy_version"],
            row["corpus_version"] or "",
        )
        requests[key] += step
        audited[key] += step * row["audited"]
    if requests:
        insert = upsert(connection, tallies)
        sums = {name: tallies.c[name] + insert.excluded[name] for name in ("requests", "audited")}
        # In one order, so that two replicas cannot deadlock.
        counts = [
            dict(zip(_KEY, key, strict=True), requests=requests[key], audited=audited[key])
            for key in sorted(requests)
        ]
        connection.execute(insert.on_conflict_do_update(index_elements=_KEY, set_=sums), counts)
