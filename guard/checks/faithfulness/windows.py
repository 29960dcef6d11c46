"""Cuts a passage into windows of a few sentences, each under the heading of its section."""

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from guard.text.lexicon import SPELLED_OUT, STOP_WORDS
from guard.text.markdown import Form, Piece
from guard.text.records import facts
from guard.text.tokens import stem

# About a paragraph: a rule, and the condition that follows it.
_WINDOW_CHARS = 480
_HEADING_CHARS, _HEADINGS = 80, 3
_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+(?:(?<=n)['’]t\b)?")
# The end of a line as long as editors wrap them, which ends no sentence and comes before no new block.
_WRAP = re.compile(r"^([^#|\n][^\n]{55,120}[^\s.!?:|])\r?\n(?![ \t]*(?:[-*+>|#\r\n]|```|~~~|\d+[.)] ))", re.M)
# Editors also break before a link, however short that leaves the line.
_BEFORE_LINK = re.compile(r"^([^#|\n][^\n]{0,120}[a-z,])\r?\n(?= *\[\D)", re.M)
# A chunk that starts inside a code block: its first fence names no language, and ends a paragraph.
_STARTS_IN_CODE = re.compile(r"(?:(?!```).)*[^\s:][ \t]*\r?\n[ \t]*```[ \t]*(?:\r?\n\s*\n|\s*\Z)", re.S)


class Word(NamedTuple):
    # In lower case, and a number in digits.
    text: str
    stem: str
    start: int
    end: int

    @property
    def topical(self) -> bool:
        return self.text not in STOP_WORDS


@dataclass(frozen=True)
class Window:
    # The first is the heading, which may be empty. It often says whom a rule is for.
    lines: tuple[str, ...]
    passage: int

    @cached_property
    def text(self) -> str:
        return " ".join(filter(None, self.lines))

    @cached_property
    def words(self) -> list[list[Word]]:
        """Of each line, placed in `text`."""
        found, at = [], 0
        for line in self.lines:
            found.append(placed_words(line, at))
            at += len(line) + bool(line)
        return found

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for line in self.words for word in line)


def placed_words(text: str, offset: int = 0) -> list[Word]:
    return [
        Word(*_forms(found[0][:60]), offset + found.start(), offset + found.end())
        for found in _WORD.finditer(text)
    ]


@lru_cache(maxsize=2**14)
def _forms(word: str) -> tuple[str, str]:
    word = word.casefold().replace(",", "")
    word = "not" if word.endswith(("'t", "’t", "cannot")) else SPELLED_OUT.get(word, word)
    return word, stem(word)


def windows_of(passage: str, index: int) -> Iterator[Window]:
    headings: list[str] = []
    section: list[str] = []
    fence = "```\n" * bool(_STARTS_IN_CODE.match(passage))
    for piece in facts(fence + _BEFORE_LINK.sub(r"\1 ", _WRAP.sub(r"\1 ", passage))):
        is_heading = piece.form is Form.HEADING and len(piece.text) <= _HEADING_CHARS
        if is_heading and (section or len(headings) == _HEADINGS):
            yield from _packed(" ".join(headings), section, index)
            headings, section = [], []
        (headings if is_heading else section).extend(_lines(piece))
    yield from _packed(" ".join(headings), section, index)


def _lines(piece: Piece) -> Iterator[str]:
    size = 20 * _WINDOW_CHARS
    for part in _statements(piece.text) if piece.form is Form.CODE else [piece.text]:
        text = " ".join(part.split())
        if piece.form is not Form.CODE and text[-1:].isalnum():
            text += ":" if piece.form is Form.HEADING else "."
        for chunk in (text[at : at + size] for at in range(0, len(text), size)):
            yield from textwrap.wrap(chunk, _WINDOW_CHARS) if len(chunk) > _WINDOW_CHARS else [chunk]


def _statements(code: str) -> Iterator[str]:
    """A new one starts wherever the code comes back from an indent, or after an empty line."""
    lines: list[str] = []
    depth = 0
    for line in code.splitlines():
        before, depth = depth, len(line) - len(line.lstrip())
        if depth < before or not line.strip():
            yield " ".join(lines)
            lines = []
        lines.append(line)
    yield " ".join(lines)


def _packed(heading: str, lines: list[str], index: int) -> Iterator[Window]:
    """Windows of about equal length, so that no last sentence stands alone."""
    total = sum(map(len, lines))
    size = total / (math.ceil(total / _WINDOW_CHARS) or 1)
    window, length = [heading], 0
    for line in lines:
        if length > size / 2 and length + len(line) / 2 > size:
            yield Window(tuple(window), index)
            window, length = [heading], 0
        window.append(line)
        length += len(line)
    if any(window):
        yield Window(tuple(window), index)
