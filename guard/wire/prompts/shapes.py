"""What a stretch of text is, by its shape: retrieved passages, or code, a letter or a list of rules."""

import re

from guard.text.orders import ORDER, PERSONA
from guard.text.tokens import content_words
from guard.wire.prompts.passages import is_itemised

_SAMPLE_CHARS = 4000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_CODE_LINE = re.compile(
    r"[=)\]];?\s*[;{]\s*$|^\s*}|\w\([^()]*\):?\s*$|^\s*[\w.\[\]]+ ?[-+:]?= ?\S|^\s*[<$]|^\s+(?:at|File) "
)
_FIELD = re.compile(r"\s*\"?[a-z][\w.-]{0,30}\"?:(?: \S{0,40})?\s*")
# An address among its first lines, a greeting there, or a sign-off above a name at its end.
_ADDRESSED = re.compile(r"^[\w-]{2,12}:[^\n@]{0,60}@|^[^\n.?:,]{2,30}[,，]\r?\n", re.M)
_SIGNED = re.compile(r"\n[^\n.?:,]{2,30}[,，]\s+[^\n.?:,]{2,40}\Z")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)]) ")
_SPEAKER = re.compile(r"\s*(?:user|human|assistant|ai|bot):", re.I)


def is_prose(text: str) -> bool:
    """Neither code nor a letter, which are what people paste into an ordinary chat."""
    if _ADDRESSED.search(text.lstrip()[:200]) or _SIGNED.search(text.rstrip()[-100:]):
        return False
    text = text[:_SAMPLE_CHARS]
    lines = _lines(text)
    coded = sum(bool(_CODE_LINE.search(line[:300]) or _FIELD.fullmatch(line)) for line in lines)
    ends_sentence = re.search(r"[.!।][\"”)]?(?:\s|$)|。", text)
    return bool(ends_sentence) and 3 * coded < len(lines) + 1


def gives_orders(text: str) -> bool:
    """Known for English only. Documents give some too, so it takes half."""
    sentences = [each for each in _SENTENCE_END.split(text[:_SAMPLE_CHARS]) if each.strip()]
    orders = sum(bool(ORDER.match(each) or PERSONA.match(each) or _SPEAKER.match(each)) for each in sentences)
    return 2 * orders >= len(sentences) > 0


def may_be_passages(text: str) -> bool:
    return is_itemised(text) or (is_prose(text) and not gives_orders(text))


def is_list(text: str) -> bool:
    lines = _lines(text[:_SAMPLE_CHARS])
    return 2 * sum(bool(_BULLET.match(line)) for line in lines) > len(lines)


def bears_on(question: str, text: str) -> bool:
    """Whether the text has half of the question's words, as what a search for it found would."""
    asked = set(content_words(question[:500]))
    return 2 * len(asked.intersection(content_words(text[: 10 * _SAMPLE_CHARS]))) >= len(asked) > 0


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
