"""Writes decisions off the request path."""

import threading
from collections import deque
from collections.abc import Callable
from itertools import islice

import structlog
from sqlalchemy.exc import InterfaceError, OperationalError

from guard.core.record import Record
from guard.core.settings import Settings
from guard.store.database import cause, connect
from guard.store.records import write_records

MAX_RECORDS = 20_000
MAX_CHARACTERS = 128 * 2**20
_BATCH = 200
_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_CLOSE_SECONDS = 8
# PostgreSQL's codes for a table or column that is not there. A guard may start before its migrations can run.
_NOT_MIGRATED = ("42P01", "42703")

_logger = structlog.get_logger()


class DecisionLog:
    """A record must not change once it is added."""

    def __init__(self, settings: Settings, on_fault: Callable[[str], None]) -> None:
        self._engine = connect(settings.store.url)
        self._on_fault, self._text = on_fault, settings.store.text
        self._mask = settings.store.mask_countries if settings.store.mask else None
        # A record stays here until it is written, so the bounds cover the batch in hand too.
        self._waiting: deque[tuple[Record, int]] = deque()
        self._characters = 0
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._away = False
        self._writer = threading.Thread(target=self._run, name="guard-log", daemon=True)
        self._writer.start()

    def add(self, record: Record) -> None:
        size = _size(record)
        with self._changed:
            room = len(self._waiting) < MAX_RECORDS and self._characters + size <= MAX_CHARACTERS
            if room and not self._closing.is_set():
                self._waiting.append((record, size))
                self._characters += size
                self._changed.notify()
                return
        self._on_fault("log_dropped")

    def close(self) -> None:
        """Writes what is waiting. What the database will not take now is counted as dropped."""
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._writer.join(_CLOSE_SECONDS)
        if lost := self._release(MAX_RECORDS):
            _logger.error("decisions were not logged before shutdown", count=lost)
        for _ in range(lost):
            self._on_fault("log_dropped")
        self._engine.dispose()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing.is_set())
            if len(self._waiting) < _BATCH:
                self._closing.wait(_GATHER_SECONDS)
            with self._changed:
                batch = [record for record, _ in islice(self._waiting, _BATCH)]
                last_try = self._closing.is_set()
            if not batch:
                return
            try:
                self._write(batch)
                self._away = False
            except Exception as error:  # Only the database's own faults come this far.
                self._on_fault("log_write")
                if not self._away:
                    _logger.warning("cannot write the decision log; will retry", cause=cause(error))
                self._away = True
                if last_try:
                    return
                self._closing.wait(_RETRY_SECONDS)

    def _write(self, batch: list[Record]) -> None:
        try:
            write_records(self._engine, batch, text=self._text, mask=self._mask)
        except Exception as error:
            if _is_away(error):
                raise
            # One record that can never be stored must not take the others with it.
            if len(batch) > 1:
                for record in batch:
                    self._write([record])
                return
            self._on_fault("log_dropped")
            _logger.error("cannot log a decision", id=batch[0].id, cause=cause(error))
        self._release(len(batch))

    def _release(self, most: int) -> int:
        with self._changed:
            count = min(most, len(self._waiting))
            self._characters -= sum(self._waiting.popleft()[1] for _ in range(count))
        return count


def _is_away(error: Exception) -> bool:
    """A fault of the database, not of a record: it is down, locked, full or not yet migrated."""
    state = getattr(getattr(error, "orig", None), "sqlstate", None)
    return isinstance(error, OperationalError | InterfaceError) or state in _NOT_MIGRATED


def _size(record: Record) -> int:
    size = sum(
        len(text or "") for text in (record.draft, record.answer, record.delivered, record.model, record.user)
    )
    if turn := record.turn:
        size += len(turn.question) + sum(map(len, turn.evidence))
        size += sum(len(message.content) for message in turn.history)
    return size
