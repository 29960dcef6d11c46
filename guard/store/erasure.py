"""Retention, and deletion on request."""

import time
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Engine, exists, func, select

from guard.core.errors import GuardError
from guard.core.labels import Source
from guard.core.record import Record
from guard.store.accesses import KEPT_DAYS
from guard.store.database import durably, upsert
from guard.store.schema import accesses, decisions, erasures, label_history, labels, texts
from guard.store.tallies import tally
from guard.store.users import digest, of_user
from guard.store.values import storable

_BATCH = 500
_DAY = 86400
_JOURNAL_SECONDS = 3
# Longer than a record can wait to be written.
_ERASURE_DAYS = 7
_ERASURE_LOCK = int.from_bytes(b"erase")


def delete_record(engine: Engine, id: str) -> int:
    return _delete(engine, decisions.c.id == storable(id), digest(f"decision {id}"))


def delete_user(engine: Engine, user: str) -> int:
    """The user's id is kept with their text, so a record whose text has gone is no longer theirs."""
    return _delete(engine, decisions.c.id.in_(select(texts.c.id).where(of_user(user))), digest(user))


def erased(connection: Connection, records: Sequence[Record]) -> set[str]:
    """The ids of those that were deleted on their way here. No deletion begins until the transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock_shared(_ERASURE_LOCK)))
    else:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    since = min((record.time for record in records), default=0)
    times = {
        row.digest: row.time for row in connection.execute(select(erasures).where(erasures.c.time >= since))
    }
    return {
        record.id
        for record in (records if times else ())
        for name in (f"decision {record.id}", record.user, record.user_alias)
        if name and times.get(digest(name), -1) >= record.time
    }


def expire(engine: Engine, text_days: float | None, labelled_days: float | None, now: float) -> int:
    """Deletes all that has had its time, and says how many records lost their text. None keeps the text."""
    labelled = exists().where(labels.c.id == texts.c.id, labels.c.source == Source.PERSON.value)
    total = sum(
        _expire_text(engine, (texts.c.time < now - days * _DAY) & which)
        for days, which in ((text_days, ~labelled), (labelled_days, labelled))
        if days
    )
    with engine.begin() as connection:
        connection.execute(erasures.delete().where(erasures.c.time < now - _ERASURE_DAYS * _DAY))
        connection.execute(accesses.delete().where(accesses.c.time < now - KEPT_DAYS * _DAY))
    if total:
        _empty_journal(engine)
    return total


def _expire_text(engine: Engine, due: ColumnElement[bool]) -> int:
    """In small transactions, so that the log's writers never wait long."""
    total = 0
    while True:
        with engine.begin() as connection:
            ids = connection.scalars(select(texts.c.id).where(due).limit(_BATCH)).all()
            if not ids:
                return total
            # Asked again, as a label may have come meanwhile.
            gone = connection.scalars(
                texts.delete().where(texts.c.id.in_(ids), due).returning(texts.c.id)
            ).all()
            # A note may repeat the text.
            for table in (labels, label_history):
                connection.execute(table.update().where(table.c.id.in_(gone)).values(note=None))
        total += len(gone)


def _delete(engine: Engine, which: ColumnElement[bool], mark: str) -> int:
    """The records go whole, with their text and labels."""
    with durably(engine) as connection:
        if engine.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_ERASURE_LOCK)))
        now = {"time": time.time()}
        marking = upsert(connection, erasures).values(digest=mark, **now)
        connection.execute(marking.on_conflict_do_update(index_elements=["digest"], set_=now))
        gone = connection.execute(decisions.delete().where(which).returning(*decisions.c)).mappings().all()
        tally(connection, gone, -1)
    if not _empty_journal(engine):
        raise GuardError(
            f"Decisions deleted: {len(gone)}. But their text is still in SQLite's journal, which another "
            "program is reading. Delete them again when it has finished."
        )
    return len(gone)


def _empty_journal(engine: Engine) -> bool:
    """SQLite's write-ahead log holds each page as it was, until it is emptied."""
    if engine.name != "sqlite":
        return True
    deadline = time.monotonic() + _JOURNAL_SECONDS
    with engine.connect() as connection:
        # It waits for readers, but gives up at once on another checkpoint.
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True
