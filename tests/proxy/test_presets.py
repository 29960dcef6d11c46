"""Each app's bodies, written from its source or its API reference."""

import json
from dataclasses import dataclass

import pytest

from guard.core.settings import App, Settings
from guard.proxy.routes import dialect_for
from guard.wire.presets import PRESETS, with_preset
from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION, pieces, sse

INVENTED = "Zanzibar quokkas juggle xylophones."
SSE = "text/event-stream"


@dataclass
class Format:
    route: str
    stream_route: str
    request: dict
    reply: dict
    # The last is the end event.
    events: list
    error: bytes
    # What the app's own client would show, from a reply and from an event.
    said: object
    streamed: object


def dify(text):
    metadata = {"retriever_resources": [{"position": 1, "content": LEAVE, "score": 0.9}]}
    events = [
        b"event: ping\n\n",
        *sse(
            *({"event": "message", "answer": piece} for piece in pieces(text, 6)),
            {"event": "node_finished", "data": {"outputs": {"text": text[:20]}}},
            {"event": "tts_message", "audio": text[::-1]},
            {"event": "message_end", "metadata": metadata},
            {"event": "tts_message_end", "audio": ""},
        ),
    ]
    reply = {"event": "message", "answer": text, "metadata": metadata}
    [error] = sse({"event": "error", "status": 400, "code": "provider_quota_exceeded", "message": "Quota"})
    request, route = {"query": QUESTION, "inputs": {}, "user": "u1"}, "/v1/chat-messages"
    return Format(route, route, request, reply, events, error, *[lambda e: e.get("answer")] * 2)


def anythingllm(text):
    sources, chunk = [{"title": "leave.md", "text": LEAVE}], {"type": "textResponseChunk", "error": False}
    events = sse(
        *(chunk | {"textResponse": piece, "sources": [], "close": False} for piece in pieces(text, 6)),
        chunk | {"textResponse": "", "sources": sources, "close": True},
        {"type": "finalizeResponseStream", "close": True, "error": False, "chatId": 7},
    )
    reply = {"type": "textResponse", "textResponse": text, "sources": sources, "close": True, "error": None}
    [error] = sse({"type": "abort", "textResponse": None, "sources": [], "close": True, "error": "Quota"})
    routes = "/api/v1/workspace/hr/chat", "/api/v1/workspace/hr/thread/t1/stream-chat"
    return Format(
        *routes, {"message": QUESTION}, reply, events, error, *[lambda e: e.get("textResponse")] * 2
    )


def ragflow(text):
    reference = {"chunks": [{"content": LEAVE}], "doc_aggs": [{"doc_name": "leave.md"}]}
    events = sse(
        *({"code": 0, "data": {"answer": piece, "reference": {"chunks": []}}} for piece in pieces(text, 6)),
        {"code": 0, "data": {"answer": "", "reference": reference, "prompt": LEAVE, "final": True}},
        {"code": 0, "data": True},
    )
    reply = {"code": 0, "data": {"answer": text, "reference": reference, "audio_binary": text[::-1]}}
    [error] = sse({"code": 500, "message": "Quota", "data": {"answer": "**ERROR**: Quota", "reference": []}})
    route, said = "/api/v1/chats/c1/completions", lambda e: e["data"] is not True and e["data"]["answer"]
    return Format(route, route, {"question": QUESTION, "session_id": "s"}, reply, events, error, said, said)


def flowise(text):
    def event(name, data):
        return b"message:\ndata:%s\n\n" % json.dumps({"event": name, "data": data}).encode()

    documents = [{"pageContent": LEAVE, "metadata": {}}]
    events = [
        event("start", text[:6]),
        *(event("token", piece) for piece in pieces(text, 6)),
        event("sourceDocuments", documents),
        event("metadata", {"chatId": "c1", "question": QUESTION}),
        event("end", "[DONE]"),
    ]
    reply, route = {"text": text, "question": QUESTION, "sourceDocuments": documents}, "/api/v1/prediction/f1"
    shown = lambda e: e["text"], lambda e: e["event"] == "token" and e["data"]
    return Format(route, route, {"question": QUESTION}, reply, events, event("error", "Quota"), *shown)


def langserve(text):
    def event(name, data):
        return b"event: %s\ndata: %s\n\n" % (name, json.dumps(data).encode())

    context = [{"page_content": LEAVE, "metadata": {}, "type": "Document"}]
    events = [
        event(b"metadata", {"run_id": "r1"}),
        event(b"data", {"input": QUESTION}),
        event(b"data", {"context": context}),
        *(event(b"data", {"answer": piece}) for piece in pieces(text, 6)),
        b"event: end\n\n",
    ]
    reply = {"output": {"input": QUESTION, "context": context, "answer": text}, "metadata": {"run_id": "r1"}}
    error = event(b"error", {"status_code": 500, "message": "Internal Server Error"})
    shown = lambda e: e["output"]["answer"], lambda e: e.get("answer")
    return Format("/rag/invoke", "/stream", {"input": {"input": QUESTION}}, reply, events, error, *shown)


def events_in(reply):
    return [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]


def leaks(reply):
    """Of the draft, of the audio that stands for it, or of the sources."""
    return [p for p in [*pieces(INVENTED, 6), INVENTED[::-1], LEAVE, "leave.md"] if p in reply.text]


@pytest.fixture
def before(start):
    return lambda **app: start(upstream={"kind": "app"}, app=app)


@pytest.fixture(params=[dify, anythingllm, ragflow, flowise, langserve])
def written(request):
    return request.param


@pytest.fixture
def guard(before, written):
    return before(preset=written.__name__)


def test_a_supported_answer_leaves_byte_for_byte_plain_and_streamed(guard, written, upstream):
    app = written(ANSWER)
    for route, kind, chunks in [
        (app.route, "application/json", [json.dumps(app.reply).encode()]),
        (app.stream_route, SSE, app.events),
    ]:
        upstream.sends(*chunks, type=kind)
        reply = guard.post(route, json=app.request)
        assert (reply.content, guard.record(reply).decision.outcome) == (b"".join(chunks), "answer")


def test_an_abstention_keeps_the_apps_shape_and_nothing_of_the_draft(guard, written, upstream):
    app = written(INVENTED)
    upstream.sends(app.reply)
    reply = guard.post(app.route, json=app.request)
    assert (app.said(reply.json()), leaks(reply), reply.json().keys()) == (PHRASE, [], app.reply.keys())

    upstream.sends(*app.events, type=SSE)
    reply = guard.post(app.stream_route, json=app.request)
    assert ("".join(app.streamed(event) or "" for event in events_in(reply)), leaks(reply)) == (PHRASE, [])
    assert reply.content.count(b"\n\n") >= len(app.events)
    ends = [text.replace(b" ", b"").strip().split(b"\n\n")[-1] for text in (reply.content, app.events[-1])]
    assert ends[0] == ends[1]


def test_errors_reach_the_client_in_the_apps_own_shape_without_the_draft(guard, written, upstream):
    app = written(INVENTED)
    upstream.sends(*app.events[:-1], app.error, type=SSE)
    theirs = guard.post(app.stream_route, json=app.request)
    assert (theirs.content, guard.record(theirs).decision.reason) == (app.error, "upstream_error")

    upstream.sends(*app.events[:-1], b"data: {cut", type=SSE)
    ours = guard.post(app.stream_route, json=app.request)
    assert ([event.keys() for event in events_in(ours)], leaks(ours)) == ([events_in(theirs)[0].keys()], [])


def test_ragflows_failure_under_status_200_is_passed_on(before, upstream):
    upstream.sends(failure := {"code": 102, "message": "You do not own the chat."})
    reply = before(preset="ragflow").post("/api/v1/chat/completions", json={"question": QUESTION})
    assert (reply.json(), reply.headers["x-guard-decision"]) == (failure, "error")


def test_langserves_other_routes_give_no_unchecked_answer(before, upstream):
    guard, asked = before(preset="langserve"), {"input": QUESTION}
    upstream.sends({"output": [langserve(INVENTED).reply["output"]]})
    replies = [guard.post("/rag/batch", json={"inputs": [asked]} | more) for more in ({}, {"input": asked})]
    for route, event in [
        ("/rag/stream_log", {"ops": [{"op": "add", "path": "/final_output/answer", "value": INVENTED}]}),
        ("/c/abc/stream_events", {"event": "on_chain_stream", "data": {"chunk": {"answer": INVENTED}}}),
    ]:
        upstream.sends(*sse(event), type=SSE)
        replies.append(guard.post(route, json={"input": asked}))
    assert [(guard.record(reply).decision.outcome, leaks(reply)) for reply in replies] == [("error", [])] * 4


@pytest.mark.parametrize(
    ("preset", "guarded", "open"),
    [
        ("dify", "/api/chat-messages", "/v1/chat-messages/t1/stop"),
        ("dify", "/v1/workflows/run", "/v1/files/upload"),
        ("anythingllm", "/api/embed/e1/stream-chat", "/api/v1/workspace/hr/update"),
        ("ragflow", "/api/v1/chats_openai/c1/chat/completions", "/api/v1/chats/c1/sessions"),
        ("flowise", "/api/v1/internal-prediction/f1/", "/api/v1/feedback"),
        ("langserve", "//rag/%69nvoke", "/rag/feedback"),
    ],
)
def test_a_preset_guards_the_routes_that_answer_and_leaves_the_rest(preset, guarded, open):
    settings = Settings(upstream={"kind": "app"}, app={"preset": preset})
    assert [bool(dialect_for("POST", path, settings)) for path in (guarded, open)] == [True, False]


def test_your_own_paths_win_and_another_preset_starts_afresh():
    settings = Settings(app={"preset": "dify", "answer": "$.mine"})
    assert (with_preset(settings.app).answer, with_preset(settings.app).user) == ("$.mine", "$.user")
    other = with_preset(settings.changed({"app": {"preset": "flowise"}}).app)
    assert (other.answer, other.user, other.question) == ("$.mine", None, "$.question")


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_only_settings_that_you_could_write_yourself(name):
    assert App(**PRESETS[name]).model_dump() | {"preset": name} == with_preset(App(preset=name)).model_dump()


@pytest.mark.parametrize(("text", "shown"), [(ANSWER, ANSWER), (INVENTED, PHRASE)])
@pytest.mark.parametrize("cumulative", [False, True])
def test_json_lines_are_checked_whether_they_add_to_the_answer_or_repeat_it(
    before, upstream, text, shown, cumulative
):
    said = [text[:end] for end in range(6, len(text) + 6, 6)] if cumulative else pieces(text, 6)
    lines = [*({"answer": piece} for piece in said), {"sources": [{"text": LEAVE}], "done": True}]
    upstream.sends(*(json.dumps(line).encode() + b"\n" for line in lines), type="application/x-ndjson")
    reply = before().post("/chat", json={"question": QUESTION})
    *answers, end = map(json.loads, reply.text.splitlines())
    texts = [line["answer"] for line in answers]
    assert (texts[-1] if cumulative else "".join(texts), end["done"]) == (shown, True)
    assert text == ANSWER or leaks(reply) == []


@pytest.mark.parametrize(
    "history",
    [
        [{"role": "userMessage", "content": QUESTION}, {"role": "apiMessage", "content": "25."}],
        [{"type": "human", "content": QUESTION}, {"type": "ai", "content": "25."}],
        [[QUESTION, "25."]],
    ],
)
def test_a_follow_up_is_gated_with_its_history(before, upstream, history):
    upstream.sends(flowise(ANSWER).reply)
    guard, asked = before(preset="flowise"), {"question": "And in Scotland?"}
    replies = [guard.post("/api/v1/prediction/f1", json=asked | more) for more in ({}, {"history": history})]
    assert [reply.json()["text"] for reply in replies] == [PHRASE, ANSWER]
