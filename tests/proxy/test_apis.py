"""Stop reasons, types and features of the model APIs, as their SDKs define them."""

import json
import typing

import pytest
from anthropic.types.beta import BetaContentBlock, BetaRawContentBlockDelta
from openai.types.responses import ResponseOutputItem, ResponseStreamEvent

from guard.core.errors import UnreadableReply
from guard.wire.anthropic import AnthropicReply
from guard.wire.frames import Framing
from guard.wire.responses_reply import ResponsesReply
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, chat, messages, responses, sse
from tests.support.sdks import TOOLS, claude

pytestmark = pytest.mark.usefixtures("scripted")
plain_and_streamed = pytest.mark.parametrize("stream", [False, True])
GIVEN = {"model": "m", "extra_body": {"guard": {"passages": [LEAVE]}}}
SAID = [{"role": "user", "content": QUESTION}]


def send(upstream, chunks, stream, *changes):
    """`changes` are pairs of old and new text."""
    data = b"".join(
        each if isinstance(each, bytes) else json.dumps(each).encode() for each in chunks
    ).decode()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in data
        data = data.replace(old, new)
    upstream.sends(data.encode(), type="text/event-stream" if stream else "application/json")


def errors(guard):
    return guard.metric("guard_requests_total", reason="upstream_error")


def respond(guard, stream, **options):
    if not stream:
        return guard.openai.responses.create(input=QUESTION, **options), []
    events = list(guard.openai.responses.create(input=QUESTION, stream=True, **options))
    return events[-1].response, events


@plain_and_streamed
def test_a_chat_that_is_stopped_is_an_error_with_its_own_reason_and_no_draft(start, upstream, stream):
    guard = start()
    stopped = [("error", GOOD), ("abort", GOOD), ("content_filter", GOOD), ("content_filter", "")]
    for reason, draft in [*stopped, ("length", ""), ("length", QUOTE[:30]), ("length", "<think>Staff get")]:
        send(upstream, chat(draft, stream, size=99), stream, '"stop"', f'"{reason}"')
        reply = guard.ask(stream=stream)
        assert (f'"{reason}"' in reply.text, "staff" in reply.text.lower()) == (True, False)
        assert guard.record(reply).decision.reason == "upstream_error"
    send(upstream, chat(GOOD, stream), stream, '"stop"', '"length"')
    assert guard.record(guard.ask(stream=stream)).decision.outcome == "answer"


def test_one_filtered_choice_does_not_take_the_others_with_it(start, upstream):
    [body] = chat([GOOD, GOOD], False)
    body["choices"][0]["finish_reason"] = "content_filter"
    upstream.sends(body)
    choices = start().ask(n=2).json()["choices"]
    assert [(each["message"]["content"], each["finish_reason"]) for each in choices] == [
        ("", "content_filter"),
        (ANSWER, "stop"),
    ]


@plain_and_streamed
@pytest.mark.parametrize(("reason", "draft"), [("content_filter", GOOD), ("max_output_tokens", QUOTE)])
def test_an_incomplete_response_keeps_its_reason(start, upstream, stream, reason, draft):
    guard, ending = (
        start(),
        f'"model": "m", "status": "incomplete", "incomplete_details": {{"reason": "{reason}"}}',
    )
    send(upstream, responses(draft, stream), stream, '"model": "m", "status": "completed"', ending)
    before = errors(guard)
    reply, events = respond(guard, stream, **GIVEN)
    assert (reply.incomplete_details.reason, reply.output, errors(guard)) == (reason, [], before + 1)
    assert not any("delta" in event.type for event in events)


def talk(guard, stream, said=SAID, **options):
    with claude(guard) as client:
        if not stream:
            return client.messages.create(messages=said, max_tokens=9, **options)
        with client.messages.stream(messages=said, max_tokens=9, **options) as events:
            return events.get_final_message()


@plain_and_streamed
@pytest.mark.parametrize(
    ("reason", "draft", "counted"),
    [
        ("max_tokens", QUOTE, "upstream_error"),
        ("server_timeout", GOOD, "upstream_error"),
        ("pause_turn", "", "tool_call"),
    ],
)
def test_anthropics_stop_reasons_reach_the_client(start, upstream, stream, reason, draft, counted):
    guard = start()
    send(upstream, messages(draft, stream), stream, "end_turn", reason)
    before = guard.metric("guard_requests_total", reason=counted)
    reply = talk(guard, stream, **GIVEN)
    assert (reply.stop_reason, reply.content) == (reason, [])
    assert guard.metric("guard_requests_total", reason=counted) == before + 1


@pytest.mark.parametrize(
    ("path", "write"), [("chat/completions", chat), ("responses", responses), ("messages", messages)]
)
def test_a_draft_beside_an_error_does_not_leave(start, upstream, path, write):
    upstream.sends(write("You get ninety days.", False)[0] | {"error": {"message": "It broke."}})
    guard = start()
    reply = guard.post(f"/v1/{path}", json=guard.body(input=QUESTION))
    assert (reply.json()["error"], "ninety" in reply.text) == ({"message": "It broke."}, False)


@pytest.mark.parametrize("system", ["Be kind.", f"<context>{LEAVE}</context>"])
def test_each_step_of_an_anthropic_conversation_begins_as_the_one_before(start, upstream, system):
    guard, said = start(abstain={"phrases": {"de": "Das weiß ich nicht."}}), []
    thought = {"type": "thinking", "thinking": "Look.", "signature": "s"}
    call = {"type": "tool_use", "id": "t", "name": "search", "input": {}}
    for content, draft, shown in [
        (QUESTION, "", None),
        ([{"type": "tool_result", "tool_use_id": "t", "content": '{"days_left": 3}'}], "", None),
        ([{"type": "tool_result", "tool_use_id": "t", "content": LEAVE}], GOOD, ANSWER),
        ("Und wie viele Urlaubstage haben die Mitarbeiter genau?", "", None),
        ([{"type": "tool_result", "tool_use_id": "t", "content": LEAVE}], "", None),
    ]:
        upstream.says(draft, tool=not draft)
        said.append({"role": "user", "content": content})
        reply = talk(guard, False, said, model="m", system=system, tools=TOOLS["anthropic"])
        assert getattr(reply.content[0], "text", None) == shown
        said.append({"role": "assistant", "content": shown or [thought, call]})
    steps = [seen.json for seen in upstream.requests]
    for step in steps:
        assert step["system"] == steps[-1]["system"]
        assert step["messages"] == steps[-1]["messages"][: len(step["messages"])]
    assert upstream.requests[2].body.count(b"Quote:") == upstream.requests[-1].body.count(b"Quote:") == 1


SEARCH = {"id": "fs", "type": "file_search_call", "status": "completed", "queries": []}
FILE_SEARCH = {"model": "m", "tools": [{"type": "file_search", "vector_store_ids": ["v"]}]}


@plain_and_streamed
@pytest.mark.parametrize("included", [[], ["file_search_call.results"]])
def test_an_answer_is_checked_against_what_file_search_found(start, upstream, stream, included):
    guard, found = start(), json.dumps(SEARCH | {"results": [{"filename": "leave.md", "text": LEAVE}]})
    searching = '{"id": "rs_1", "type": "reasoning", "summary": []}', found
    send(upstream, responses(GOOD, stream), stream, *searching)
    reply, _ = respond(guard, stream, include=included, **FILE_SEARCH)
    assert (reply.output_text, bool(reply.output[0].results)) == (ANSWER, bool(included))
    assert upstream.requests[0].json["include"] == ["file_search_call.results"]
    for draft, changes in ((GOOD.replace("25", "40"), searching), (GOOD, ())):
        send(upstream, responses(draft, stream), stream, *changes)
        assert respond(guard, stream, include=included, **FILE_SEARCH)[0].output_text == PHRASE


def test_a_shadow_that_cannot_see_the_search_does_not_log_a_refusal(start, upstream):
    upstream.says(ANSWER)
    guard = start(mode="shadow")
    reply = guard.post("/v1/responses", json=FILE_SEARCH | {"input": QUESTION})
    assert (guard.record(reply).decision.reason, "include" in upstream.requests[0].json) == (
        "unrecognised",
        False,
    )


@plain_and_streamed
def test_an_answer_is_checked_against_azures_data_sources(start, upstream, stream):
    guard, request = start(), {"messages": SAID, "stream": stream, "data_sources": [{"type": "azure_search"}]}
    cited = f'"role": "assistant", "context": {json.dumps({"citations": [{"content": LEAVE}]})}'
    for draft, outcome in ((f"{ANSWER} [doc1]", "answer"), ("Quokkas juggle xylophones.", "abstain")):
        send(upstream, chat(draft, stream), stream, '"role": "assistant"', cited)
        assert guard.record(guard.post(json=request)).decision.outcome == outcome
    assert upstream.requests[0].json == request


@plain_and_streamed
def test_annotations_move_with_the_text_when_a_quote_is_cut(start, upstream, stream):
    at = GOOD.rindex("25 days")
    note = {"type": "url_citation", "url": "u", "title": "t", "start_index": at, "end_index": at + 7}
    chunks = responses(GOOD, stream)
    if stream:
        place = {"output_index": 1, "content_index": 0, "annotation": note}
        chunks.insert(-4, *sse({"type": "response.output_text.annotation.added"} | place, named=True))
    ending = 'paid leave.", "annotations": ['
    send(upstream, chunks, stream, ending, ending + json.dumps(note))
    guard = start()
    reply, events = respond(guard, stream, **GIVEN)
    notes = [reply.output[1].content[0].annotations[0]]
    notes += [event.annotation for event in events if "annotation" in event.type]
    send(
        upstream,
        chat(GOOD, False),
        False,
        '"role"',
        f'"annotations": [{json.dumps({"url_citation": note})}], "role"',
    )
    notes.append(guard.ask().json()["choices"][0]["message"]["annotations"][0]["url_citation"])
    assert [ANSWER[dict(each)["start_index"] : dict(each)["end_index"]] for each in notes] == ["25 days"] * (
        2 + stream
    )


def test_each_message_of_a_response_starts_a_new_line(start, upstream):
    [body], [first] = responses(GOOD, False), responses("Here is the paid leave rule:", False)
    body["output"].insert(0, first["output"][1])
    upstream.sends(body)
    reply, _ = respond(start(), False, **GIVEN)
    assert [item.content[0].text for item in reply.output if item.type == "message"] == [
        "Here is the paid leave rule:",
        ANSWER,
    ]


def defined(union, *but):
    """One of each type, with words in every field."""
    while typing.get_origin(union) is typing.Annotated:
        union = typing.get_args(union)[0]
    for model in typing.get_args(union):
        [kind] = typing.get_args(model.model_fields["type"].annotation)
        if not kind.startswith(but):
            texts = (
                name for name, field in model.model_fields.items() if field.annotation in (str, str | None)
            )
            yield dict.fromkeys(texts, "some words") | {"type": kind}


def read(reply, *chunks):
    for chunk in chunks:
        reply.feed(chunk if isinstance(chunk, bytes) else json.dumps(chunk).encode())
    reply.close()
    return reply.choices[0].text


def test_every_type_that_the_sdks_define_passes_unless_it_speaks_to_the_user():
    [body], events = responses(ANSWER, False), responses(ANSWER, True)
    for item in [*defined(ResponseOutputItem, "message"), {"type": "novel", "id": "n_1", "count": 2}]:
        assert read(ResponsesReply(Framing.JSON), body | {"output": [item, *body["output"]]}) == ANSWER
    own = ("audio", "content_part", "output_item", "output_text", "refusal", "failed")
    for event in defined(ResponseStreamEvent, "error", *(f"response.{name}" for name in own)):
        assert read(ResponsesReply(Framing.SSE), *sse(event), *events) == ANSWER
    [body], events = messages(ANSWER, False), messages(ANSWER, True)
    for block in [*defined(BetaContentBlock), {"type": "novel", "id": "n_1"}]:
        if block["type"] != "text":
            assert read(AnthropicReply(Framing.JSON), body | {"content": [block, *body["content"]]}) == ANSWER
    for delta in defined(BetaRawContentBlockDelta, "text", "citations"):
        event = {"type": "content_block_delta", "index": 0, "delta": delta}
        assert read(AnthropicReply(Framing.SSE), *sse(event), *events) == ANSWER


@pytest.mark.parametrize(
    "novel", [{"type": "speech", "words": "Take ninety days."}, {"type": "part", "text": "90"}]
)
def test_an_unknown_type_with_text_is_withheld(novel):
    with pytest.raises(UnreadableReply):
        read(ResponsesReply(Framing.JSON), responses(ANSWER, False)[0] | {"output": [novel]})
    with pytest.raises(UnreadableReply):
        read(AnthropicReply(Framing.JSON), messages(ANSWER, False)[0] | {"content": [novel]})
