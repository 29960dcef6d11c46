"""Text as normalised words that remember where they stood."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from guard.text.lexicon import NUMBER_WORDS, STOP_WORDS
from guard.text.sentences import UNSPACED

_MARKS = "\u0300-\u036f\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u00ad\u200b-\u200d"
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[{_MARKS}])"
# Most tokens are `plain`, which is only a quicker way to the same `word`.
_TOKEN = re.compile(
    rf"""
      [ ]? (?P<plain> [A-Za-z]{{1,200}}+ (?![A-Za-z'\x80-\U0010ffff]) )
    | (?P<markup> \]\([^()\s]{{0,500}}\)
                | </?(?i:a|b|i|u|p|br|em|strong|span|div|li|[uo]l|t(?:[dhr]|able|body|head)|h\d|code
                        |su[bp])\b[^<>]{{0,300}}>
                | &(?:nbsp|amp|quot|\#39); | \[\^?\d{{1,3}}\] | ^[ \t]{{0,8}}(?:>+|\+[ ]) | [-=]> )
    | (?P<number> (?:(?<![\w%°.)-])[-−–](?=[$€£]?\d))? [$€£]? (?:(?<![\w.])\.)? \d+(?:[.,．:/]\d+)* )
    | (?P<word> {_LETTER}+ (?:['’ʼ]{_LETTER}+)? )
    | (?P<symbol> [{UNSPACED}][\u3099\u309a\uff9e\uff9f]? | [%％$€£¥₹<>≤≥≠±&] )
    """,
    re.VERBOSE | re.MULTILINE,
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_THOUSANDS_COMMA = re.compile(r",(?<=\d,)(?=\d{3})")
_FOLD = str.maketrans("−–’ʼ", "--''", "\u00ad\u200b\u200c\u200d")
_CONTRACTED = {"cannot": "can", "can't": "can", "won't": "will", "shan't": "shall"}
_NO_APOSTROPHE = re.compile(r"(do|does|did|is|are|was|were|has|have|had|ca|wo|could|should|would|must)nt")
_PLAIN_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W_{UNSPACED}]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ing|ies|ied|ed|es|ly|al|(?<!s)s|e|y)$")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Token(NamedTuple):
    word: str
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.word[-1].isnumeric() or self.word in NUMBER_WORDS

    @property
    def is_unspaced(self) -> bool:
        return _UNSPACED.match(self.word) is not None


def tokenise(text: str) -> list[Token]:
    """Drops case, punctuation and markup; keeps signs, decimal points and currencies."""
    return list(_tokens(text))


def words_in(text: str) -> Iterator[str]:
    """The words of `tokenise`, read only as far as they are asked for."""
    return (token.word for token in _tokens(text))


def _tokens(text: str) -> Iterator[Token]:
    # A named tuple's own constructor costs as much as the rest.
    new = tuple.__new__
    for match in _TOKEN.finditer(text):
        if (kind := match.lastgroup or "markup") != "markup":
            start, end = match.span(kind)
            for word in _normalise(match[kind][:200], kind):
                yield new(Token, (word, start, end))


def markup_in(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _TOKEN.finditer(text) if match.lastgroup == "markup"]


@lru_cache(maxsize=2**15)
def _normalise(raw: str, kind: str) -> tuple[str, ...]:
    word = unicodedata.normalize("NFKC", raw).casefold().translate(_FOLD)
    if kind == "number":
        currency = re.findall("[$€£]", word)
        word = re.sub("[$€£]", "", word)
        return *currency, word.replace(",", "") if _THOUSANDS.fullmatch(word) else word
    if bare := _NO_APOSTROPHE.fullmatch(word):
        word = f"{bare[1]}n't"
    if word in _CONTRACTED or (word.endswith("n't") and len(word) > 3):
        return _CONTRACTED.get(word, word[:-3]), "not"
    if word == "&":
        return ("and",)
    return (word.replace("'", ""),) if word.strip("'") else ()


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    return str(NUMBER_WORDS[word]) if word in NUMBER_WORDS else _ENDING.sub("", word)[:7]


def content_words(text: str) -> Iterator[str]:
    """Stems of the words that carry a topic: a quick, rough view for ranking text against text."""
    plain = _THOUSANDS_COMMA.sub("", unicodedata.normalize("NFKC", text).casefold())
    return chain.from_iterable(map(_stems, _PLAIN_WORD.findall(plain)))


@lru_cache(maxsize=2**15)
def _stems(word: str) -> tuple[str, ...]:
    return tuple(word) if _UNSPACED.match(word) else () if word in STOP_WORDS else (stem(word),)
