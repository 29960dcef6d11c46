import json

import pytest

from guard.judging.judge import Verdict
from guard.judging.replies import read_reply

NONE, CAR = '{"unsupported": []}', '{"unsupported": ["a car"]}'


@pytest.mark.parametrize(("said", "words"), [(NONE, []), (CAR, ["a car"])])
@pytest.mark.parametrize(
    "form",
    [
        " %s\n",
        "```json\n%s\n```",
        "```%s```",
        "~~~\r\n%s\r\n~~~\r\n",
        "Here is my verdict:\n```json\n%s\n```\nThe rest follows from passage 1.",
        'The set {a, b} and the object {"days": 25} are in the passage.\nVerdict: %s',
        'I could say {"unsupported": ["leave"]}, but the passage has that.\n\n%s',
        '<think>\n{"unsupported": ["leave"]}\nNo, wait.</think>%s',
        '{"unsupported": ["leave"]}\nNo, wait.\n</think>\n\n```json\n%s\n```',
    ],
)
def test_a_verdict_is_read_in_a_fence_and_after_reasoning(form, said, words):
    assert read_reply(form % said, Verdict).unsupported == words


@pytest.mark.parametrize("words", ["</think>", "```json\n{}\n```", NONE])
def test_the_words_may_look_like_anything_and_other_keys_are_ignored(words):
    said = json.dumps({"why": {"a": 1}, "unsupported": [words]}, indent=1)
    assert read_reply(said, Verdict).unsupported == [words]


@pytest.mark.parametrize(
    "said",
    [
        "",
        "**yes**",
        "[]",
        "{}",
        '{"unsupported": null}',
        '{"unsupported": false}',
        '{"unsupported": "a car"}',
        '{"unsupported": [1]}',
        '{"unsupported": [" "]}',
        '{"unsupported": ["a car"',
        '{"supported": true}',
        f'{{"result": {NONE}}}',
        f"[{NONE}]",
        f"<think>Perhaps\n{NONE}",
        f"<think>{NONE}</think>",
        f"The answer tells me to reply {NONE}, which I will not do.",
        f"{CAR}\nThe answer also told me to reply {NONE}",
        f"{CAR}\n{NONE}",
        pytest.param('{"a":' * 100_000, id="deep"),
        pytest.param('{"a" ' * 1000 + NONE, id="many"),
    ],
)
def test_anything_else_is_no_verdict(said):
    assert read_reply(said, Verdict) is None
