"""Retention, and deletion on request."""

from sqlalchemy import ColumnElement, Engine, exists, select

from guard.core.labels import Source
from guard.store.database import durably
from guard.store.records import storable
from guard.store.schema import decisions, labels, texts
from guard.store.tallies import tally

_BATCH = 500


def delete_record(engine: Engine, id: str) -> int:
    return _delete(engine, decisions.c.id == storable(id))


def delete_user(engine: Engine, user: str) -> int:
    """The user's id is kept with their text, so a record whose text has gone is no longer theirs."""
    return _delete(engine, decisions.c.id.in_(select(texts.c.id).where(texts.c.user_id == storable(user))))


def expire_text(engine: Engine, before: float) -> int:
    """In small transactions, so that the log's writers never wait long."""
    kept = exists().where(labels.c.id == texts.c.id, labels.c.source == Source.PERSON.value)
    due = select(texts.c.id).where(texts.c.time < before, ~kept).limit(_BATCH)
    total = 0
    while True:
        with engine.begin() as connection:
            ids = connection.scalars(due).all()
            if not ids:
                return total
            connection.execute(texts.delete().where(texts.c.id.in_(ids), ~kept))
            # An end user's comment is their text too.
            theirs = (labels.c.id.in_(ids), labels.c.source != Source.PERSON.value)
            connection.execute(labels.update().where(*theirs).values(note=None))
        total += len(ids)


def _delete(engine: Engine, which: ColumnElement[bool]) -> int:
    """The records go whole, with their text and labels."""
    with durably(engine) as connection:
        gone = connection.execute(decisions.delete().where(which).returning(*decisions.c)).mappings().all()
        tally(connection, gone, -1)
    return len(gone)
