"""Takes off a statement what is about the answer, and not about the world."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re

from guard.checks.faithfulness.sources import undecorated

_NUMBERS = r"\d{1,3}(?:(?:,? and|,| &|-) ?(?:passage )?\d{1,3}){0,8}"
_SOURCE = (
    rf"(?:(?:passage|document|source|context|excerpt)s? {_NUMBERS}"
    r"|(?:the|these|this) (?:(?:given|provided|above|retrieved|three|first|second|third|news|structured) ){0,2}"
    r"(?:passages?|documents?|context|information|article|text|data|handbook|sources)(?: (?:provided|given))?"
    r"(?: in (?:the )?(?:given |provided )?passages)?)"
)
_MARKS = re.compile(
    rf"^(?:\d{{1,3}}[.)] |step \d{{1,2}}[:.] )+|\s?\[\^?{_NUMBERS}\]|\s?[(\[](?:see |from |source: |(?:as )?\w+ in |according to )?{_SOURCE}[)\]]|【[^【】]{{1,40}}】",
    re.I,
)
_FRAME = re.compile(
    rf"(?:^|,? )(?:based on|according to|as (?:stated|mentioned|described|noted|per) in) {_SOURCE}(?:,|(?=\W*$))"
    rf"|^{_SOURCE} (?:also |both |all )?(?:says?|states?|mentions?|notes?|explains?|suggests?|indicates?|reports?|adds?)(?: that|:|,)?(?= )",
    re.I,
)
_LINKING = re.compile(
    r"^(?:(?:but|and|however|additionally|also|overall|therefore|finally|furthermore|moreover|in addition|in summary|in conclusion|sure|unfortunately),? (?!to |of )"
    r"|(?:please )?(?:it(?: is|'s) (?:important|worth) (?:to note|noting)|note|keep in mind) that )+",
    re.I,
)
_REFERENCE = re.compile(rf"\b{_SOURCE}", re.I)


def without_references(text: str) -> str:
    """The 2 of "passage 2" is no figure to look for."""
    return _REFERENCE.sub(" ", text)


def stated(clause: str) -> str:
    """Without Markdown, citation marks, "passage 2 says" or "however"."""
    text = _FRAME.sub("", _MARKS.sub("", undecorated(clause))).strip()
    return _LINKING.sub("", text)
