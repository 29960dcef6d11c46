"""Whatever bytes arrive, a parser gives a result or an `ExchangeError`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import Headers

from guard.core.errors import ExchangeError
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.pipeline.reading import ReplyReader, Request, read_call
from guard.pipeline.telling import terms_of
from guard.text.sentences import Edit
from guard.wire.app import AppDialect
from guard.wire.bodies import dump, parse
from guard.wire.dialect import Call
from guard.wire.dialects import DIALECTS
from tests.support import replies
from tests.support.fuzzing import EXAMPLES, JSON, ODD, mutations, places_in, replaced
from tests.support.replies import GOOD, LEAVE, PHRASE, QUESTION

CONTEXT = f"Answer from the context.\n\nContext:\n{LEAVE}"
TEXT, USER = {"type": "text", "text": QUESTION}, {"role": "user", "content": QUESTION}
GIVEN = {"question": QUESTION, "passages": [LEAVE, {"text": LEAVE, "id": "a", "score": 1}]}
SOURCES = [{"text": LEAVE, "score": 1}]
CHAT, RESPONSES, MESSAGES = DIALECTS.values()
PATHS = {"history": "$.history", "user": "$.user", "scores": "$.sources[*].score", "traces": ["$.trace"]}
SETTINGS = Settings(app=PATHS)
APP = AppDialect(SETTINGS.app)
RAGFLOW, FLOWISE = (AppDialect(Settings(app={"preset": name}).app) for name in ("ragflow", "flowise"))

REQUESTS = {
    "chat": (CHAT, {
        "model": "m", "n": 2, "stream": True, "stream_options": {"include_usage": True}, "user": "u",
        "response_format": {"type": "text"}, "documents": [{"id": "a", "data": {"text": LEAVE}}],
        "messages": [
            {"role": "system", "content": CONTEXT}, {"role": "user", "content": [TEXT]},
            {"role": "tool", "content": json.dumps(SOURCES)},
        ],
    }),
    "chat, given": (CHAT, {"guard": GIVEN, "messages": [USER]}),
    "responses": (RESPONSES, {
        "instructions": CONTEXT, "previous_response_id": "resp_guard1-a", "stream": True, "tools": [{}],
        "text": {"format": {"type": "text"}},
        "input": [USER | {"id": "msg_guard1"}, {"type": "function_call_output", "output": LEAVE}],
    }),
    "responses, given": (RESPONSES, {"guard": GIVEN, "input": QUESTION}),
    "anthropic": (MESSAGES, {
        "system": [{"type": "text", "text": CONTEXT}], "metadata": {"user_id": "u"}, "output_config": {},
        "messages": [{"role": "user", "content": [
            {"type": "document", "source": {"type": "text", "data": LEAVE}, "citations": {"enabled": True}},
            {"type": "tool_result", "content": [{"type": "search_result", "content": [TEXT]}]}, TEXT,
        ]}],
    }),
    "anthropic, given": (MESSAGES, {"guard": GIVEN, "stream": True, "messages": [USER]}),
    "app": (APP, {"question": QUESTION, "user": "u", "history": [USER, ["a", "b"], "c"]}),
    "ragflow": (RAGFLOW, {"messages": [USER], "user_id": 1}),
}  # fmt: skip


def events(chunks):
    lines = [line for chunk in chunks for line in chunk.splitlines() if line.startswith(b"data: ")]
    return ["[DONE]" if b"[DONE]" in line else json.loads(line[6:]) for line in lines]


WRITERS = {
    "chat": (CHAT, lambda stream: replies.chat(GOOD, stream, size=60)),
    "chat, choices": (CHAT, lambda stream: replies.chat([GOOD, "No."], stream, tool=True, size=200)),
    "responses": (RESPONSES, lambda stream: replies.responses(GOOD, stream, size=60)),
    "anthropic": (MESSAGES, lambda stream: replies.messages(GOOD, stream, size=60, cited=LEAVE)),
}
REPLIES = {
    **{name: (dialect, False, write(False)[0]) for name, (dialect, write) in WRITERS.items()},
    **{f"{name}, stream": (dialect, True, events(write(True))) for name, (dialect, write) in WRITERS.items()},
    "app": (APP, False, {"answer": GOOD, "sources": SOURCES, "trace": [GOOD]}),
    "app, stream": (APP, True, [{"answer": "Full-time "}, {"answer": "staff."}, {"sources": SOURCES}]),
    "ragflow": (RAGFLOW, False, {
        "code": 0, "data": {"answer": GOOD, "reference": {"chunks": [{"content": LEAVE}]}},
    }),
    "flowise, stream": (FLOWISE, True, [
        {"event": "token", "data": GOOD}, {"event": "sourceDocuments", "data": [{"pageContent": LEAVE}]},
    ]),
}  # fmt: skip


def handle_request(dialect, data):
    """As an exchange does. False if the request was refused, or passed unchecked."""
    try:
        call = read_call(Request(Headers(), data), dialect, SETTINGS)
    except ExchangeError as error:
        dump(dialect.error(error))
        return False
    if not call.passes:
        terms_of(call, SETTINGS)
        assert dialect.abstention(call, PHRASE, None)[1]
        if not call.sealed:
            dialect.instruct(call.body, "Cite.")
            dialect.follow_up(call.body, "A draft.", "Try again.")
    # The log and the tokenizers refuse half an emoji.
    turn = call.turn
    "".join([turn.question, *turn.evidence, *(m.role + m.content for m in turn.history)]).encode()
    parse(dump(call.body))
    return not call.passes


def encoded(value, stream):
    if not stream or not isinstance(value, list):
        return [json.dumps(value).encode()]
    return replies.sse(*(b"[DONE]" if event == "[DONE]" else event for event in value))


def handle_reply(dialect, stream, chunks):
    """Takes it to each end that an exchange can. False if it was withheld."""
    headers = Headers(raw=[(b"content-type", b"text/event-stream" if stream else b"application/json")])
    call = Call({}, Turn(QUESTION), stream=stream)
    for ending in (
        "edit",
        "withhold",
        "abstain",
        *["release"] * (stream and not isinstance(dialect, AppDialect)),
    ):
        reader = ReplyReader(headers, call, dialect, SETTINGS)
        reply = reader.reply
        try:
            for chunk in chunks:
                reader.feed(chunk)
                if ending == "release" and set(reply.choices) == {0}:
                    reply.release(min(reply.choices[0].length, 70), [Edit(0, 5)])
            reply.close()
        except ExchangeError:
            return False
        if reply.error:
            return not reply.error.encode(reply.framing)
        for index, draft in reply.drafts().items():
            draft.text.encode()
            if ending == "withhold":
                reply.withhold(index, PHRASE, structured=False)
            elif ending != "abstain":
                reply.edit(index, [Edit(0, min(5, len(draft.text)))])
        assert dialect.abstention(call, PHRASE, reply)[1] if ending == "abstain" else reply.flush()
    return True


@pytest.mark.parametrize("name", REQUESTS)
def test_no_odd_value_in_any_part_of_a_request_crashes_its_reader(name):
    dialect, body = REQUESTS[name]
    assert handle_request(dialect, json.dumps(body).encode())
    for place in places_in(body):
        for value in ODD:
            handle_request(dialect, json.dumps(replaced(body, place, value)).encode())


@pytest.mark.parametrize("name", REPLIES)
def test_no_odd_value_in_any_part_of_a_reply_crashes_its_reader(name):
    dialect, stream, body = REPLIES[name]
    assert handle_reply(dialect, stream, encoded(body, stream))
    for place in places_in(body):
        for value in ODD:
            handle_reply(dialect, stream, encoded(replaced(body, place, value), stream))


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(list(REQUESTS)), st.data())
def test_no_request_crashes_its_reader(name, data):
    dialect, body = REQUESTS[name]
    handle_request(dialect, json.dumps(data.draw(mutations(body) | JSON)).encode())


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(list(REPLIES)), st.data())
def test_no_reply_crashes_its_reader(name, data):
    dialect, stream, body = REPLIES[name]
    handle_reply(dialect, stream, encoded(data.draw(mutations(body) | JSON), stream))


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(list(REPLIES)), st.integers(0, 2000), st.integers(0, 40), st.binary(max_size=8))
def test_no_damage_to_the_bytes_crashes_a_reader(name, at, lost, noise):
    dialect, stream, body = REPLIES[name]
    data = b"".join(encoded(body, stream))
    at %= len(data)
    handle_reply(dialect, stream, [data[:at], noise, data[at + lost :]])
    handle_request(dialect, data[:at] + noise + data[at + lost :])
