"""Keeps the hourly counts in step with the decisions."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection

from guard.store.database import upsert
from guard.store.schema import tallies

HOUR = 3600
_KEY = [column.name for column in tallies.primary_key]


def detector(risk: float | None, max_risk: float) -> str:
    return "unchecked" if risk is None else "flagged" if risk > max_risk else "clear"


def tally(connection: Connection, rows: Iterable[Mapping[Any, Any]], step: int = 1) -> None:
    """Call it in the transaction that inserts these decisions, or with a step of -1 that deletes them."""
    requests: Counter[tuple[Any, ...]] = Counter()
    audited: Counter[tuple[Any, ...]] = Counter()
    for row in rows:
        hour, said = int(row["time"] // HOUR), detector(row["risk"], row["max_risk"])
        key = (hour, row["profile"], row["mode"], row["decision"], row["reason"] or "", said)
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
