"""What each app does beside giving an answer."""

import pytest

from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION, sse

pytestmark = pytest.mark.usefixtures("scripted")
INVENTED = "Zanzibar quokkas juggle xylophones."
good_and_bad = pytest.mark.parametrize(("text", "shown"), [(ANSWER, ANSWER), (INVENTED, PHRASE)])


@pytest.fixture
def play(start, upstream):
    def play(preset, route, request, reply):
        streamed = isinstance(reply, list)
        upstream.sends(*sse(*reply), type="text/event-stream") if streamed else upstream.sends(reply)
        guard = start(upstream={"kind": "app"}, app={"preset": preset})
        got = guard.post(route, json=request)
        return got.text, guard.record(got).decision.reason

    return play


def ragflow(answer, **more):
    return {"code": 0, "data": {"answer": answer, **more}}


@pytest.mark.parametrize("route", ["/api/v1/searches/s/completion", "/api/v1/searchbots/ask"])
@good_and_bad
def test_ragflows_searches_are_checked_without_their_reasoning(play, route, text, shown):
    events = [
        ragflow("", start_to_think=True),
        ragflow(f"Hmm. {LEAVE}"),
        ragflow("", end_to_think=True),
        ragflow(text, reference={"chunks": [{"content": LEAVE}]}),
    ]
    said, _ = play("ragflow", route, {"question": QUESTION}, events)
    assert (shown in said, "Hmm" in said, INVENTED in said) == (True, text == ANSWER, False)


def test_ragflows_widget_can_open_a_session_but_not_get_an_answer_that_way(play):
    route, greeting = "/api/v1/chatbots/d/completions", [ragflow("Ask away.", session_id="s1")]
    for request in ({"question": ""}, {"question": "", "session_id": None}):
        said, reason = play("ragflow", route, request, greeting)
        assert ("Ask away." in said, reason) == (True, "canned_reply")
    for more in ({"session_id": "s1"}, {"messages": [{"content": QUESTION}, {"content": ""}]}):
        assert play("ragflow", route, {"question": ""} | more, greeting)[1] == "bad_request"


def test_a_draft_beside_an_apps_error_does_not_leave(play):
    failure = ragflow(INVENTED) | {"code": 500, "message": "Quota"}
    said, reason = play("ragflow", "/api/v1/chat/completions", {"question": QUESTION}, failure)
    assert ("Quota" in said, INVENTED in said, reason) == (True, False, "upstream_error")


@good_and_bad
@pytest.mark.parametrize(
    "step",
    [
        {"name": "agentAgentflow", "output": {"sourceDocuments": [{"pageContent": LEAVE}]}},
        {"name": "retrieverAgentflow", "output": {"content": LEAVE}},
    ],
)
def test_a_flowise_agent_flow_is_checked_and_a_blocked_draft_is_not_spoken(play, step, text, shown):
    steps = [{"data": step}, {"data": {"name": "llmAgentflow", "output": {"content": text}}}]
    events = {
        "thinking": "Hmm.",
        "token": text,
        "agentFlowExecutedData": steps,
        "tts_data": {"audioChunk": "QVVE"},
    }
    streamed = [{"event": name, "data": data} for name, data in events.items()]
    for reply in ({"text": text, "agentFlowExecutedData": steps}, streamed):
        said, _ = play("flowise", "/api/v1/prediction/f", {"question": QUESTION}, reply)
        assert (shown in said, INVENTED in said) == (True, False)
    assert ("Hmm" in said) == ("QVVE" in said) == (text == ANSWER)


def test_difys_annotation_reply_passes(play):
    for annotation, reason in (({"id": "a"}, "canned_reply"), (None, "no_context")):
        events = [
            {"answer": INVENTED},
            {"event": "message_end", "metadata": {"annotation_reply": annotation}},
        ]
        said, got = play("dify", "/v1/chat-messages", {"query": QUESTION}, events)
        assert (got, INVENTED in said) == (reason, bool(annotation))


@good_and_bad
def test_difys_replacement_is_the_answer(play, text, shown):
    events = [
        *({"event": "message", "answer": piece} for piece in ("Rude ", "words")),
        {"event": "message_replace", "answer": text},
        {"event": "message_end", "metadata": {"retriever_resources": [{"content": LEAVE}]}},
    ]
    said, _ = play("dify", "/v1/chat-messages", {"query": QUESTION}, events)
    replacing = next(line for line in said.splitlines() if "message_replace" in line)
    assert (shown in replacing, "Rude" in said, "words" in said) == (True, False, False)


def test_anythingllms_agent_mode_gives_an_error_that_names_the_way_out(play):
    events = [{"type": "agentInitWebsocketConnection", "textResponse": None, "websocketUUID": "w"}]
    said, reason = play("anythingllm", "/api/workspace/w/stream-chat", {"message": QUESTION}, events)
    assert ('"abort"' in said, "chat mode" in said, reason) == (True, True, "upstream_error")
