"""How many requests wait for their checks. A record is written only once those are done."""

import secrets
import time

from sqlalchemy import Engine, func, or_, select

from guard.store.schema import waiting

NOTE_SECONDS = 1
# A worker that has been silent for this long is gone, and its requests with it.
_SILENT_SECONDS = 30


class WaitingNote:
    """One worker's count, where a command on any machine can read it."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._worker, self._noted = engine, secrets.token_hex(8), 0

    def write(self, requests: int) -> None:
        """An idle worker leaves the database alone."""
        if not requests and not self._noted:
            return
        now = time.time()
        old = or_(waiting.c.worker == self._worker, waiting.c.time < now - _SILENT_SECONDS)
        with self._engine.begin() as connection:
            connection.execute(waiting.delete().where(old))
            if requests:
                connection.execute(waiting.insert().values(worker=self._worker, requests=requests, time=now))
        self._noted = requests


def count_waiting(engine: Engine) -> int:
    query = select(func.sum(waiting.c.requests)).where(waiting.c.time >= time.time() - _SILENT_SECONDS)
    with engine.connect() as connection:
        return int(connection.scalar(query) or 0)
