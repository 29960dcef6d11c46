import os
import shutil
import socket

import httpx
import openai
import pytest
from hypothesis import settings as hypothesis_settings
from prometheus_client import REGISTRY

from guard.core.settings import Settings, merged
from guard.runtime.runtime import Runtime
from guard.store.database import connect, migrate
from guard.store.records import read_record
from tests.support.postgres import PG_CTL, Postgres
from tests.support.replies import LEAVE, QUESTION
from tests.support.scripted import script
from tests.support.servers import Served, Upstream, eventually

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GUARD_", "OTEL_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def _upstream():
    upstream = Upstream()
    yield upstream
    upstream.served.stop()


@pytest.fixture
def upstream(_upstream):
    _upstream.reset()
    return _upstream


@pytest.fixture(scope="session")
def _empty_log(tmp_path_factory):
    file = tmp_path_factory.mktemp("log") / "empty.db"
    migrate(f"sqlite:///{file}")
    return file


@pytest.fixture(scope="session")
def _http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


class Running:
    """A guard on a real socket, with the real models."""

    def __init__(self, settings, http):
        self.settings, self.runtime, self._http = settings, Runtime(settings), http
        self.served = Served(self.runtime, lifespan="on")
        self.url, self.engine = self.served.url, connect(settings.store.url)
        self.openai = openai.OpenAI(
            base_url=f"{self.url}/v1", api_key="sk-test", max_retries=0, http_client=http
        )

    def post(self, path="/v1/chat/completions", method="POST", **options):
        return self._http.request(method, self.url + path, **options)

    def stream(self, path="/v1/chat/completions", **options):
        return self._http.stream("POST", self.url + path, **options)

    @staticmethod
    def body(question=QUESTION, passages=(LEAVE,), **fields):
        messages = [{"role": "user", "content": question}]
        return {"model": "m", "messages": messages, "guard": {"passages": list(passages)}} | fields

    def ask(self, question=QUESTION, passages=(LEAVE,), **fields):
        return self.post(json=self.body(question, passages, **fields))

    def record(self, reply):
        return eventually(lambda: read_record(self.engine, reply.headers["x-guard-id"]))

    @staticmethod
    def metric(name, **labels):
        """Guards in one test process share their metrics, so compare before with after."""
        samples = (sample for family in REGISTRY.collect() for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@pytest.fixture
def start(upstream, tmp_path, _empty_log, _http):
    """Starts a guard before `upstream`. Keywords are settings; faithfulness is off unless asked for."""
    running = []

    def start(**sections):
        log = shutil.copy(_empty_log, tmp_path / f"guard-{len(running)}.db")
        base = {
            "upstream": {"url": upstream.url},
            "store": {"url": f"sqlite:///{log}"},
            "faithfulness": {"mode": "off"},
            # Or a busy machine would shed requests.
            "limits": {"wait_seconds": 60},
        }
        running.append(Running(Settings.model_validate(merged(base, sections)), _http))
        return running[-1]

    yield start
    for guard in running:
        guard.served.stop()
        guard.engine.dispose()


@pytest.fixture
def scripted(monkeypatch):
    script(monkeypatch)


@pytest.fixture
def dead_port():
    """Bound but not listening, so that connections are refused and nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    if not PG_CTL:
        pytest.skip("PostgreSQL's server is not installed")
    server = Postgres()
    yield server
    server.remove()
