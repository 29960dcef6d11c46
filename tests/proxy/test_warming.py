import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from guard.runtime import scorers
from guard.scoring.checker.local import TrainedChecker
from tests.support.replies import ANSWER, PHRASE, QUOTE, chat
from tests.support.servers import eventually

SECOND = "Unused leave expires on 31 March."


def ask_with_a_pause(guard, upstream, last, warmed):
    """The upstream stops after the start of its last sentence, until `warmed()`."""
    begun, go_on = f"{QUOTE}{ANSWER} {SECOND} {last[:2]}", threading.Event()
    chunks = chat(begun + last[2:], stream=True, size=len(begun))
    at = next(at for at, chunk in enumerate(chunks) if SECOND.encode() in chunk) + 1
    upstream.sends(*chunks[:at], go_on, *chunks[at:], type="text/event-stream")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(guard.ask, stream=True)
        try:
            eventually(warmed, 30)
        finally:
            go_on.set()
    return reply.result()


@pytest.mark.parametrize(("last", "delivered"), [("Ask in March.", True), ("You get a unicorn.", False)])
def test_a_held_stream_is_checked_while_it_arrives_and_decided_whole(
    scripted, start, upstream, monkeypatch, last, delivered
):
    real, seen = scorers.check_locally, []
    monkeypatch.setattr(scorers, "check_locally", lambda text, *rest: seen.append(text) or real(text, *rest))
    guard = start(faithfulness={"mode": "enforce"})
    before = guard.metric("guard_check_duration_seconds_count", check="faithfulness")
    reply = ask_with_a_pause(guard, upstream, last, lambda: seen)
    assert seen == [f"{ANSWER} {SECOND}", f"{ANSWER} {SECOND} {last}"]
    assert (SECOND in reply.text, PHRASE in reply.text) == (delivered, not delivered)
    assert guard.metric("guard_check_duration_seconds_count", check="faithfulness") == before + 1


def test_after_the_last_token_the_real_checker_encodes_only_the_last_claim(
    scripted, start, upstream, monkeypatch
):
    checker, real, sizes = TrainedChecker(), scorers.check_locally, []

    def noting(*arguments):
        found = real(*arguments)
        sizes.append(len(checker._recent))
        return found

    monkeypatch.setattr(scorers, "load_checker", lambda *_: checker)
    monkeypatch.setattr(scorers, "check_locally", noting)
    ask_with_a_pause(
        start(faithfulness={"mode": "enforce"}), upstream, "Staff get paid leave.", lambda: sizes
    )
    assert sizes == [sizes[0], sizes[0] + 1]
