"""The passages as sentences, ranked by the words that they share with a statement."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from guard.core.findings import Span
from guard.text.sentences import sentences
from guard.text.tokens import content_words

# Only the holders of a statement's rarest words are weighed, or the work would be statements times sentences.
_CANDIDATES = 100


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
        held = sorted((len(self._holders[word]), word) for word in words if word in self._holders)
        weights = {word: round(1000 * math.log(1 + len(self.sentences) / count)) for count, word in held}
        candidates: set[int] = set()
        for _, word in held:
            candidates.update(self._holders[word][:_CANDIDATES])
            if len(candidates) >= _CANDIDATES:
                break

        def shared(index: int) -> int:
            return sum(map(weights.__getitem__, words & self.sentences[index].words))

        return heapq.nlargest(limit, sorted(candidates), key=shared)
