"""Opens the database and brings its tables up to date."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from guard.core.errors import DatabaseDown, InputError
from guard.store.sqlite_files import watch_files

_EXAMPLES = "Use sqlite:///guard.db or postgresql://user:password@host/name."
_MIGRATION_LOCK = int.from_bytes(b"guard")
_WAIT_SECONDS = 5


def connect(url: str) -> Engine:
    """Opens nothing until the engine is used. Its errors leave out the users' text."""
    engine = _engine(url)
    if engine.name == "sqlite":
        watch_files(engine)
    return engine


def _engine(url: str) -> Engine:
    address = _parse(url)
    options = {"hide_parameters": True, "json_serializer": lambda value: msgspec.json.encode(value).decode()}
    try:
        if address.get_backend_name() == "postgresql":
            address = address.set(query={"connect_timeout": str(_WAIT_SECONDS), **address.query})
            return create_engine(address, pool_pre_ping=True, **options)
        engine = create_engine(address, connect_args={"timeout": _WAIT_SECONDS}, **options)
    except ImportError as error:
        raise InputError(f'store.url: no driver ({error}). Run: pip install "psycopg[binary]"') from None
    except (ArgumentError, ValueError):
        raise InputError(f"store.url: not a database URL. {_EXAMPLES}") from None
    event.listen(engine, "connect", _set_up_sqlite)
    return engine


def migrate(url: str) -> None:
    """Safe when several processes start together: they take turns, and the later find nothing to do."""
    # Workers never migrate, so they are spared the import.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    engine, config = _engine(url), Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        with engine.connect() as connection:
            _lock(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            # An up-to-date database may still be read-only; better to learn that now.
            connection.exec_driver_sql("UPDATE guard_schema SET version_num = version_num")
            connection.commit()
    except CommandError:
        raise InputError(
            f"store.url: {_place(engine.url)} was written by a newer version of guard. "
            "Upgrade guard, or use another database."
        ) from None
    except DBAPIError as error:
        way_out = (
            "Name a new file or a guard log, in a folder that exists and is writable."
            if engine.name == "sqlite"
            else "Check that the server is running, and that this user may create tables there."
        )
        kind = DatabaseDown if engine.name == "postgresql" and _is_down(engine.url) else InputError
        raise kind(f"store.url: cannot use {_place(engine.url)}: {cause(error)}. {way_out}") from None
    finally:
        engine.dispose()


@contextmanager
def opened(url: str) -> Iterator[Engine]:
    """An existing log, for a command."""
    address = _parse(url)
    if address.drivername == "sqlite" and not Path(address.database or "").exists():
        raise InputError(
            f"store.url: there is no log at {address.database}. Run this in the folder of `guard serve`, "
            "or give its settings with --config."
        )
    migrate(url)
    engine = connect(url)
    try:
        yield engine
    except DBAPIError as error:
        raise InputError(f"store.url: cannot use {_place(address)}: {cause(error)}.") from None
    finally:
        engine.dispose()


@contextmanager
def durably(engine: Engine) -> Iterator[Connection]:
    """A transaction that survives a power cut. The log's own writes trade that for speed on SQLite."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("PRAGMA synchronous = FULL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        connection.commit()


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


def cause(error: Exception) -> str:
    """Only the driver's first line: the later ones may repeat the row."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _is_down(address: URL) -> bool:
    """A server that refuses the password, or has no such database, is up: waiting would mend nothing."""
    from psycopg.pq import PGconn, Ping

    plain = address.set(drivername="postgresql").render_as_string(hide_password=False)
    return PGconn.ping(plain.encode()) in (Ping.REJECT, Ping.NO_RESPONSE)


def _parse(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(f"store.url: not a database URL. {_EXAMPLES}") from None
    # Part of the password would be taken for the host, and so be printed.
    if "@" in (address.host or ""):
        raise InputError("store.url: write an @ in the password as %40.")
    if address.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return address.set(drivername="postgresql+psycopg")
    if address.drivername != "sqlite":
        raise InputError(f'store.url: "{address.drivername}" is not supported. {_EXAMPLES}')
    if not address.database or address.database == ":memory:":
        raise InputError(f"store.url: processes cannot share a database in memory. {_EXAMPLES}")
    return address.set(database=str(Path(address.database).expanduser().absolute()))


def _place(address: URL) -> str:
    return f'the database "{address.database}" on {address.host}' if address.host else str(address.database)


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
    # Deleted text is overwritten, not merely unlinked.
    connection.execute("PRAGMA secure_delete = ON")


def _lock(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        return
    deadline = time.monotonic() + 6 * _WAIT_SECONDS
    while True:
        try:
            # WAL lets readers and a writer overlap. The switch to it fails at once if the file is busy.
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as error:
            busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
