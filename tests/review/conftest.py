import shutil

import pytest
from fastapi.testclient import TestClient

from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.store.database import connect
from guard.store.records import write_records


@pytest.fixture
def engine(tmp_path, _empty_log):
    engine = connect(f"sqlite:///{shutil.copy(_empty_log, tmp_path)}")
    yield engine
    engine.dispose()


@pytest.fixture
def log(engine):
    def log(*records, text=True):
        write_records(engine, records, text=text)
        return records

    return log


@pytest.fixture
def client(engine):
    return TestClient(create_admin(Settings(), engine, lambda: True), "http://127.0.0.1:8081")
