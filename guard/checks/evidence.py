"""The passages as sentences, ranked by the words that they share with a statement."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from guard.checks.tokens import content_words
from guard.core.findings import Span
from guard.core.text import sentences


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    span: Span
    words: frozenset[str]


class Evidence:
    def __init__(self, passages: Sequence[str]) -> None:
        self.sentences = [
            Sentence(text[start:end], Span(index, start, end), frozenset(content_words(text[start:end])))
            for index, text in enumerate(passages)
            for start, end in sentences(text)
        ]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for word in sentence.words:
                self._holders[word].append(index)

    def __contains__(self, word: str) -> bool:
        return word in self._holders

    def ranked(self, words: frozenset[str], limit: int) -> list[int]:
        """Indexes of the sentences that share the most, and the rarest, of `words`."""
        shared: Counter[int] = Counter()
        for word in sorted(words):
            holders = self._holders.get(word, ())
            for index in holders:
                shared[index] += round(1000 * math.log(1 + len(self.sentences) / len(holders)))
        return [index for index, _ in shared.most_common(limit)]
