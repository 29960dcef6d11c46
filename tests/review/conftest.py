import shutil

import pytest
from fastapi.testclient import TestClient

from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.store.database import connect, migrate
from guard.store.records import write_records


@pytest.fixture
def engine(request, tmp_path, _empty_log):
    """SQLite, unless a test's parameter asks for PostgreSQL."""
    if getattr(request, "param", None) == "postgresql":
        migrate(url := request.getfixturevalue("postgres").new_database())
    else:
        url = f"sqlite:///{shutil.copy(_empty_log, tmp_path)}"
    engine = connect(url)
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


@pytest.fixture
def through_proxy(engine):
    """A client for each person, as the sign-in proxy names them."""

    def client(name, peer="10.0.0.7", **admin):
        admin = {"user_header": "X-User", "trusted_proxies": ["10.0.0.0/24"]} | admin
        app = create_admin(Settings(admin=admin), engine, lambda: True)
        headers = {"x-user": name.encode()} if name else {}
        return TestClient(app, "http://127.0.0.1:8081", headers=headers, client=(peer, 5000))

    return client
