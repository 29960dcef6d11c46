"""Orders the windows by the words that they share with the question, so that the model reads few."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from guard.core.pacing import checkpoint
from guard.text.sentences import sentences
from guard.text.tokens import content_words
from guard.text.windows import windows

# BM25's usual constant: how soon a word's repeats stop counting.
_SATURATION = 1.2
# The retriever's first passage gets this much, its second half of it, and so on.
_PRIOR = 0.5
# A shorter window is quick enough to read whole.
_EXCERPT_FROM_CHARS = 300
_PACE_WINDOWS = 256


@dataclass(frozen=True, slots=True)
class Window:
    # Which of the texts it was cut from.
    source: int
    text: str
    excerpt: bool = False


def shortlist(wordings: Sequence[str], texts: Sequence[str], limit: int, *, excerpt: bool) -> list[Window]:
    """At most `limit` windows, the likeliest first. With `excerpt`, one sentence of the best may lead."""
    # The question's own words are in every wording of it, and so outweigh its history's.
    asked = Counter(word for wording in wordings for word in set(content_words(wording)))
    found: dict[Window, Counter[str]] = {}
    for source, text in enumerate(texts):
        for window in windows(text):
            found[Window(source, window)] = _shared(window, asked)
            if not len(found) % _PACE_WINDOWS:
                checkpoint()
    holding = Counter(word for shared in found.values() for word in shared)
    weights = {
        word: asked[word] / len(wordings) * math.log(1 + (len(found) - count + 0.5) / (count + 0.5))
        for word, count in holding.items()
    }
    ranked = sorted(found, key=lambda each: -_match(found[each], weights) - _PRIOR / (each.source + 1))
    first = _excerpt(ranked[0], asked, weights) if excerpt and ranked and limit > 1 else []
    return [*first, *ranked][:limit]


def _excerpt(window: Window, asked: Counter[str], weights: dict[str, float]) -> list[Window]:
    """A model's time grows with the text, and the best sentence alone lets most fair questions through."""
    if len(window.text) < _EXCERPT_FROM_CHARS:
        return []
    spans = (window.text[start:end] for start, end in sentences(window.text))
    matches = {text: _match(_shared(text, asked), weights) for text in spans}
    best = max(matches, key=matches.__getitem__, default="")
    if not matches.get(best) or 2 * len(best) > len(window.text):
        return []
    return [replace(window, text=best, excerpt=True)]


def _shared(text: str, asked: Counter[str]) -> Counter[str]:
    return Counter(word for word in content_words(text) if word in asked)


def _match(shared: Counter[str], weights: dict[str, float]) -> float:
    return sum(
        weights.get(word, 0) * count * (_SATURATION + 1) / (count + _SATURATION)
        for word, count in shared.items()
    )
