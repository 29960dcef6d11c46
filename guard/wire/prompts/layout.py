"""What one message holds, once its frame is taken off."""

import re
from dataclasses import dataclass

from guard.core.turn import Passage
from guard.wire.prompts.marks import ANSWER, questions
from guard.wire.prompts.passages import NUMBER

_QUESTION_END = re.compile(r"</(?:user_)?(?:question|query)>", re.I)
_INLINE_CUE = re.compile(r"(?<=[?.!]) (?:helpful )?answer:$", re.I)
_CLOSING_WORDS = re.compile(
    r"\n[ \t\r]{0,24}\n\s{0,24}(?:(?:#{1,6} |\*\*)?(?:instructions?|rules|guidelines)[:*\n]"
    r"|(?:please )?(?:answer|reply|respond|use only|only use|using|based on|given the"
    r"|if the (?:answer|context))\b)(?=(?s:.){0,200}?\b(?:context|documents|passages|sources)\b)",
    re.I,
)
_CLOSING_CHARS = 1200


@dataclass(frozen=True, slots=True)
class Layout:
    passages: tuple[Passage, ...] = ()
    # Empty where the question is in another message.
    question: str = ""
    # Only text that the app wrote: never a passage, nor anything that a user could have typed.
    instructions: str = ""
    facts: tuple[str, ...] = ()
    gated: bool = True
    # It may be a fixed section of a system prompt, and not what a search found.
    static: bool = False


def without_cue(text: str) -> str:
    """`text` less the "Answer:" with which a template hands over to the model."""
    text = text.strip()
    before, _, last = text.rpartition("\n")
    return before.strip() if before and ANSWER.fullmatch(last) else _INLINE_CUE.sub("", text)


def bare_question(text: str) -> str:
    """Drops the frame's own marks and nothing else, so that no typed mark can hide words from the checks."""
    text = without_cue(text)
    marks = questions(text[:80])
    if marks and marks[0].start == 0:
        text = text[marks[0].end :]
    # Open WebUI gives the question in tags, and then again.
    parts = (part.strip() for part in _QUESTION_END.split(text))
    return "\n".join(dict.fromkeys(part for part in parts if part))


def closing_words(block: str) -> tuple[str, str]:
    """Parts a block that has no closing mark from the instructions that follow its passages."""
    last = max((number.end() for number in NUMBER.finditer(block)), default=0)
    start = max(last, len(block) - _CLOSING_CHARS)
    if not start and _CLOSING_WORDS.match(f"\n\n{block}"):
        return "", block
    found = _CLOSING_WORDS.search(block, start)
    return (block[: found.start()], block[found.start() :]) if found else (block, "")
