import random
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from queue import SimpleQueue

import pytest
from sqlalchemy.exc import OperationalError

from guard.core.errors import GuardError
from guard.core.labels import Label, Source
from guard.core.record import user_name
from guard.core.settings import Settings
from guard.store import database, erasure
from guard.store.erasure import delete_record, delete_user, expire
from guard.store.labels import read_history, read_labels, write_labels
from guard.store.log import DecisionLog
from guard.store.records import read_record, write_records
from guard.store.schema import texts
from tests.support.servers import eventually

DAY = 86400
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


@on_sqlite
def test_deleted_and_expired_text_is_in_none_of_the_files(engine, make_record, tmp_path):
    dice = random.Random(0)
    records = [
        replace(make_record(f"secret-{at % 20:02} " * dice.choice([1, 20, 300])), user=f"user-{at % 20:02}")
        for at in range(200)
    ]
    write_records(engine, [*records, replace(make_record("secret-old"), time=1)])
    write_labels(engine, [Label(records[0].id, Source.PERSON, note="secret-00")])
    for user in range(15):
        assert f"secret-{user:02}".encode() in on_disk(tmp_path)
        assert delete_user(engine, f"user-{user:02}") == 10
        assert not any(f"{word}-{user:02}".encode() in on_disk(tmp_path) for word in ("secret", "user"))
    expire(engine, 30, None, time.time())
    assert b"secret-old" not in on_disk(tmp_path)


@on_sqlite
def test_a_reader_that_keeps_deleted_text_in_the_journal_is_reported(url, make_record, tmp_path, monkeypatch):
    monkeypatch.setattr(erasure, "_JOURNAL_SECONDS", 0)
    database.migrate(url)
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.01)
    write_records(engine := database.connect(url), [make_record("secret")])
    with closing(sqlite3.connect(tmp_path / "guard.db")) as other:
        other.executescript("BEGIN; SELECT * FROM texts")
        with pytest.raises(GuardError, match="still in SQLite's journal"):
            delete_user(engine, "secret")
    assert delete_user(engine, "secret") == 0 and b"secret" not in on_disk(tmp_path)


def test_a_record_on_its_way_is_not_written_once_deleted_but_the_users_next_one_is(engine, make_record):
    waiting = [
        make_record("ann"),
        replace(make_record("x"), user_alias="ann"),
        make_record("bo"),
        make_record("cy"),
    ]
    delete_user(engine, "ann")
    delete_record(engine, waiting[2].id)
    write_records(engine, records := [*waiting, make_record("ann")])
    assert [bool(read_record(engine, one.id)) for one in records] == [False, False, False, True, True]


def test_a_user_is_deleted_by_the_id_that_the_app_gave_however_it_is_stored(engine, make_record):
    long = "tenant/" * 40
    users = [
        4711,
        0,
        f"{long}ann",
        f"{long}bo",
        "ann@example.com",
        "sk-a1B2c3D4e5F6g7H8i9",
        "sk-z1B2c3D4e5F6g7H8i9",
    ]
    write_records(engine, [replace(make_record(), user=user_name(user)) for user in users], mask=["GB"])
    with engine.connect() as connection:
        assert not any(
            word in repr(connection.execute(texts.select()).all()) for word in ("@example", "sk-a")
        )
    assert [delete_user(engine, str(user)) for user in users] == [1] * len(users)


def test_a_long_id_that_the_first_release_cut_short_is_still_found(engine, make_record):
    write_records(engine, [replace(make_record(), user="u" * 200)])
    assert delete_user(engine, "u" * 300) == 1


def test_labelled_text_stays_longer_and_its_verdicts_for_good(engine, make_record):
    now = time.time()
    records = [replace(make_record(), time=now - days * DAY) for days in (1, 40, 40, 100)]
    write_records(engine, records)
    write_labels(engine, [Label(one.id, Source.PERSON, True, note="Her name") for one in records[2:]])
    write_labels(engine, [Label(records[1].id, Source.JUDGE, True)])
    assert (expire(engine, 30, None, now), expire(engine, 30, 90, now)) == (1, 1)
    assert [bool(read_record(engine, one.id).turn) for one in records] == [True, False, True, False]
    assert read_record(engine, records[1].id).findings.relevance.score == 6.2
    old = records[3].id
    for label in (read_labels(engine, [old])[old][Source.PERSON], *read_history(engine, old)):
        assert (label.answerable, label.note) == (True, None)


@on_sqlite
@pytest.mark.parametrize("removed", ["guard.db*", "guard.db", "guard.db-wal"])
def test_files_removed_under_a_running_log_are_a_counted_fault(engine, url, make_record, tmp_path, removed):
    write_records(engine, [first := make_record()])
    log = DecisionLog(Settings(store={"url": url}), (faults := SimpleQueue()).put)
    log.add(second := make_record())
    eventually(lambda: read_record(engine, second.id))
    for file in tmp_path.glob(removed):
        file.unlink()
    for _ in range(2):
        with pytest.raises(OperationalError, match="removed or replaced"):
            write_labels(engine, [Label(first.id, Source.PERSON, True)])
    log.add(make_record())
    assert faults.get(timeout=30) == "log_write"
    log.close()
