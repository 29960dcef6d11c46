"""Knows an app that does its own cite-or-abstain by its instructions."""

import re

_ASKS = re.compile(r"\bQuotes?[*_]{0,2}:|\bQUOTES?:|[\"'`]quote:")
# "Price quote: ask Sales" is a fact about the business.
_CITES = re.compile(
    r"\b(?:exact|verbatim|word.for.word|cop(?:y|ied)|cite|sentence|support|passage|context|document|format)",
    re.I,
)
_VERB = re.compile(
    r"\b(?:say|reply|respond|answer|output|return|write|state)"
    r"(?: (?:only|exactly|just|with|this|the|exact|following|phrase|sentence|words|text|verbatim|precisely"
    r"|and nothing else),?){0,8}(?P<colon> ?:)?\s{0,12}"
    r"(?:\"(?P<a>[^\"\n]{2,300})\"|“(?P<b>[^”\n]{2,300})”|`(?P<c>[^`\n]{2,300})`"
    r"|'(?P<d>(?:[^'\n]|'(?=\w)){2,300})'(?!\w)|(?(colon)(?P<bare>[^\s\"“'`<][^\n]{1,300})|(?!))"
    r"|(?P<code>(?-i:[A-Z][A-Z_]{4,40}))\b)",
    re.I,
)
_UNLESS = re.compile(
    r"\b(?:otherwise|unless|if\b.{0,160}?(?:\bnot?\b|n['’]t|cannot|none|insufficient|unable|lack))",
    re.I | re.S,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")


def asks_for_quote(instructions: str) -> bool:
    return any(
        _CITES.search(instructions, max(0, found.start() - 200), found.end() + 200)
        for found in _ASKS.finditer(instructions)
    )


def own_phrase(instructions: str) -> str | None:
    """The words that the app tells its model to use when the passages lack the answer."""
    at = 0
    while found := _VERB.search(instructions, at):
        at = found.start() + 1
        phrase = next(filter(None, found.group("a", "b", "c", "d", "bare", "code")))
        if found["bare"]:
            phrase = _SENTENCE_END.split(phrase)[0]
        before = _SENTENCE_END.split(instructions[max(0, found.start() - 240) : found.start()] + "x")[-1]
        after = instructions[found.end() : found.end() + 200].partition("\n")[0]
        trails = after.lstrip(" ,").startswith("if ") and _UNLESS.search(after)
        if (_UNLESS.search(before) or trails) and not _ASKS.search(phrase):
            return phrase.strip()
    return None
