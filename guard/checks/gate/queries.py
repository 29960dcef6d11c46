"""The wordings of a question that the gate scores. A follow-up means little without what came before."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re

from guard.core.turn import Turn
from guard.text.sentences import sentences
from guard.text.tokens import content_words

_QUESTION_CHARS = 400
_LOOK_BACK = 4
_SHORT_REPLY_WORDS = 8
# Words that point at an earlier turn, and openings that carry one on.
_LEANS = re.compile(
    r"\b(?:it|its|that|this|these|those|they|them|their|he|him|his|she|her|ones?|same|else|other|another|more"
    r"|too|also|instead|then|again|meant?|such|examples?|(?:what|how) about|what if)\b|(?<!is )(?<!are )\bthere\b"
    r"|^\W*(?:\w+[,.!] )*(?:and|but|or|so|even|if|for|und|et|y|e)\b",
    re.I,
)
_WHOLE = re.compile(
    r"\b(?:wh(?:at|o|en|ere|y|ich)|how|is|are|do|does|did|can|could|will|should|tell|write|give|recommend|explain)\b",
    re.I,
)


def queries(turn: Turn) -> list[str]:
    question = _shortened(turn.question)
    earlier, asked = _subjects(turn), _open_question(turn.last_reply)
    replies = bool(asked) and len(question.split()) <= _SHORT_REPLY_WORDS and not _WHOLE.search(question)
    if not (replies or (earlier and follows_on(question, turn))):
        return [question]
    # "And for interns?" may follow "And for part-timers?"; the subject is further back.
    chain = earlier[-1:]
    if earlier and _is_fragment(earlier[-1]):
        chain = [*[each for each in earlier if not _is_fragment(each)][-1:], *chain]
    found = [question, " ".join([*earlier[-1:], question]), " ".join([*chain, question])]
    if replies:
        found.append(f"{_shortened(asked)} {question}")
    return list(dict.fromkeys(found))


def _subjects(turn: Turn) -> list[str]:
    """The earlier questions that touch the passages, which leaves out a "thanks" between two."""
    earlier = [_shortened(each) for each in turn.earlier_questions[-_LOOK_BACK:]]
    if len(earlier) < 2:
        return earlier
    words = {word for passage in turn.passages for word in content_words(passage.text)}
    return [each for each in earlier if not words.isdisjoint(content_words(each))] or earlier


def _open_question(reply: str) -> str:
    tail = reply[-_QUESTION_CHARS:]
    return " ".join(tail[start:end] for start, end in sentences(tail) if tail[end - 1] in "?？")


def follows_on(question: str, turn: Turn) -> bool:
    """False for a whole question on a new subject, which the one before it must not carry through the gate."""
    if _LEANS.search(question) or _is_fragment(question):
        return True
    words = set(content_words(question))
    near = (*(message.content for message in turn.history[-2:]), *(passage.text for passage in turn.passages))
    shared = {word for text in near for word in words.intersection(content_words(text))}
    return len(words) < 2 or 2 * len(shared) >= len(words)


def _is_fragment(question: str) -> bool:
    if re.match(r"\W*(?:\w+[,.!] )*(?:and|what about|how about)\b", question, re.I):
        return True
    return len(question.split()) <= _SHORT_REPLY_WORDS and not _WHOLE.search(question)


def _shortened(question: str) -> str:
    """People put the question before or after a long story, seldom inside it."""
    half = _QUESTION_CHARS // 2
    return question if len(question) <= _QUESTION_CHARS else f"{question[:half]} {question[-half:]}"
