"""The passages as sentences, to find the one behind a statement by its words or its meaning."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from guard.core.findings import Span
from guard.core.roles import Embedder
from guard.text.sentences import sentences
from guard.text.tokens import content_words

# Only the holders of a statement's rarest words are weighed, or the work would be statements times sentences.
_CANDIDATES = 100
# The embedder reads no more sentences than this for one text.
_MOST_EMBEDDED = 48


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

    def support(self, words: frozenset[str]) -> tuple[float, Span | None]:
        """The largest share of `words` that a sentence has with its neighbours, and that sentence."""
        best: tuple[float, Span | None] = (0.0, None)
        for index in self._ranked(words, 3):
            span, around = self.sentences[index].span, self.sentences[max(index - 2, 0) : index + 3]
            near = frozenset().union(*(each.words for each in around if each.span.passage == span.passage))
            if (share := len(words & near) / len(words)) > best[0]:
                best = share, span
        return best

    def closest(self, text: str, embedder: Embedder, enough: float = 1) -> tuple[float, Span | None]:
        """The highest cosine of a sentence with `text`, and that sentence. It stops at `enough`."""
        likely = self._ranked(frozenset(content_words(text)), _MOST_EMBEDDED // 2)
        wanted = embedder.embed([text])[0]
        best: tuple[float, Span | None] = (-1.0, None)
        first = range(min(len(self.sentences), _MOST_EMBEDDED))
        for index in islice(dict.fromkeys([*likely, *first]), _MOST_EMBEDDED):
            sentence = self.sentences[index]
            if sentence.words and (cosine := float(embedder.embed([sentence.text])[0] @ wanted)) > best[0]:
                best = cosine, sentence.span
            if best[0] >= enough:
                break
        return best

    def _ranked(self, words: frozenset[str], limit: int) -> list[int]:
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
