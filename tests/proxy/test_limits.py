import gzip
import json
import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from guard.core.settings import Limits
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, chat
from tests.support.servers import eventually

NO_MODELS = {"gate": {"enabled": False}}


@contextmanager
def hitting(guard, limit, times=1):
    before = guard.metric("guard_limit_hits_total", limit=limit)
    yield
    eventually(lambda: guard.metric("guard_limit_hits_total", limit=limit) == before + times, 20)


def connection(guard):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", int(guard.url.rpartition(":")[2])))
    return client


def head(length):
    return b"POST /v1/chat/completions HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n" % length


@pytest.mark.parametrize(
    ("limit", "value", "fields", "said", "status", "reason"),
    [
        ("body_bytes", 500, {"padding": "x" * 500}, GOOD, 413, "too_large"),
        ("json_depth", 4, {"deep": [[[[1]]]]}, GOOD, 400, "bad_request"),
        ("passages", 1, {"passages": [LEAVE, LEAVE + "."]}, GOOD, 413, "too_large"),
        ("reply_bytes", 500, {}, GOOD + " " * 500, 502, "upstream_error"),
        ("quotes", 1, {}, QUOTE + GOOD, 200, "quote_not_found"),
        ("quote_chars", 60, {}, f'Quote: "{LEAVE}"\n{ANSWER}', 200, "quote_not_found"),
    ],
)
def test_a_request_passes_up_to_a_limit_and_is_refused_past_it(
    start, upstream, limit, value, fields, said, status, reason
):
    guard = start(limits={limit: value}, **NO_MODELS)
    upstream.says(GOOD, said) if said != GOOD else upstream.says(GOOD)
    assert guard.ask().headers["x-guard-decision"] == "answer"
    with hitting(guard, limit):
        reply = guard.ask(**fields)
    assert (reply.status_code, reply.headers["x-guard-reason"]) == (status, reason)


def test_a_prompt_of_128k_tokens_is_within_the_defaults(start, upstream):
    upstream.says(GOOD)
    passages = [
        f"Room {at} of the east wing is cleaned each morning before the doors open." for at in range(7000)
    ]
    assert (
        start().ask(passages=[*passages[:4000], LEAVE, *passages[4000:]]).headers["x-guard-decision"]
        == "answer"
    )


def test_a_compressed_reply_is_limited_by_what_it_holds(start, upstream):
    guard = start(limits={"reply_bytes": 5000}, **NO_MODELS)
    upstream.sends(gzip.compress(b" " * 10**6), headers=[("content-encoding", "gzip")])
    with hitting(guard, "reply_bytes"):
        assert guard.ask().status_code == 502


def test_an_apps_passages_are_limited_too(start, upstream):
    guard = start(upstream={"kind": "app"}, limits={"passages": 1}, **NO_MODELS)
    upstream.sends({"answer": ANSWER, "sources": [{"text": LEAVE}, {"text": "More."}]})
    with hitting(guard, "passages"):
        assert guard.post("/chat", json={"question": QUESTION}).status_code == 502


@pytest.mark.parametrize(("mode", "status"), [("enforce", 503), ("shadow", 200)])
def test_past_the_requests_in_flight_enforce_sheds_and_shadow_does_not(start, upstream, mode, status):
    guard = start(mode=mode, limits={"in_flight": 1}, streaming={"keep_alive_seconds": 0.01}, **NO_MODELS)
    upstream.sends(chat(GOOD, stream=True)[0], threading.Event(), type="text/event-stream")
    with guard.stream(json=guard.body(stream=True)), hitting(guard, "in_flight", mode == "enforce"):
        upstream.says(GOOD)
        reply = guard.ask()
    assert (reply.status_code, "retry-after" in reply.headers) == (status, mode == "enforce")
    assert (guard.record(reply).decision.reason == "overloaded") == (mode == "enforce")
    eventually(lambda: guard.ask().status_code == 200, 5)


def test_a_hanging_upstream_meets_its_deadline(start, upstream):
    guard = start(limits={"upstream_seconds": 0.2}, **NO_MODELS)
    upstream.sends(b"{", threading.Event())
    with hitting(guard, "upstream_seconds"):
        assert guard.ask().status_code == 504
    eventually(upstream.cancelled.is_set)


@pytest.mark.parametrize(("fail_open", "status"), [(False, 503), (True, 200)])
def test_a_stuck_check_meets_its_deadline_and_fills_no_queue(start, upstream, monkeypatch, fail_open, status):
    go_on = threading.Event()
    guard = start(limits={"check_seconds": 0.2, "scoring_queue": 1}, gate={"fail_open": fail_open})
    monkeypatch.setattr("guard.runtime.gate.measure_relevance", lambda *_: go_on.wait(20))
    upstream.says(GOOD)
    with hitting(guard, "check_seconds"):
        assert guard.ask().status_code == status
    with hitting(guard, "scoring_queue"):
        reply = guard.ask()
    go_on.set()
    assert (reply.status_code, "retry-after" in reply.headers) == (status, not fail_open)


@pytest.mark.parametrize(("fail_open", "status"), [(False, 503), (True, 200)])
def test_a_broken_quote_check_withholds_the_answer_unless_it_fails_open(
    start, upstream, monkeypatch, fail_open, status
):
    monkeypatch.setattr("guard.checks.citation.check.check_quotes", lambda *_: 1 / 0)
    upstream.says(GOOD)
    reply = start(citation={"fail_open": fail_open}, **NO_MODELS).ask()
    assert (reply.status_code, ANSWER in reply.text, PHRASE in reply.text) == (status, fail_open, False)


def test_a_client_that_stops_sending_is_refused(start):
    guard = start(limits={"client_seconds": 0.1}, **NO_MODELS)
    with connection(guard) as client, hitting(guard, "client_seconds"):
        client.sendall(head(99) + b"{")
        assert client.recv(4096).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("earlier", [b"", head(0)])
def test_a_client_that_trickles_its_headers_is_refused(start, earlier):
    guard, received = start(limits={"header_seconds": 0.2}, **NO_MODELS), b""
    with connection(guard) as client, hitting(guard, "header_seconds"):
        client.sendall(earlier + b"POST /v1/chat/completions HTTP/1.1\r\nx-slow: ")
        client.settimeout(0.02)
        for _ in range(1000):
            with suppress(OSError):
                received += client.recv(4096)
            if b"HTTP/1.1 408" in received:
                return
            with suppress(OSError):
                client.sendall(b"a")
        pytest.fail("the connection was kept")


def test_a_client_that_stops_reading_is_dropped_and_its_upstream_call_ended(start, upstream):
    guard = start(limits={"client_seconds": 0.2}, **NO_MODELS)
    upstream.sends(*[b"x" * 2**20] * 64, threading.Event())
    body = json.dumps({"messages": [{"role": "user", "content": "Write a poem."}]}).encode()
    with connection(guard) as client, hitting(guard, "client_seconds"):
        client.sendall(head(len(body)) + body)
        eventually(upstream.cancelled.is_set, 20)


def test_each_limit_has_its_row_in_the_docs(pytestconfig):
    page = (pytestconfig.rootpath / "docs/operating.md").read_text()
    assert [name for name in Limits.model_fields if f"| `{name}` |" not in page] == []
