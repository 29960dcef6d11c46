"""Reasoning in the reply's own text, and code, in every way that a reply can leave."""

import threading

import pytest

from guard import Guard
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, chat
from tests.support.sdks import ask

pytestmark = pytest.mark.usefixtures("scripted")

STRICT = {"faithfulness": {"mode": "enforce"}}
LONE = f'A unicorn, "maybe.\nQuote: "Staff get a car."\nOr I say: {PHRASE}\n</think>\n\n'
TAGGED = f"<think>\n{LONE}"


@pytest.mark.parametrize(("stream", "release"), [(False, "hold"), (True, "hold"), (True, "sentence")])
def test_reasoning_passes_beside_a_good_answer_and_goes_with_a_bad_one(start, upstream, stream, release):
    guard = start(streaming={"release": release}, **STRICT)
    for dialect in ("chat", "responses", "anthropic"):
        for reply, got in (
            (TAGGED + GOOD, TAGGED + ANSWER),
            (LONE + GOOD, LONE + ANSWER),
            (f"{TAGGED}{QUOTE}You get a unicorn.", PHRASE),
            (f"<think>\n{GOOD}\n</think>\n{ANSWER}", PHRASE),
            (f"<think>\n{GOOD} And then", PHRASE),
        ):
            upstream.says(reply, size=3)
            assert ask(guard, dialect, stream).text == got


def test_an_apps_reasoning_is_not_its_answer(start, upstream):
    guard = start(upstream={"kind": "app"}, **STRICT)
    upstream.sends({"answer": TAGGED + ANSWER, "sources": [{"text": LEAVE}]})
    reply = guard.post("/chat", json={"question": QUESTION})
    assert (reply.json()["answer"], guard.record(reply).answer) == (TAGGED + ANSWER, ANSWER)


def test_reasoning_before_json_is_set_aside_and_a_tag_within_json_is_not(start, upstream):
    guard, form = start(**STRICT), {"type": "json_object"}
    upstream.says(f'{TAGGED}{{"answer": "{ANSWER}"}}', f'{{"answer": "You get a unicorn.</think> {ANSWER}"}}')
    reasons = [guard.ask(response_format=form).headers.get("x-guard-reason") for _ in range(2)]
    assert reasons == [None, "unfaithful"]


def test_the_library_checks_the_answer_alone():
    with Guard(**STRICT) as guard:
        found = guard.check(QUESTION, [LEAVE], TAGGED + GOOD)
        assert [claim["text"] for claim in found["faithfulness"]["claims"]] == [ANSWER]
        assert guard.check(QUESTION, [LEAVE], f"<think>{ANSWER}")["reason"] == "model_abstained"


def test_reasoning_is_sent_neither_into_a_retry_nor_into_the_history(start, upstream):
    upstream.says(TAGGED + ANSWER, GOOD)
    guard = start(on_failure="retry")
    earlier = [{"role": "user", "content": "Leave?"}, {"role": "assistant", "content": TAGGED + ANSWER}]
    reply = guard.ask(messages=[*earlier, {"role": "user", "content": QUESTION}])
    assert upstream.requests[-1].json["messages"][-2]["content"] == ANSWER
    assert guard.record(reply).turn.last_reply == ANSWER


def test_long_reasoning_does_not_hold_the_first_sentence_back(start, upstream):
    thought, go_on = f"<think>{'Let me see. ' * 300}</think>", threading.Event()
    chunks = chat(f"{thought}{GOOD} Unused leave expires on 31 March.", stream=True)
    upstream.sends(*chunks[:-4], go_on, *chunks[-4:], type="text/event-stream")
    guard, seen = start(streaming={"release": "sentence"}, limits={"upstream_seconds": 30}), ""
    for chunk in guard.openai.chat.completions.create(
        model="m", messages=[], stream=True, extra_body=guard.body()
    ):
        seen += chunk.choices[0].delta.content or ""
        if seen == thought + ANSWER:
            go_on.set()
    assert go_on.is_set()


@pytest.mark.parametrize(
    "rest",
    [
        "Run:\n```\ncd .\necho leave. \necho unicorn\n```\n",
        "Run:\n~~~\ncd .\necho leave. \necho unicorn\n~~~\n",
        "Type `leave. unicorn` there.\n",
        "## More\n| Kind | Days |\n|---|---|\n| Unicorn | 25 |\n",
        "1. Ride the unicorn.\n",
    ],
)
def test_no_part_of_failing_code_leaves_nor_what_only_introduces_it(start, upstream, rest):
    upstream.says(f"{GOOD}\n{rest}")
    guard = start(streaming={"release": "sentence", "notice": "[Cut.]"}, **STRICT)
    assert ask(guard, "chat", stream=True).text == f"{ANSWER}\n\n[Cut.]"
