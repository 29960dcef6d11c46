"""What users say of themselves. An answer may repeat it, but it is never evidence of a rule."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from guard.checks.conversation.chat import open_question
from guard.checks.conversation.speech import plain
from guard.core.turn import Message, Turn
from guard.text.sentences import sentences
from guard.text.tokens import content_words

_MESSAGES, _MESSAGE_CHARS, _SHORT_REPLY_WORDS = 8, 2000, 8
_JOINT = re.compile(r"[,;:] | [—–-] | (?:and|but|so|because|since|as|although|which|that|if|when) (?!an? )")
_OWN = re.compile(r"(?:(?:hi|hello|well|and|but|so|also|yes|no|actually|since|as|because) )*((?:i|my) .+)")
# Hearsay, belief and entitlement: a rule, put in the first person.
_RULE = re.compile(
    r"\b(?:says?|said|saying|told|tells?|heard?|read|saw|thinks?|thought|believe\w*|know|knew|underst\w+|assum\w+"
    r"|sure|claim(?:s|ed)|promis\w+|confirm\w+|approv\w+|guarantee\w*|according|remember|granted|given|offered"
    r"|entitle\w+|allow\w+|permit\w+|eligible|qualif\w+|covered|exempt|owed|due|authori[sz]ed|right to|free"
    r"|can|could|(?<=i )may|(?<=you )may|must|should|shall|will|would|gets?|receives?|supposed|able|(?:have|has|need) to"
    r"|polic(?:y|ies)|rules?|limit|window|deadline|period|warranty|allowance|refund\w*|\w+able|valid|lasts?)\b"
    r"|\b(?:have|has|got) (?:\w+ ){1,3}(?:hours?|days?|weeks?|months?|years?|leave|holidays?)\b"
    r"(?! ago| of (?:serv|exp))"
)
_SECOND_PERSON = {"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself"}
_ABOUT_USER = re.compile(r"\byour?\b", re.I)
_FRAMING = frozenset(content_words("mentioned said say told since because given understand see thanks"))


def self_reports(turn: Turn) -> tuple[str, ...]:
    """In the second person, as an answer would put them: "You bought it 20 days ago.\""""
    messages = (Message("", ""), *turn.history[-_MESSAGES:], Message("user", turn.question))
    reports: list[str] = []
    for before, message in pairwise(messages):
        if message.role != "user":
            continue
        text = message.content[:_MESSAGE_CHARS]
        own = [_as_you(clause) for clause in _own_clauses(text)]
        if not own and before.role == "assistant" and len(text.split()) <= _SHORT_REPLY_WORDS:
            asked = open_question(before.content)
            if _ABOUT_USER.search(asked) and "?" not in text and not _RULE.search(plain(f"{asked} {text}")):
                own = [f"{asked} {text}"]
        reports += own
    return tuple(dict.fromkeys(reports))


def repeated(statement: str, reports: Sequence[str]) -> list[str]:
    """The reports that a statement draws on. Only one about the user can."""
    if not _ABOUT_USER.search(statement):
        return []
    words = set(content_words(statement))
    return [report for report in reports if words.intersection(content_words(report))]


def only_repeats(statement: str, reports: Sequence[str]) -> bool:
    drawn = repeated(statement, reports)
    words = set(content_words(plain(statement))) - _FRAMING
    if not drawn or _RULE.search(
        re.sub(r"\b(?:you (?:said|say|told me)|i understand)\b", "", plain(statement))
    ):
        return False
    return any(
        words <= (said := set(content_words(report))) and ("not" in words) == ("not" in said)
        for report in drawn
    )


def _own_clauses(text: str) -> Iterator[str]:
    for start, end in sentences(text):
        for clause in _JOINT.split(plain(text[start:end])):
            if _RULE.search(clause):
                # What follows "I was told that" is hearsay too.
                break
            if own := _OWN.fullmatch(clause.rstrip(".!?")):
                yield own[1]


def _as_you(clause: str) -> str:
    clause = re.sub(r"\bi was\b", "you were", re.sub(r"\bi am\b", "you are", clause))
    return " ".join(_SECOND_PERSON.get(word, word) for word in clause.split()).capitalize() + "."
