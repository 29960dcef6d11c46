"""Notices when SQLite's files are removed or replaced. It would go on writing to the nameless ones."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event


def watch_files(engine: Engine) -> None:
    """From then on the engine refuses every use: new files beside old ones in use would damage both."""
    path, lost = str(engine.url.database), False

    def refuse_if_lost() -> None:
        if lost:
            raise sqlite3.OperationalError(
                f"{path} or its journal was removed or replaced while in use; restart the guard"
            )

    def opening(_: Any, __: Any, arguments: list[str], options: dict[str, Any]) -> None:
        refuse_if_lost()
        # Never creating the file, which would pass for an empty log.
        arguments[0], options["uri"] = f"{Path(path).as_uri()}?mode=rw", True

    def opened(connection: sqlite3.Connection, record: Any) -> None:
        # A read opens the journal, which then stays for as long as this connection does.
        connection.execute("PRAGMA schema_version").close()
        record.info["files"] = _identities(path)

    def taken(_: Any, record: Any, __: Any) -> None:
        nonlocal lost
        lost = lost or not record.info["files"].items() <= _identities(path).items()
        refuse_if_lost()

    event.listen(engine, "do_connect", opening)
    event.listen(engine, "connect", opened)
    event.listen(engine, "checkout", taken)


def _identities(path: str) -> dict[str, int]:
    found = {}
    for name in (path, f"{path}-wal", f"{path}-shm"):
        with suppress(FileNotFoundError):
            found[name] = os.stat(name).st_ino
    return found
