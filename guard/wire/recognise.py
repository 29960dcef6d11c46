"""Finds the question and the passages in a prompt."""

import re

from guard.core.decision import Reason
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.wire.given import read_given
from guard.wire.prompt import Prompt, Recognised

_FRAME = re.compile(r"^Context:(.*?)^Question:(.*)", re.M | re.S)
_NUMBER = re.compile(r"^\s*\[\d+\] ", re.M)


def recognise(prompt: Prompt, settings: Settings) -> Recognised:
    question, passages = read_given(prompt.given)
    talk = [message for message in prompt.messages if message.role in ("user", "assistant")]
    last = max((index for index, message in enumerate(talk) if message.role == "user"), default=0)
    asked = talk[last].content if talk else ""
    if framed := _FRAME.search(asked):
        asked = framed[2].strip()
        if passages is None:
            passages = tuple(Passage(text.strip()) for text in _NUMBER.split(framed[1]) if text.strip())
    turn = Turn(question or asked, passages or (), tuple(talk[:last]))
    return Recognised(turn, Reason.UNRECOGNISED if passages is None else None)
