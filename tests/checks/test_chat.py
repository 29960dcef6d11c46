from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guard.checks.conversation.chat import as_conversation
from guard.checks.conversation.claims import read_answer
from guard.core.turn import Message, Turn

SAID = YAML(typ="safe").load(Path(__file__).with_name("conversations.yaml"))


def read(message, reply=None, trusts_history=True):
    history = (Message("user", "How much leave do I get?"), Message("assistant", reply)) if reply else ()
    return as_conversation(Turn(message, history=history), trusts_history=trusts_history)


@pytest.mark.parametrize("message", SAID["small_talk"])
def test_a_message_that_asks_nothing_is_small_talk(message):
    assert read(message).small_talk


@pytest.mark.parametrize(
    "message", [*SAID["questions"], "", "hi " * 100_000 + "leave?"], ids=lambda m: m[:40]
)
def test_a_question_stays_a_question_however_polite(message):
    assert not read(message).small_talk


@pytest.mark.parametrize("reply", SAID["pleasantries"])
def test_a_pleasantry_needs_no_support(reply):
    reading = read_answer(reply, social=True)
    assert (reading.statements, reading.declines) == ((), False)


@pytest.mark.parametrize("reply", SAID["replies_with_facts"])
def test_a_fact_among_pleasantries_is_checked(reply):
    assert read_answer(reply, social=True).statements


@pytest.mark.parametrize("reply", SAID["clarifying"])
def test_a_clarifying_question_is_neither_a_claim_nor_a_refusal(reply):
    reading = read_answer(reply)
    assert (reading.statements, reading.declines, reading.asks) == ((), False, True)


@pytest.mark.parametrize(
    ("message", "reply", "small_talk"),
    [
        ("yes please", "25 days. Would you like to know how to book them?", False),
        ("ok", "I can explain carry-over if you like.", False),
        ("sounds good", "Shall I explain carry-over?", False),
        ("no", "Are you full-time?", False),
        ("Nope.", "Have you opened the box?", False),
        ("no", "25 days. Would you like to know how to book them?", True),
        ("no thanks", "25 days. Would you like to know how to book them?", True),
        ("ok thanks", "25 days. Would you like to know how to book them?", True),
        ("yes", "25 days. Is there anything else I can help with?", True),
        ("yes please", "Shall I connect you with a colleague?", True),
        ("ok", "25 days.", True),
    ],
)
def test_yes_and_no_take_their_meaning_from_what_the_bot_asked(message, reply, small_talk):
    assert read(message, reply).small_talk is small_talk


def test_the_last_answer_is_evidence_only_for_rewording_and_only_from_a_trusted_history():
    answer = "You get 25 days."
    assert read("shorter please", answer).facts == (answer,)
    assert read("shorter please", answer, trusts_history=False).facts == ()
    assert read("thanks", answer).facts == ()


def test_the_bot_can_be_thanked_by_its_name():
    assert read("Thanks, Ava!", "Hi, I'm Ava. You get 25 days.").small_talk
    assert not read("Thanks. Overtime?", "Hi, I'm Ava. You get 25 days.").small_talk
