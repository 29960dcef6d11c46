from queue import SimpleQueue

import pytest

from guard.core.settings import Settings
from guard.store import log as log_module
from guard.store.database import connect, migrate
from guard.store.log import DecisionLog
from guard.store.records import read_record
from guard.store.schema import decisions


def open_log(url, on_fault):
    return DecisionLog(Settings(store={"url": url}), on_fault)


def stored(engine):
    with engine.connect() as connection:
        return {row.id for row in connection.execute(decisions.select())}


def test_closing_writes_everything_that_was_added(engine, url, make_record):
    faults, records = [], [make_record() for _ in range(450)]
    log = open_log(url, faults.append)
    for record in records:
        log.add(record)
    log.close()
    assert stored(engine) == {record.id for record in records}
    assert faults == []


def test_one_unstorable_record_does_not_lose_its_batch(engine, url, make_record):
    faults, first, odd, last = [], make_record(), make_record(), make_record()
    odd.model = {"not": "text"}
    log = open_log(url, faults.append)
    for record in (first, first, odd, last):
        log.add(record)
    log.close()
    assert stored(engine) == {first.id, last.id}
    assert faults == ["log_dropped"]


def test_records_wait_while_the_database_is_away(tmp_path, make_record):
    url, faults, record = f"sqlite:///{tmp_path}/later/guard.db", SimpleQueue(), make_record()
    log = open_log(url, faults.put)
    log.add(record)
    assert faults.get(timeout=30) == "log_write"
    (tmp_path / "later").mkdir()
    migrate(url)
    log.close()
    assert read_record(connect(url), record.id) == record


@pytest.mark.parametrize(("bound", "value"), [("MAX_RECORDS", 2), ("MAX_CHARACTERS", 15_000)])
def test_the_buffer_is_bounded_and_every_loss_is_counted(tmp_path, make_record, monkeypatch, bound, value):
    monkeypatch.setattr(log_module, bound, value)
    faults = []
    log = open_log(f"sqlite:///{tmp_path}/never/guard.db", faults.append)
    for _ in range(5):
        log.add(make_record("x" * 1000))
    assert faults.count("log_dropped") == 3
    log.close()
    assert faults.count("log_dropped") == 5
