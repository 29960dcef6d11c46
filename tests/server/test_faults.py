"""`guard serve` on a real PostgreSQL, stopped and killed as it would be in production."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import openai
import psycopg
import pytest

from benchmarks.replicas import balanced
from benchmarks.rig import CHAT, MODELS_OFF, family, logged, request
from guard.core.errors import InputError
from guard.runtime.upkeep import migrate_when_up
from guard.store.database import connect, migrate
from guard.store.labels import read_labels
from tests.support.process import serving
from tests.support.replies import ANSWER, GOOD, LEAVE, QUESTION, chat
from tests.support.servers import eventually

BODY = request(QUESTION, [LEAVE], 1)


def ids(store):
    return sorted(row.id for row in logged(store))


def refuses(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) != 0


@pytest.fixture
def store(postgres):
    return postgres.new_database()


@pytest.fixture
def settings(upstream, store):
    upstream.says(GOOD)
    return MODELS_OFF | {"upstream": {"url": upstream.url}, "store": {"url": store}}


def test_two_replicas_lose_no_decision_when_one_is_stopped_mid_run(tmp_path, settings, store):
    with serving(tmp_path / "a", **settings) as first, serving(tmp_path / "b", **settings) as second:
        replies = asyncio.run(balanced([first, second], requests=400, clients=16))
        assert first.process.wait(60) == 0
    assert {at for at, _ in replies} == {0, 1}
    assert ids(store) == sorted(id for _, id in replies)
    with psycopg.connect(store) as connection:
        assert connection.execute("SELECT sum(requests) FROM tallies").fetchone() == (400,)


def test_sigterm_lets_a_stream_finish_and_logs_it(tmp_path, settings, store, upstream):
    chunks, go_on = chat(GOOD, stream=True), threading.Event()
    upstream.sends(*chunks[:3], go_on, *chunks[3:], type="text/event-stream")
    with serving(tmp_path, **settings, streaming={"keep_alive_seconds": 0.05}) as guard:
        client = openai.OpenAI(base_url=f"{guard.url}/v1", api_key="k", max_retries=0, http_client=guard.http)
        stream = client.chat.completions.create(**BODY | {"stream": True})
        guard.process.terminate()
        eventually(lambda: refuses(guard.url))
        go_on.set()
        assert "".join(event.choices[0].delta.content or "" for event in stream) == ANSWER
        assert guard.process.wait(60) == 0
    assert [(row.id, row.reason) for row in logged(store)] == [(stream.response.headers["x-guard-id"], None)]


def test_traffic_flows_while_the_database_is_away_and_is_logged_when_it_returns(
    start, settings, store, postgres
):
    migrate(store)
    guard = start(**settings)

    def ask_until_a_write_fails():
        before = guard.metric("guard_faults_total", kind="log_write")
        replies = [guard.ask()]
        eventually(lambda: guard.metric("guard_faults_total", kind="log_write") > before)
        return [*replies, guard.ask()]

    postgres.stop()
    try:
        replies = ask_until_a_write_fails()
    finally:
        postgres.start()
    with psycopg.connect(store) as connection:
        guard.record(replies[-1])
        connection.execute("LOCK TABLE decisions")
        replies += ask_until_a_write_fails()
    assert {reply.json()["choices"][0]["message"]["content"] for reply in replies} == {ANSWER}
    eventually(lambda: ids(store) == sorted(reply.headers["x-guard-id"] for reply in replies))


def test_the_guard_starts_without_its_database_and_logs_once_it_is_there(tmp_path, settings, store, postgres):
    with ExitStack() as stack:
        postgres.stop()
        try:
            guard = stack.enter_context(serving(tmp_path, **settings))
            reply = guard.http.post(guard.url + CHAT, json=BODY)
        finally:
            postgres.start()
        assert reply.json()["choices"][0]["message"]["content"] == ANSWER
        with psycopg.connect(store, autocommit=True) as connection:
            eventually(lambda: connection.execute("SELECT to_regclass('decisions')").fetchone()[0], every=0.2)
        assert eventually(lambda: ids(store), every=0.2) == [reply.headers["x-guard-id"]]


def test_decisions_wait_for_the_tables_of_a_database_that_has_just_returned(start, settings, store):
    guard = start(**settings)
    before = guard.metric("guard_faults_total", kind="log_write")
    reply = guard.ask()
    eventually(lambda: guard.metric("guard_faults_total", kind="log_write") > before)
    migrate(store)
    assert guard.record(reply).answer == ANSWER


def test_a_database_that_is_up_and_refuses_stops_the_start(store):
    with pytest.raises(InputError, match="does not exist"):
        migrate_when_up(f"{store}_misspelt")


@pytest.mark.parametrize(
    ("mode", "path"), [("enforce", CHAT), ("shadow", CHAT), ("enforce", "/v1/embeddings")]
)
def test_a_request_cut_off_by_shutdown_is_told_to_try_again(start, upstream, monkeypatch, mode, path):
    async def never(self, *arguments):
        called.set()
        await asyncio.Future()

    called = threading.Event()
    monkeypatch.setattr("guard.proxy.forwarder.Forwarder._send", never)
    guard = start(mode=mode, **MODELS_OFF)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(guard.post, path, json=BODY)
        assert called.wait(60)
        guard.served.stop()
    reply = asking.result()
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "overloaded")
    assert "x-should-retry" not in reply.headers
    assert [row.reason for row in logged(guard.settings.store.url)] == ["overloaded"] * (path == CHAT)


def test_a_stream_cut_off_by_shutdown_ends_in_its_dialects_error(start, upstream):
    upstream.sends(*chat(GOOD, stream=True)[:3], threading.Event(), type="text/event-stream")
    guard = start(streaming={"keep_alive_seconds": 0.05}, **MODELS_OFF)
    stream = guard.openai.chat.completions.create(**BODY | {"stream": True})
    guard.served.stop()
    with pytest.raises(openai.APIError, match="shutting down"):
        next(stream)
    assert [row.reason for row in logged(guard.settings.store.url)] == ["overloaded"]


def test_an_acknowledged_label_survives_kill_9(tmp_path, settings):
    store = f"sqlite:///{tmp_path}/guard.db"
    with serving(tmp_path, **settings | {"store": {"url": store}}) as guard:
        id = guard.http.post(guard.url + CHAT, json=BODY).headers["x-guard-id"]
        eventually(lambda: ids(store))
        processes = family(guard.process.pid)
        guard.http.post(
            f"{guard.admin}/api/decisions/{id}/label", json={"faithful": False}
        ).raise_for_status()
        for process in processes:
            process.kill()
    [label] = read_labels(connect(store), [id])[id].values()
    assert label.faithful is False


def test_a_client_that_leaves_during_its_upload_is_counted_and_logged(start):
    guard = start(**MODELS_OFF)
    before = guard.metric("guard_requests_total", reason="client_left")
    with socket.create_connection(("127.0.0.1", httpx.URL(guard.url).port)) as client:
        client.sendall(f"POST {CHAT} HTTP/1.1\r\nhost: guard\r\ncontent-length: 500\r\n\r\n{{".encode())
    [row] = eventually(lambda: logged(guard.settings.store.url))
    assert row.reason == "client_left"
    assert guard.metric("guard_requests_total", reason="client_left") == before + 1
