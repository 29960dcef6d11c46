"""Labels, written and read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Engine, select

from guard.core.errors import InputError
from guard.core.labels import Label, Source
from guard.store.database import durably, upsert
from guard.store.records import storable
from guard.store.schema import decisions, labels


def write_labels(engine: Engine, given: Sequence[Label]) -> None:
    """All of them or none, on disk before this returns. What a label leaves unsaid stays as it was."""
    with durably(engine) as connection:
        for label in given:
            row = storable({key: value for key, value in asdict(label).items() if value is not None})
            if not connection.scalar(select(decisions.c.id).where(decisions.c.id == row["id"])):
                raise InputError(f'No decision has the id "{label.id[:80]}".')
            changes = {key: value for key, value in row.items() if key != "queued" or value}
            statement = upsert(connection, labels).values(row)
            connection.execute(statement.on_conflict_do_update(index_elements=["id", "source"], set_=changes))


def read_labels(engine: Engine, ids: Sequence[str]) -> dict[str, dict[Source, Label]]:
    """By decision, then by source. Give at most a few thousand ids."""
    found: dict[str, dict[Source, Label]] = {id: {} for id in ids}
    with engine.connect() as connection:
        for row in connection.execute(select(labels).where(labels.c.id.in_(storable(ids)))).mappings():
            label = _label(dict(row))
            found[label.id][label.source] = label
    return found


def unknown_ids(engine: Engine, ids: Sequence[str]) -> set[str]:
    with engine.connect() as connection:
        return {id for id in ids if not connection.scalar(select(1).where(decisions.c.id == storable(id)))}


def _label(row: dict[str, Any]) -> Label:
    row["source"] = Source(row["source"])
    return Label(**row)
