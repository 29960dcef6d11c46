import pytest

from tests.support.replies import ANSWER, GOOD, PHRASE, QUOTE, reply_to
from tests.support.sdks import ask

WRONG = "Full-time staff get 40 days of paid leave."


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_retry_says_what_was_wrong_and_delivers_the_mended_answer(start, upstream, dialect, stream):
    guard = start(on_failure="retry", faithfulness={"mode": "enforce"})
    before = guard.metric("guard_retries_total", result="recovered")
    for first, named in (
        (ANSWER, "no quote"),
        (f'Quote: "{WRONG}"\n{ANSWER}', WRONG),
        (QUOTE + WRONG, WRONG),
    ):
        upstream.says(first, GOOD)
        assert ask(guard, dialect, stream).text == ANSWER
        sent = upstream.requests[-1].json
        draft, told = (sent.get("messages") or sent["input"])[-2:]
        assert (draft["content"], named in told["content"]) == (first, True)
    assert guard.metric("guard_retries_total", result="recovered") == before + 3


def test_there_is_one_retry_and_none_after_a_refusal(start, upstream):
    guard = start(on_failure="retry")
    upstream.says(ANSWER)
    record = guard.record(guard.ask())
    assert (record.decision.reason, record.findings.retried, len(upstream.requests)) == (
        "quote_missing",
        True,
        2,
    )
    upstream.says(PHRASE)
    guard.ask()
    assert len(upstream.requests) == 3


def test_when_the_second_call_fails_the_first_verdict_stands(start, upstream):
    upstream.script = lambda seen: (
        reply_to(seen, ANSWER) if len(upstream.requests) == 1 else (500, [], [b"down"])
    )
    guard = start(on_failure="retry")
    before = guard.metric("guard_retries_total", result="error")
    assert guard.ask().headers["x-guard-reason"] == "quote_missing"
    assert guard.metric("guard_retries_total", result="error") == before + 1
