"""Splits an answer into the statements that need support."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from guard.checks.conversation.pleasantries import is_pleasantry
from guard.checks.conversation.speech import Act, act_of, plain
from guard.checks.conversation.wording import stated
from guard.text.records import table_rows
from guard.text.sentences import sentences

# Where one clause ends and another, with a subject of its own, begins.
_JOINT = re.compile(
    r"[,;] (?=(?:but|however|although|though)\b)|; |；|，(?=但是?|而且|另外)"
    r"|, (?=(?:and|while|whereas) (?:(?:you|they|it|we|he|she|there) |(?:the|your|their|all) (?:[\w-]+ ){1,3}"
    r"(?:is|are|was|were|has|have|can|must|may|will|gets?)\b))",
    re.I,
)
# A gap whose subject, the passages, stood in an earlier clause.
_SILENT = re.compile(
    r"(?:(?:it|they|passage \d) )?(?:(?:do|does) not (?:provide|contain|give|include) (?:\w+ ){0,2}"
    r"(?:information|instructions|details) (?:on|about|regarding) [^,]*|unable to answer[^,]*)"
)
_ITEM = re.compile(r"[-*•+] |\d{1,3}[.)] ")
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*.]+\*\*")
_FRAGMENT_WORDS, _LEAD_IN_CHARS = 6, 160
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


class _Clause(NamedTuple):
    act: Act
    text: str
    start: int
    end: int


def read_answer(answer: str, phrase: str = "", *, social: bool = False) -> Reading:
    """A partial answer that says what is missing keeps its statements, and so does not decline.

    `social`: it replies to small talk, so the bot may speak freely of itself.
    """
    clauses = list(_acts(answer, social))
    acts = [clause.act for clause in clauses if clause.act is not Act.COURTESY]
    checked = (Act.FACT,) if Act.GAP in acts else (Act.FACT, Act.POINTER)
    statements = tuple(_statements(answer, [clause for clause in clauses if clause.act in checked]))
    said, wanted = plain(answer).strip("\"“”' "), plain(phrase).rstrip(".!。")
    says_phrase = bool(wanted) and re.match(re.escape(wanted) + r"(?![\w ,])", said) is not None
    return Reading(
        statements,
        declines=says_phrase or not said or (Act.GAP in acts and not statements),
        opens_with_gap=acts[:1] == [Act.GAP],
        asks=Act.QUESTION in acts,
    )


def _statements(answer: str, clauses: list[_Clause]) -> Iterator[Statement]:
    lead_in = ""
    for index, (_, clause, start, end) in enumerate(clauses):
        text = stated(clause)
        if not any(map(str.isalnum, text)):
            continue
        following = clauses[index + 1].text if index + 1 < len(clauses) else ""
        introduces = text.endswith((":", "：")) or _HEADING.fullmatch(clause)
        is_short = len(text.split()) <= _FRAGMENT_WORDS
        if introduces and following:
            lead_in = text.rstrip(":：") if len(text) <= _LEAD_IN_CHARS else ""
            is_label = is_short and not _SAYS_MORE.search(text) and not any(map(str.isdigit, text))
            # A lead-in is checked with the fragments that it introduces, or else alone.
            if is_label or (lead_in and _is_fragment(following)):
                continue
        elif lead_in and _is_fragment(clause):
            text = f"{lead_in}: {text}"
        elif not _ITEM.match(clause) and answer[start - 1 : start] == "\n":
            lead_in = ""
        yield Statement(text, start, end)


def _is_fragment(clause: str) -> bool:
    text = stated(clause)
    return (
        bool(_ITEM.match(clause) and text) and len(text.split()) <= _FRAGMENT_WORDS and text[-1] not in ":："
    )


def _acts(answer: str, social: bool) -> Iterator[_Clause]:
    offers_topics = False
    for clause, start, end in _clauses(answer):
        act = Act.GAP if _SILENT.fullmatch(plain(stated(clause))[:400]) else act_of(clause)
        if offers_topics and _TOPIC.fullmatch(clause) and not _SAYS_MORE.search(clause):
            yield _Clause(Act.COURTESY, clause, start, end)
            continue
        if social and act is not Act.QUESTION and is_pleasantry(clause):
            act = Act.COURTESY
        # "Which do you mean?" and "I can help with:" lead to a list of topics, which states nothing.
        offers_topics = act is Act.QUESTION or (
            social and act is Act.COURTESY and bool(_HELPS.search(clause))
        )
        yield _Clause(act, clause, start, end)


def _clauses(answer: str) -> Iterator[tuple[str, int, int]]:
    at = 0
    for start, end, row in table_rows(answer):
        yield from _prose_clauses(answer, at, start)
        at = end
        if row:
            yield row, start, end
    yield from _prose_clauses(answer, at, len(answer))


def _prose_clauses(answer: str, first: int, last: int) -> Iterator[tuple[str, int, int]]:
    for start, end in sentences(answer[first:last]):
        start, end = first + start, first + end
        for joint in _JOINT.finditer(answer, start, end):
            yield answer[start : joint.start()], start, joint.start()
            start = joint.end()
        yield answer[start:end], start, end
