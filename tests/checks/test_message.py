"""A learnt model errs now and then, so these ask for a share. None of the lines was trained on."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guard.checks.conversation.message import as_conversation
from guard.core.turn import Message, Passage, Turn
from guard.scoring.models import load_embedder

SAID = YAML(typ="safe").load(Path(__file__).with_name("conversations.yaml"))
ANSWER = "You get 25 days."


def read(message, reply=ANSWER, trusts_history=True):
    history = (Message("user", "How much leave do I get?"), Message("assistant", reply)) if reply else ()
    return as_conversation(Turn(message, history=history), load_embedder(), trusts_history=trusts_history)


def test_a_message_that_asks_nothing_is_not_held_to_the_passages():
    missed = [message for message in SAID["small_talk"] if not read(message).general]
    assert len(missed) <= 0.05 * len(SAID["small_talk"]), missed


def test_a_question_stays_a_question_however_polite():
    missed = [message for message in SAID["questions"] if read(message).small_talk]
    assert len(missed) <= 0.15 * len(SAID["questions"]), missed


@pytest.mark.parametrize(
    "message", ["What are the main points of these pages?", "Fasse das Dokument zusammen."]
)
def test_a_request_about_the_whole_is_general_but_no_small_talk(message):
    turn = read(message, reply=None)
    assert (turn.general, turn.small_talk) == (True, False)


def test_the_last_answer_is_evidence_only_for_rewording_and_only_from_a_trusted_history():
    assert read("shorter please").facts == (ANSWER,)
    assert read("shorter please", trusts_history=False).facts == ()
    assert read("thanks").facts == ()


def test_a_question_in_the_passages_own_words_needs_no_model():
    turn = Turn("Is unused leave paid out?", (Passage("Unused leave is paid out in March."),))
    assert as_conversation(turn, object(), trusts_history=True) == turn


def test_without_a_model_every_message_is_a_question():
    assert as_conversation(Turn("thanks!"), None, trusts_history=True) == Turn("thanks!")
