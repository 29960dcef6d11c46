"""Cuts the evidence into windows of a few sentences, and chooses those that a claim is read against."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guard.core.pacing import checkpoint
from guard.text.lexicon import STOP_WORDS
from guard.text.markdown import Form, Piece
from guard.text.records import facts
from guard.text.sentences import sentences
from guard.text.tokens import stem

Vectors = Callable[[Sequence[str]], NDArray[np.float32]]

WORD = re.compile(r"[^\W_]+")
# About a paragraph: a rule, and the condition that follows it.
WINDOW_CHARS = 480
_HEADING_CHARS, _HEADINGS = 80, 3
_MOST_WINDOWS = 3
# Only this many windows, the closest in words, are compared by meaning.
_SHORTLIST, _HOLDERS = 24, 200
_QUESTION_WORDS, _CLAIM_WORDS = 30, 80
# Against the claim's own words.
_QUESTION_WEIGHT = 0.8
# A further window is read if it adds this share of the claim, or is nearly as close as the first.
_GAIN, _NEARLY = 0.08, 0.7
# A condition often stands a few sentences from its rule.
_NEIGHBOUR = 1.5
# Cosines between word vectors: below the first they are unrelated, and from the second alike.
_UNRELATED, _ALIKE = 0.15, 0.5


class Word(NamedTuple):
    text: str
    stem: str
    start: int
    end: int
    sentence: tuple[int, int]


class Table(NamedTuple):
    """A row for each of some words."""

    vectors: NDArray[np.float32]
    stems: NDArray[np.int64]


@dataclass(frozen=True)
class Window:
    text: str
    passage: int

    @cached_property
    def places(self) -> list[Word]:
        return words_in(self.text)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, words_of(self.text)))


def words_in(text: str) -> list[Word]:
    return [
        Word(word := found[0].casefold(), stem(word), *found.span(), span)
        for span in sentences(text)
        for found in WORD.finditer(text, *span)
    ]


def words_of(text: str) -> list[str]:
    return WORD.findall(text.casefold())


class Selection:
    def __init__(self, passages: Sequence[str], vectors: Vectors) -> None:
        self.windows = [
            Window(text, index) for index, passage in enumerate(passages) for text in _windows(passage)
        ]
        self._vectors = vectors
        self._tables: dict[Window, Table] = {}
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, window in enumerate(self.windows):
            checkpoint()
            for each in window.stems:
                self._holders[each].append(index)

    def __contains__(self, word_stem: str) -> bool:
        return word_stem in self._holders

    def choose(self, claim: str, question: str) -> list[Window]:
        """The closest window first, then those that supply what it lacks."""
        said, asked = topical(claim)[:_CLAIM_WORDS], topical(question)[-_QUESTION_WORDS:]
        words = [*said, *asked]
        pool = self._shortlist(words)
        if not words or not pool:
            return self.windows[:1]
        table = self._table(words)
        matches = np.array(
            [self._likeness(table, self.windows[each]).max(axis=1, initial=0) for each in pool]
        )
        # A word that every window has tells nothing of which to read.
        weights = np.log1p(len(pool) / (0.5 + matches.sum(axis=0)))
        weights[len(said) :] *= _QUESTION_WEIGHT * min(1, 8 / (len(asked) or 1))
        closeness = matches @ weights
        chosen = [int(closeness.argmax())]
        best = pool[chosen[0]]
        beside = [
            abs(each - best) == 1 and self.windows[each].passage == self.windows[best].passage
            for each in pool
        ]
        closeness = closeness / (closeness.max() or 1) * np.where(beside, _NEIGHBOUR, 1)
        while len(chosen) < min(_MOST_WINDOWS, len(pool)):
            gains = np.maximum(matches - matches[chosen].max(axis=0), 0) @ weights
            merits = np.maximum(gains / (_GAIN * weights.sum()), closeness / _NEARLY)
            merits[chosen] = 0
            if merits.max() < 1:
                break
            chosen.append(int(merits.argmax()))
        return [self.windows[pool[each]] for each in chosen]

    def _shortlist(self, words: list[str]) -> list[int]:
        shares: Counter[int] = Counter(dict.fromkeys(range(min(len(self.windows), _SHORTLIST)), 0))
        for holders in (self._holders.get(stem(word), []) for word in words):
            for index in holders[:_HOLDERS]:
                shares[index] += 1000 // len(holders) + 1
        return sorted(index for index, _ in shares.most_common(_SHORTLIST))

    def likeness(self, words: Sequence[str], window: Window) -> NDArray[np.float32]:
        """Of each word to each of the window's: 1 for the word itself, and less for its like."""
        return self._likeness(self._table(words), window)

    def _likeness(self, table: Table, window: Window) -> NDArray[np.float32]:
        if window not in self._tables:
            self._tables[window] = self._table([word.text for word in window.places])
        other = self._tables[window]
        alike = 0.8 * np.clip((table.vectors @ other.vectors.T - _UNRELATED) / (_ALIKE - _UNRELATED), 0, 1)
        return np.where(table.stems[:, None] == other.stems, np.float32(1), alike)

    def _table(self, words: Sequence[str]) -> Table:
        return Table(self._vectors(words), np.array([hash(stem(word)) for word in words], np.int64))


def topical(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words_of(text) if word not in STOP_WORDS))


def _windows(passage: str) -> Iterator[str]:
    """Each stands under the heading of its section, which often says whom a rule is for."""
    headings: list[str] = []
    section: list[str] = []
    for piece in facts(passage):
        is_heading = piece.form is Form.HEADING and len(piece.text) <= _HEADING_CHARS
        if is_heading and (section or len(headings) == _HEADINGS):
            yield from _packed(" ".join(headings), section)
            headings, section = [], []
        (headings if is_heading else section).extend(_lines(piece))
    yield from _packed(" ".join(headings), section)


def _lines(piece: Piece) -> list[str]:
    text = " ".join(piece.text.split())
    if piece.form is not Form.CODE and text[-1:].isalnum():
        text += ":" if piece.form is Form.HEADING else "."
    size = 20 * WINDOW_CHARS
    return [
        part for at in range(0, len(text), size) for part in textwrap.wrap(text[at : at + size], WINDOW_CHARS)
    ]


def _packed(heading: str, lines: list[str]) -> Iterator[str]:
    """Windows of about equal length, so that no last sentence stands alone."""
    total = sum(map(len, lines))
    size = total / (math.ceil(total / WINDOW_CHARS) or 1)
    window, length = [heading], 0
    for line in lines:
        if length > size / 2 and length + len(line) / 2 > size:
            yield " ".join(window).lstrip()
            window, length = [heading], 0
        window.append(line)
        length += len(line)
    if any(window):
        yield " ".join(window).strip()
