"""Compares a claim and its question with the evidence, and chooses the windows that it is read against."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guard.checks.faithfulness.windows import Window, Word, windows_of
from guard.core.pacing import checkpoint

Vectors = Callable[[Sequence[str]], NDArray[np.float32]]
Floats = NDArray[np.float32]

_MOST_WINDOWS = 3
# Only this many windows, the closest in words, are compared by meaning.
_SHORTLIST, _HOLDERS = 24, 200
# Against the claim's own words.
_QUESTION_WEIGHT = 0.8
# A further window is read if it adds this share of the claim, or is nearly as close as the first.
_GAIN, _NEARLY = 0.08, 0.7
# A condition often stands a few sentences from its rule.
_NEIGHBOUR = 1.5
# Cosines between word vectors: below the first they are unrelated, and from the second alike.
_UNRELATED, _ALIKE = 0.15, 0.5


class Table(NamedTuple):
    """A row for each of some words."""

    vectors: Floats
    stems: NDArray[np.int64]

    def likeness(self, other: "Table") -> Floats:
        """Of each word to each of the other's: 1 for the word itself, and less for its like."""
        alike = 0.8 * np.clip((self.vectors @ other.vectors.T - _UNRELATED) / (_ALIKE - _UNRELATED), 0, 1)
        return np.where(self.stems[:, None] == other.stems, np.float32(1), alike)


class Pool:
    """The words of some windows in one row, so that a claim is compared with all at once."""

    def __init__(self, windows: list[Window], vectors: Vectors) -> None:
        lines = [
            (index, number, words)
            for index, window in enumerate(windows)
            for number, words in enumerate(window.words)
            if words
        ]
        self.windows = windows
        self.words = [word for _, _, words in lines for word in words]
        self.table = table_of(self.words, vectors)
        # Of each line: its window, and its place in that.
        self.window, self.number = np.array([line[:2] for line in lines]).T
        # Of each word: its line.
        self.line = np.repeat(np.arange(len(lines)), [len(words) for _, _, words in lines])
        self._line_starts = np.flatnonzero(np.diff(self.line, prepend=-1))
        self._window_starts = np.flatnonzero(np.diff(self.window, prepend=-1))

    def by_line(self, by_word: Floats) -> Floats:
        return np.asarray(np.maximum.reduceat(by_word, self._line_starts, axis=1))

    def by_window(self, by_line: Floats) -> Floats:
        return np.asarray(np.maximum.reduceat(by_line, self._window_starts, axis=1))


class Comparison(NamedTuple):
    """Each array has a row for each word of the claim, and then for each of the question."""

    said: list[Word]
    asked: list[Word]
    pool: Pool
    # The best match in each word of the pool, in each line, in each line's heading, and in each window.
    words: Floats
    lines: Floats
    headings: Floats
    windows: Floats

    def weights(self, matches: Floats) -> Floats:
        """A word that every column has tells nothing of which to read. A repeated one counts once."""
        counts = [Counter(word.text for word in part) for part in (self.said, self.asked)]
        shares = [
            word.topical / count[word.text]
            for part, count in zip((self.said, self.asked), counts, strict=True)
            for word in part
        ]
        return np.asarray(np.log1p(matches.shape[1] / (0.5 + matches.sum(axis=1))) * shares, np.float32)


def table_of(words: Sequence[Word], vectors: Vectors) -> Table:
    stems = np.array([hash(word.stem) for word in words], np.int64)
    return Table(vectors([word.text for word in words]), stems)


class Selection:
    def __init__(self, passages: Sequence[str], vectors: Vectors) -> None:
        self.windows: list[Window] = []
        self._vectors = vectors
        self._pool: Pool | None = None
        self._holders: dict[str, list[int]] = defaultdict(list)
        for window in (each for index, text in enumerate(passages) for each in windows_of(text, index)):
            checkpoint()
            for each in window.stems:
                self._holders[each].append(len(self.windows))
            self.windows += [window] * bool(window.stems)

    def __contains__(self, word_stem: str) -> bool:
        return word_stem in self._holders

    def compare(self, said: list[Word], asked: list[Word]) -> Comparison:
        """There must be a window, and a word of the claim."""
        windows, pool = self._shortlist([*said, *asked]), self._pool
        if not pool or pool.windows != windows:
            pool = self._pool = Pool(windows, self._vectors)
        words = table_of([*said, *asked], self._vectors).likeness(pool.table)
        lines = pool.by_line(words)
        headings = pool.by_window(lines * (pool.number == 0))[:, pool.window]
        return Comparison(said, asked, pool, words, lines, headings, pool.by_window(lines))

    def _shortlist(self, words: list[Word]) -> list[Window]:
        shares: Counter[int] = Counter(dict.fromkeys(range(min(len(self.windows), _SHORTLIST)), 0))
        for stem in dict.fromkeys(word.stem for word in words if word.topical):
            holders = self._holders.get(stem, [])
            for index in holders[:_HOLDERS]:
                shares[index] += 1000 // len(holders) + 1
        return [self.windows[index] for index in sorted(index for index, _ in shares.most_common(_SHORTLIST))]


def choose(compared: Comparison) -> list[int]:
    """Of the pool: the closest window first, then those that supply what it lacks."""
    matches, windows = compared.windows, compared.pool.windows
    weights = compared.weights(matches)
    asked = sum(word.topical for word in compared.asked)
    weights[len(compared.said) :] *= _QUESTION_WEIGHT * min(1, 8 / (asked or 1))
    closeness = weights @ matches
    chosen = [best := int(closeness.argmax())]
    beside = [
        abs(at - best) == 1 and each.passage == windows[best].passage for at, each in enumerate(windows)
    ]
    closeness = closeness / (closeness.max() or 1) * np.where(beside, _NEIGHBOUR, 1)
    while len(chosen) < min(_MOST_WINDOWS, len(windows)):
        gains = weights @ np.maximum(matches - matches[:, chosen].max(axis=1, keepdims=True), 0)
        merits = np.maximum(gains / (_GAIN * weights.sum() or 1), closeness / _NEARLY)
        merits[chosen] = 0
        if merits.max() < 1:
            break
        chosen.append(int(merits.argmax()))
    return chosen
