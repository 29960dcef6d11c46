import json

import anthropic
import openai
import pydantic
import pytest

from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, REPLIES, sse
from tests.support.sdks import ask, claude
from tests.support.servers import eventually

ERRORS = (openai.APIError, anthropic.APIError)
WRITERS = dict(zip(("chat", "responses", "anthropic"), REPLIES.values(), strict=True))
each_dialect = pytest.mark.parametrize("dialect", WRITERS)
plain_and_streamed = pytest.mark.parametrize("stream", [False, True])


@each_dialect
@plain_and_streamed
def test_each_sdk_gets_each_outcome_and_each_is_counted_once(start, upstream, dialect, stream):
    guard = start(faithfulness={"mode": "enforce"})
    cases = [
        ("", GOOD, {}, ANSWER),
        ("no_context", GOOD, {"passages": []}, PHRASE),
        ("low_relevance", GOOD, {"question": "Who won the cup?"}, PHRASE),
        ("model_abstained", "Sorry, the documents don't say.", {}, PHRASE),
        ("quote_missing", ANSWER, {}, PHRASE),
        ("quote_not_found", GOOD.replace("25", "30"), {}, PHRASE),
        ("unfaithful", QUOTE + "Full-time staff get 40 days of paid leave.", {}, PHRASE),
        ("tool_call", "", {"tools": True}, ""),
        ("tool_call", "", {"tools": True, "passages": None}, ""),
        ("unrecognised", "Hello.", {"tools": True, "passages": None}, "Hello."),
    ]
    for reason, said, options, expected in cases:
        upstream.says(said, tool=reason == "tool_call")
        total, before = (
            guard.metric("guard_requests_total"),
            guard.metric("guard_requests_total", reason=reason),
        )
        reply = ask(guard, dialect, stream, **options)
        assert (reply.text, reply.calls) == (expected, ["search"] * (reason == "tool_call")), reason
        eventually(lambda total=total: guard.metric("guard_requests_total") == total + 1, 5)
        assert guard.metric("guard_requests_total", reason=reason) == before + 1, reason


@each_dialect
@plain_and_streamed
def test_each_sdk_raises_on_an_upstream_error_an_unknown_shape_or_a_cut(start, upstream, dialect, stream):
    guard, kind = start(), "text/event-stream" if stream else "application/json"
    upstream.sends({"error": {"message": "slow down", "type": "rate_limit_error"}}, status=429)
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError), match="slow down"):
        ask(guard, dialect, stream)
    novel = {"type": "answer.v9", "words": ANSWER}
    cut = WRITERS[dialect](GOOD, stream=True)[:-3] if stream else [b'{"id": "']
    for chunks in (sse(novel, named=True) if stream else [novel], cut):
        upstream.sends(*chunks, type=kind)
        before = guard.metric("guard_requests_total", reason="upstream_error")
        with pytest.raises(ERRORS, match="withheld"):
            ask(guard, dialect, stream)
        assert guard.metric("guard_requests_total", reason="upstream_error") == before + 1


@each_dialect
def test_sentences_are_released_and_a_later_failure_ends_with_a_notice(start, upstream, dialect):
    guard = start(streaming={"release": "sentence"}, faithfulness={"mode": "enforce"})
    second = " Unused leave expires on 31 March."
    upstream.says(GOOD + second, GOOD + " Unused leave never expires.")
    assert ask(guard, dialect, True).text == ANSWER + second
    assert ask(guard, dialect, True).text == f"{ANSWER}\n\n{guard.settings.streaming.notice}"


@plain_and_streamed
@pytest.mark.parametrize(
    ("cited", "expected"), [(LEAVE, ANSWER), (None, PHRASE), ("Staff get a car each.", PHRASE)]
)
def test_anthropics_own_citations_count_as_quotes(start, upstream, stream, cited, expected):
    upstream.says(ANSWER, cited=cited)
    source = {"type": "text", "media_type": "text/plain", "data": LEAVE}
    content = [{"type": "document", "source": source, "citations": {"enabled": True}}]
    request = {"model": "m", "max_tokens": 9}
    request["messages"] = [{"role": "user", "content": [*content, {"type": "text", "text": QUESTION}]}]
    api = claude(start()).messages
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = api.create(**request)
    assert [(block.text, bool(block.citations)) for block in reply.content] == [
        (expected, expected == ANSWER)
    ]
    assert "Quote:" not in upstream.requests[0].json["system"]


def test_a_document_that_cannot_be_read_is_never_logged_as_checked(start, upstream):
    upstream.says(ANSWER)
    content = [{"type": "document", "source": {"type": "base64", "data": "AA=="}}]
    reply = start().post("/v1/messages", json={"messages": [{"role": "user", "content": content}]})
    assert reply.headers["x-guard-reason"] == "unrecognised"


def test_a_conversation_goes_on_after_an_abstention_that_the_upstream_never_saw(start, upstream):
    upstream.says(GOOD)
    api, given = start().openai.responses, {"model": "m", "extra_body": {"guard": {"passages": [LEAVE]}}}
    gated = api.create(input="Who won the cup?", previous_response_id="resp_a-1", **given)
    again = api.create(input="Who won the cup?", previous_response_id=gated.id, **given)
    api.create(
        input=[*again.output, {"role": "user", "content": QUESTION}], previous_response_id=again.id, **given
    )
    [seen] = upstream.requests
    assert (seen.json["previous_response_id"], "id" in seen.json["input"][0]) == ("resp_a-1", False)


def test_azure_paths_and_prefixes_are_guarded(start, upstream):
    upstream.says(GOOD)
    guard = start()
    client = openai.AzureOpenAI(azure_endpoint=guard.url, api_key="k", api_version="2024-10-21")
    reply = client.chat.completions.create(model="hr", messages=[], extra_body=guard.body())
    assert reply.choices[0].message.content == ANSWER
    assert upstream.requests[0].target == "/openai/deployments/hr/chat/completions?api-version=2024-10-21"
    assert (
        guard.post("/gw/v1/chat/completions/", json=guard.body("Who won?")).headers["x-guard-decision"]
        == "abstain"
    )


@plain_and_streamed
def test_every_choice_is_checked(start, upstream, stream):
    upstream.says(["Staff get 40 days.", GOOD])
    guard = start()
    options = {"model": "m", "messages": [], "n": 2, "extra_body": guard.body()}
    if stream:
        with guard.openai.chat.completions.stream(**options) as events:
            reply = events.get_final_completion()
    else:
        reply = guard.openai.chat.completions.create(**options)
    assert [choice.message.content for choice in reply.choices] == [PHRASE, ANSWER]


class Shape(pydantic.BaseModel):
    answer: str


def test_structured_output_keeps_its_schema_and_abstains_by_refusal(start, upstream):
    guard = start()
    given = {"model": "m", "extra_body": {"guard": {"passages": [LEAVE], "question": QUESTION}}}
    said = [{"role": "user", "content": QUESTION}]
    for answer, good in ((ANSWER, True), ("Parking is free on Sundays.", False)):
        upstream.says(json.dumps({"answer": answer}))
        parsed = Shape(answer=answer) if good else None
        message = (
            guard.openai.chat.completions.parse(messages=said, response_format=Shape, **given)
            .choices[0]
            .message
        )
        assert (message.parsed, message.refusal) == (parsed, None if good else PHRASE)
        assert guard.openai.responses.parse(input=said, text_format=Shape, **given).output_parsed == parsed
        reply = claude(guard).messages.parse(messages=said, output_format=Shape, max_tokens=9, **given)
        assert (reply.parsed_output, reply.stop_reason) == (parsed, "end_turn" if good else "refusal")
    assert not any(b"Quote:" in seen.body for seen in upstream.requests)


def test_top_level_documents_and_content_parts_are_read(start, upstream):
    upstream.says(GOOD)
    said = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, {"type": "image_url"}]}]
    guard = start()
    for documents in ([LEAVE], [{"text": LEAVE}], [{"id": "1", "data": {"snippet": LEAVE}}]):
        record = guard.record(guard.post(json={"messages": said, "documents": documents}))
        assert ([passage.text for passage in record.turn.passages], record.answer) == ([LEAVE], ANSWER)


def test_another_apis_answers_are_counted_as_unrecognised_or_refused(start, upstream):
    upstream.sends(b"as it came")
    reply = start().post("/api/chat", json={"prompt": "hi"})
    assert (reply.content, reply.headers["x-guard-reason"]) == (b"as it came", "unrecognised")
    assert "x-guard-id" not in start().post("/v1/threads/t1/messages", json={}).headers
    assert start(prompts={"unrecognised": "refuse"}).post("/api/chat", json={}).status_code == 400


def test_when_unrecognised_requests_are_refused_an_agent_may_search_but_not_answer(start, upstream):
    guard = start(prompts={"unrecognised": "refuse"})
    with pytest.raises(openai.BadRequestError, match="guard explain"):
        ask(guard, "chat", False, passages=None)
    upstream.says("", tool=True)
    assert ask(guard, "chat", False, passages=None, tools=True).calls == ["search"]
    upstream.says(ANSWER)
    assert ask(guard, "chat", False, passages=None, tools=True).text == PHRASE


def test_the_contact_line_follows_the_phrase(start):
    assert (
        ask(start(abstain={"contact": "Call 555."}), "chat", False, "Who won?").text == f"{PHRASE}\nCall 555."
    )
