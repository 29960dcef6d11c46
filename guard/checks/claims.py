"""Splits an answer into the statements that need support."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guard.checks.pleasantries import is_pleasantry
from guard.checks.speech import Act, act_of, plain
from guard.core.text import sentences

_CONTRAST = re.compile(r"[,;] (?=(?:but|however|although|though)\b)|; ", re.I)
_DECORATION = re.compile(r"^(?:[-*•+>#]+ |\d{1,3}[.)] )+|[*`]|__|\s?\[(?:\^?\d{1,3}(?:, ?\d{1,3})*)\]")
_TOPIC = re.compile(r"(?:[-*•+]|\d{1,2}[.)]) (?:[^\s\d:]{1,30} ?){1,6}+")
_SAYS_MORE = re.compile(
    r"\b(?:is|are|has|have|gets?|can|may|must|will|free|unlimited|no|all|always|never)\b", re.I
)
_HELPS = re.compile(r"\b(?:help|assist|ask|answer)", re.I)


@dataclass(frozen=True, slots=True)
class Statement:
    """`answer[start:end]`; `text` is the same, made plain and able to stand alone."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Reading:
    statements: tuple[Statement, ...]
    declines: bool
    opens_with_gap: bool
    asks: bool


def read_answer(answer: str, phrase: str = "", *, social: bool = False) -> Reading:
    """A partial answer that says what is missing keeps its statements, and so does not decline.

    `social`: it replies to small talk, so the bot may speak freely of itself.
    """
    clauses = list(_acts(answer, social))
    acts = [act for act, _, _ in clauses if act is not Act.COURTESY]
    checked = (Act.FACT,) if Act.GAP in acts else (Act.FACT, Act.POINTER)
    statements = tuple(
        Statement(_DECORATION.sub("", answer[start:end]), start, end)
        for act, start, end in clauses
        if act in checked
    )
    said, wanted = plain(answer).strip("\"“”' "), plain(phrase).rstrip(".!。")
    says_phrase = bool(wanted) and re.match(re.escape(wanted) + r"(?![\w ,])", said) is not None
    return Reading(
        statements,
        declines=says_phrase or not said or (Act.GAP in acts and not statements),
        opens_with_gap=acts[:1] == [Act.GAP],
        asks=Act.QUESTION in acts,
    )


def _acts(answer: str, social: bool) -> Iterator[tuple[Act, int, int]]:
    offers_topics = False
    for start, end in _clauses(answer):
        clause = answer[start:end]
        act = act_of(clause)
        if offers_topics and _TOPIC.fullmatch(clause) and not _SAYS_MORE.search(clause):
            yield Act.COURTESY, start, end
            continue
        if social and act is not Act.QUESTION and is_pleasantry(clause):
            act = Act.COURTESY
        # "Which do you mean?" and "I can help with:" lead to a list of topics, which states nothing.
        offers_topics = act is Act.QUESTION or (
            social and act is Act.COURTESY and bool(_HELPS.search(clause))
        )
        yield act, start, end


def _clauses(answer: str) -> Iterator[tuple[int, int]]:
    for start, end in sentences(answer):
        for joint in _CONTRAST.finditer(answer, start, end):
            yield start, joint.start()
            start = joint.end()
        yield start, end
