import gzip
import json
import threading

import openai
import pytest

from guard.core.errors import ModelError
from tests.support.replies import ANSWER, CAKE, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, chat, sse
from tests.support.servers import eventually


def said(reply):
    return reply.json()["choices"][0]["message"]["content"]


def test_a_gated_question_never_reaches_the_model(start, upstream):
    assert said(start().ask("Who won the cup?")) == PHRASE
    assert upstream.requests == []


def test_only_the_instruction_and_the_guard_object_change_on_the_way_in(start, upstream):
    upstream.says(GOOD)
    guard = start()
    reply = guard.post("/v1/chat/completions?a=b%20c", json=guard.body(vendor=[1]), headers={"x-team": "hr"})
    [seen] = upstream.requests
    assert (seen.target, seen.header("x-team")) == ("/v1/chat/completions?a=b%20c", "hr")
    assert set(seen.json) == {"model", "messages", "vendor"}
    assert PHRASE in seen.json["messages"][0]["content"]
    assert reply.json() == chat(ANSWER, stream=False)[0]


def test_passages_are_read_from_a_context_prompt(start, upstream):
    upstream.says(GOOD)
    guard, prompt = start(), f"Context:\n[1] {CAKE}\n[2] {LEAVE}\n\nQuestion: {QUESTION}"
    record = guard.record(guard.post(json={"messages": [{"role": "user", "content": prompt}]}))
    assert (record.turn.question, record.draft, record.answer) == (QUESTION, GOOD, ANSWER)
    assert record.describe()["citation"] | {"located": 0} == {
        "passed": True, "passage": 1, "start": 0, "end": 49, "located": 0
    }  # fmt: skip


def test_the_quote_can_be_kept(start, upstream):
    upstream.says(GOOD)
    assert said(start(citation={"keep_quote": True}).ask()) == GOOD


def test_a_model_too_small_to_quote_is_not_asked_to(start, upstream):
    upstream.says(ANSWER, "Parking is free on Sundays.")
    guard = start(citation={"source": "guard"})
    assert [said(guard.ask()), said(guard.ask())] == [ANSWER, PHRASE]
    assert len(upstream.requests[0].json["messages"]) == 1


def test_a_real_quote_under_a_wrong_answer_is_stopped_or_counted(start, upstream):
    upstream.says(f'Quote: "{CAKE}"\nThrow the cake away.')
    question = "What do I do with a returned cake?"
    assert (
        start(faithfulness={"mode": "enforce"}).ask(question, [CAKE]).headers["x-guard-reason"]
        == "unfaithful"
    )
    guard = start(faithfulness={"mode": "monitor"})
    before = guard.metric("guard_faithfulness_checks_total", result="unfaithful")
    reply = guard.ask(question, [CAKE])
    assert said(reply) == "Throw the cake away."
    assert guard.record(reply).describe()["faithfulness"]["passed"] is False
    assert guard.metric("guard_faithfulness_checks_total", result="unfaithful") == before + 1


@pytest.mark.parametrize(("fail_open", "status"), [(False, 503), (True, 200)])
def test_a_broken_check_withholds_the_answer_unless_it_fails_open(
    start, upstream, monkeypatch, fail_open, status
):
    def broken(*_):
        raise ModelError("out of memory")

    guard = start(gate={"fail_open": fail_open})
    monkeypatch.setattr("guard.runtime.gate.measure_relevance", broken)
    upstream.says(GOOD)
    reply = guard.ask()
    assert (reply.status_code, ANSWER in reply.text) == (status, fail_open)
    assert guard.record(reply).decision.reason == (None if fail_open else "check_failed")


def test_given_scores_are_used_only_with_a_threshold_of_the_users_own(start, upstream):
    upstream.says(GOOD)
    passages = [{"text": LEAVE, "score": 0.2}]
    assert said(start(gate={"min_score": 0.5}).ask(passages=passages)) == PHRASE
    assert said(start().ask("Who won the cup?", passages)) == PHRASE
    tuned_on_the_reranker = start(gate={"min_score": -3, "scorer": "a reranker"})
    assert said(tuned_on_the_reranker.ask("Who won the cup?", passages)) == PHRASE


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        ({"content": b'{"messages": ['}, 400, "bad_request"),
        ({"content": b"[" * 1500}, 400, "bad_request"),
        ({"json": []}, 400, "bad_request"),
        ({"json": {"messages": [], "guard": {"pasages": []}}}, 400, "bad_request"),
        ({"json": {"messages": [], "guard": {"passages": "text"}}}, 400, "bad_request"),
        ({"content": b" " * 3000}, 413, "too_large"),
        ({"content": gzip.compress(b" " * 10**6), "headers": {"content-encoding": "gzip"}}, 413, "too_large"),
    ],
)
def test_bad_input_gets_a_clear_error_and_is_counted_as_one(start, upstream, options, status, reason):
    guard = start(limits={"body_bytes": 2000})
    before = guard.metric("guard_requests_total", decision="error", reason=reason)
    reply = guard.post(**options)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, reason)
    assert guard.metric("guard_requests_total", decision="error", reason=reason) == before + 1
    assert upstream.requests == []


def test_a_dead_upstream_is_an_error_that_the_sdk_raises(start, dead_port):
    guard = start(upstream={"url": f"http://127.0.0.1:{dead_port}"})
    with pytest.raises(openai.InternalServerError, match=r"upstream\.url"):
        guard.openai.chat.completions.create(model="m", messages=[], extra_body=guard.body())
    assert guard.post("/v1/models", "GET").status_code == 502


@pytest.mark.parametrize(
    "body",
    [b"<html>25 days</html>", {"text": "25 days"}, {"choices": [{"text": "25 days"}]}, {"choices": []}],
)
def test_a_reply_that_cannot_be_read_is_withheld(start, upstream, body):
    upstream.sends(body)
    reply = start().ask()
    assert (reply.status_code, reply.headers["x-guard-reason"]) == (502, "upstream_error")
    assert "25 days" not in reply.text


@pytest.mark.parametrize("ending", [[], [ConnectionResetError()], sse({"error": {"message": "busy"}})])
def test_a_stream_that_ends_early_gives_an_error_and_none_of_its_text(start, upstream, ending):
    upstream.sends(*chat(GOOD, stream=True)[:-3], *ending, type="text/event-stream")
    guard = start()
    stream = guard.openai.chat.completions.create(
        model="m", messages=[], stream=True, extra_body=guard.body()
    )
    with pytest.raises(openai.APIError):
        next(stream)


def test_a_compressed_reply_is_checked_and_its_stale_headers_go(start, upstream):
    body = gzip.compress(json.dumps(chat(GOOD, stream=False)[0]).encode())
    upstream.sends(body, headers=[("content-encoding", "gzip"), ("etag", '"1"'), ("x-request-id", "r1")])
    reply = start().ask()
    assert (said(reply), reply.headers["x-request-id"], "etag" in reply.headers) == (ANSWER, "r1", False)


def test_a_held_stream_gets_keep_alives_and_no_text(start, upstream):
    chunks, go_on = chat(GOOD, stream=True), threading.Event()
    upstream.sends(*chunks[:-1], go_on, chunks[-1], type="text/event-stream")
    guard = start(streaming={"keep_alive_seconds": 0.02})
    with guard.stream(json=guard.body(stream=True)) as reply:
        lines = reply.iter_lines()
        assert [next(lines) for _ in range(4)] == [": keep-alive", ""] * 2
        go_on.set()
        assert "[DONE]" in "".join(lines)
    assert "x-guard-decision" not in reply.headers


def test_a_client_that_leaves_cancels_the_upstream_call_and_is_counted(start, upstream):
    upstream.sends(*chat(GOOD, stream=True)[:2], threading.Event(), type="text/event-stream")
    guard = start(streaming={"keep_alive_seconds": 0.02})
    with guard.stream(json=guard.body(stream=True)) as reply:
        pass
    eventually(upstream.cancelled.is_set)
    assert guard.record(reply).decision.reason == "client_left"


@pytest.mark.parametrize("stream", [False, True])
def test_shadow_changes_no_byte_and_logs_what_it_would_have_done(start, upstream, stream):
    chunks = [c if isinstance(c, bytes) else json.dumps(c).encode() for c in chat(QUOTE + "Spain.", stream)]
    upstream.sends(*chunks, type="text/event-stream" if stream else "application/json")
    prompt = f"Context:\n[1] {LEAVE}\n\nQuestion: Who won the cup?"
    body = json.dumps(
        {"stream": stream, "messages": [{"role": "user", "content": prompt}]}, indent=3
    ).encode()
    guard = start(mode="shadow")
    reply = guard.post(content=body)
    assert (upstream.requests[0].body, reply.content) == (body, b"".join(chunks))
    assert "x-guard-decision" not in reply.headers
    assert guard.record(reply).decision.reason == "low_relevance"


def test_shadow_refuses_nothing(start, upstream):
    upstream.sends(b"fine")
    guard = start(mode="shadow", limits={"body_bytes": 100})
    for body in (b"{broken", b"x" * 200_000, iter([b"y" * 90] * 5)):
        assert guard.post(content=body).content == b"fine"
    assert [len(seen.body) for seen in upstream.requests] == [7, 200_000, 450]


def test_other_routes_and_unrecognised_prompts_pass_as_they_came(start, upstream):
    upstream.sends(b"as it came", status=201, headers=[("set-cookie", "a=1"), ("set-cookie", "b=2")])
    guard = start(upstream={"url": upstream.url + "/v1"})
    other = guard.post("/v1/embeddings", content=b"\xff\x00")
    plain = guard.post(json={"messages": [{"role": "user", "content": "Write a poem."}]})
    assert [seen.target for seen in upstream.requests] == ["/v1/embeddings", "/v1/chat/completions"]
    assert (other.status_code, other.headers.get_list("set-cookie")) == (201, ["a=1", "b=2"])
    assert (other.content, plain.content, upstream.requests[0].body) == (b"as it came",) * 2 + (b"\xff\x00",)
    assert plain.headers["x-guard-reason"] == "unrecognised"
