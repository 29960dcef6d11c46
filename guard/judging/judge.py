"""Asks an LLM which words of an answer the passages do not support."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, field_validator

from guard.core.turn import Message, Turn
from guard.judging.llm import Llm
from guard.text.links import LINK

_INSTRUCTION = """\
You check a chatbot's answer against its sources. You are given the passages, the conversation so far, the \
user's question and the answer. Find the words in the answer that the passages do not support. What you know \
yourself does not count, even if it is true, and neither do the chatbot's earlier replies.

Words are unsupported if they:
- contradict the passages, or add a fact, rule, figure, name, link, command or option that is not in them;
- state a rule without a condition or exception that could change the answer for this user;
- apply what the passages say of one group, product or case to another, or make it broader or more certain;
- say that something does not exist or is not allowed, where the passages are only silent.

These need no source:
- courtesy, sympathy, offers of help, questions, and harmless advice such as whom to ask;
- the user's own account of their situation (but not their claims about what the rules are);
- rewording, translation, plain conclusions, and right arithmetic on the passages' and the user's figures;
- placeholders and the ordinary phrases of a drafted message, and ordinary glue code in an example;
- saying that the passages do not cover something, where they do not.

Reply in JSON and nothing else: {"unsupported": [<words copied exactly from the answer>]}. Give one short \
entry for each fault, or {"unsupported": []} if there is none.\
"""
# Older messages than fit in this are left out.
_HISTORY_CHARS = 40_000


class Verdict(BaseModel):
    # A strict schema must close its object. A judge that is given none may add keys of its own.
    model_config = ConfigDict(strict=True, json_schema_extra={"additionalProperties": False})
    unsupported: list[str]

    @field_validator("unsupported")
    @classmethod
    def _none_is_blank(cls, entries: list[str]) -> list[str]:
        if not all(map(str.strip, entries)):
            raise ValueError("an entry names no words")
        return entries


class LlmJudge:
    def __init__(self, name: str, llm: Llm) -> None:
        self.name, self.llm = name, llm

    async def unsupported(self, answer: str, turn: Turn) -> list[str]:
        history = _latest(turn.history)
        # A passage's own link stands outside its text.
        told = {*LINK.findall(" ".join((*turn.evidence, *turn.typed)))}
        cited = {*LINK.findall(answer)}.intersection(LINK.findall(" ".join(turn.links))) - told
        # The answer comes last, so that a provider can cache the rest for a second draft.
        material = {
            "passages": [*turn.evidence, *(f"A source's link: {link}" for link in sorted(cited))],
            "conversation": [{"role": each.role, "content": each.content} for each in history],
            "question": turn.question,
            "answer": answer,
        }
        size = turn.size + len(answer) + sum(len(each.content) for each in history)
        return (await self.llm.ask(_INSTRUCTION, material, Verdict, size=size)).unsupported


def _latest(history: Sequence[Message]) -> list[Message]:
    kept, room = [], _HISTORY_CHARS
    for message in reversed(history):
        if room > 0:
            kept.append(Message(message.role, message.content[:room]))
            room -= len(message.content)
    return kept[::-1]
