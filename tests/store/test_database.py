import socket
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from guard.core.errors import InputError
from guard.store.database import migrate
from guard.store.schema import metadata

ON_CUE = """
import sys, alembic.command
from guard.store.database import migrate
print(flush=True)
sys.stdin.read()
migrate(sys.argv[1])
"""


def test_the_migrations_build_the_tables_that_the_code_uses(engine):
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "guard_schema"})
        assert compare_metadata(context, metadata) == []
        if engine.name == "sqlite":
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_processes_that_start_together_all_succeed(url):
    command = [sys.executable, "-c", ON_CUE, url]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait(60) for racer in racers] == [0, 0, 0]


def test_a_newer_database_is_refused(engine, url):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE guard_schema SET version_num = '9999'")
    with pytest.raises(InputError, match="newer version"):
        migrate(url)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("guard.db", "not a database URL"),
        ("sqlite://", "in memory"),
        ("sqlite://me:hunter2@127.0.0.1/guard.db", "not a database URL"),
        ("sqlite:///{folder}/missing/guard.db", "missing/guard.db.*folder that exists"),
        ("sqlite:///{folder}/notes.txt", "not a database"),
        ("mysql://me:hunter2@127.0.0.1:{port}/log", "not supported"),
        ("postgresql://me:hunter2", "not a database URL"),
        ("postgresql://me:p@hunter2@127.0.0.1:{port}/log", "%40"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/log", "server is running"),
    ],
)
def test_an_unusable_url_is_explained_without_its_password(tmp_path, bad, message):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=message) as raised:
            migrate(bad.format(folder=tmp_path, port=closed.getsockname()[1]))
    assert "hunter2" not in str(raised.value)
