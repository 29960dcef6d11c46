"""Words a statement so that an entailment model can read it alone."""

import re
from typing import NamedTuple

from guard.text.quantities import quantities
from guard.text.sentences import Edit, edited
from guard.text.tokens import content_words

_VERDICT = re.compile(r"(?:(yes|yep|correct)|no|nope)(?:\W*$|[,!:]\s+| ?[—–] ?| - )", re.I)
_POLAR = re.compile(
    r"(can|could|may|must|should|will|would|is|are|am|was|were|has|have|do|does|did) "
    r"((?:(?:the|an?|my|our|your|this|that) )?\S+) (.+)",
    re.I,
)
_AS_YOU = {"i": "you", "me": "you", "my": "your", "am": "are"}
_QUESTION_CHARS, _FRAGMENT_WORDS = 200, 4
_VERB = re.compile(r"\b(?:is|are|was|were|it|you|they|can|must|do|does|has|have)\b", re.I)


class Hypothesis(NamedTuple):
    text: str
    # The words to look for in the passages.
    said: str
    # A bare "No.": the statement holds if `text` is contradicted.
    denied: bool = False
    # A bare "Yes." or "No.", all of whose words are the question's.
    verdict: bool = False


def hypothesis(statement: str, question: str, *, alone: bool) -> Hypothesis:
    """`alone`: it is the whole answer, so a fragment such as "14 days." takes the question's subject."""
    question = re.split(r"(?<=[.!?]) ", question[-_QUESTION_CHARS:].strip())[-1]
    if verdict := _VERDICT.match(statement):
        if rest := statement[verdict.end() :]:
            statement = rest[0].upper() + rest[1:]
        else:
            asserted = _asserted(question)
            return Hypothesis(asserted, asserted, denied=not verdict[1], verdict=True)
    if alone and len(list(content_words(statement))) <= _FRAGMENT_WORDS and not _VERB.search(statement):
        return Hypothesis(f"{question} {statement}", statement)
    return Hypothesis(statement, statement)


def in_units_of(premise: str, text: str) -> str:
    """Entailment models do no arithmetic, so an equal quantity is put as the premise puts it."""
    given = {(each.kind, each.value): each for each in quantities(premise) if each.kind}
    edits = [
        Edit(each.start, each.end, premise[same.start : same.end])
        for each in quantities(text)
        if (same := given.get((each.kind, each.value))) and same.figure != each.figure
    ]
    return edited(text, edits)


def _asserted(question: str) -> str:
    words = " ".join(_AS_YOU.get(word.lower(), word) for word in question.rstrip("?？ ").split())
    if polar := _POLAR.fullmatch(words):
        verb = "" if polar[1].lower() in ("do", "does", "did") else f" {polar[1].lower()}"
        words = f"{polar[2]}{verb} {polar[3]}"
    return f"{words[:1].upper()}{words[1:]}."
