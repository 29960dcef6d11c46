"""Lines a claim up with its evidence, word by word, which a small model is slow to learn by itself."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guard.checks.faithfulness.selection import Comparison
from guard.checks.faithfulness.windows import Word
from guard.core.weighing import Cue, Marked

# Against the claim's own words. It settles which line a bare "Yes." rests on.
_QUESTION_WEIGHT = 0.25
# A word of its heading counts for this much of a word of the line.
_HEADING = 0.5
# From this match, a word counts as the same in other words.
_ALIKE = 0.5


class Alignment(NamedTuple):
    # The lines of the pool that are closest to the claim and to the question.
    source: int
    answer: int


def align(compared: Comparison, chosen: Sequence[int]) -> Alignment:
    weights, split = compared.weights(compared.lines), len(compared.said)
    scores = weights[:, None] * np.maximum(compared.lines, _HEADING * compared.headings)
    hidden = np.where(np.isin(compared.pool.window, chosen), 0, -np.inf)
    by_claim, by_question = scores[:split].sum(axis=0) + hidden, scores[split:].sum(axis=0)
    source, answer = by_claim + _QUESTION_WEIGHT * by_question, by_question + hidden
    return Alignment(int(source.argmax()), int(answer.argmax()))


def claim_cues(compared: Comparison, aligned: Alignment) -> tuple[Marked, ...]:
    said, pairs = compared.said, set(pairwise(word.stem for word in compared.pool.words))
    shared = [False, *((one.stem, other.stem) in pairs for one, other in pairwise(said))]
    in_source, in_answer = (compared.lines[: len(said), [aligned.source, aligned.answer]] >= _ALIKE).T
    asked = {word.stem for word in compared.asked}
    typed = np.array([word.stem in asked for word in said])
    return _marked(said, _sum(in_source, in_answer, typed, np.array(shared)))


def window_cues(compared: Comparison, aligned: Alignment, chosen: Sequence[int]) -> list[tuple[Marked, ...]]:
    pool, split = compared.pool, len(compared.said)
    asked = compared.words[split:][[word.topical for word in compared.asked]]
    typed, shared = (part.max(axis=0, initial=0) >= _ALIKE for part in (asked, compared.words[:split]))
    sums = _sum(pool.line == aligned.source, pool.line == aligned.answer, typed, shared)
    places = (np.flatnonzero(pool.window[pool.line] == window) for window in chosen)
    return [_marked([pool.words[at] for at in each], sums[each]) for each in places]


def _sum(*holds: np.typing.NDArray[np.bool_]) -> np.typing.NDArray[np.int64]:
    """One array for each cue, in their order."""
    return np.asarray(np.array(list(Cue)) @ np.array(holds))


def _marked(words: Sequence[Word], values: Iterable[np.int64]) -> tuple[Marked, ...]:
    return tuple(Marked(word.start, word.end, int(value)) for word, value in zip(words, values, strict=True))
