"""Lines a claim up with its evidence, word by word, which a small model is slow to learn by itself."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from guard.checks.faithfulness.selection import Selection, Window, Word, topical, words_in
from guard.core.weighing import Cue, Marked
from guard.text.lexicon import STOP_WORDS
from guard.text.tokens import stem

# Against the claim's own words. It settles which sentence a bare "Yes." rests on.
_QUESTION_WEIGHT = 0.25
# From this match, a word counts as the same in other words.
_ALIKE = 0.5
_QUESTION_WORDS, _CLAIM_WORDS = 30, 120


class Alignment(NamedTuple):
    # The sentence of the evidence that is closest to the claim.
    source: str
    # Those of the claim, and then those of each window.
    cues: tuple[tuple[Marked, ...], ...]


def align(claim: str, question: str, windows: Sequence[Window], selection: Selection) -> Alignment:
    places = [(window, word.sentence) for window in windows for word in window.places]
    if not places:
        return Alignment("", ((),) * (1 + len(windows)))
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    # The number of each word's sentence.
    sentence = np.array([numbers[place] for place in places])
    said, asked = words_in(claim)[:_CLAIM_WORDS], topical(question)[-_QUESTION_WORDS:]
    words = [*(word.text for word in said), *asked]
    likeness = np.concatenate([selection.likeness(words, window) for window in windows], axis=1)
    given = [word for window in windows for word in window.places]
    matches = np.array([likeness[:, sentence == number].max(axis=1) for number in numbers.values()])
    weights = np.log1p(len(matches) / (0.5 + matches.sum(axis=0))) * [
        word not in STOP_WORDS for word in words
    ]
    by_claim, by_question = (part.sum(axis=1) for part in np.split(matches * weights, [len(said)], axis=1))
    source, answer = (by_claim + _QUESTION_WEIGHT * by_question).argmax(), by_question.argmax()

    typed, pairs = frozenset(map(stem, asked)), set(pairwise(word.stem for word in given))
    own = (
        Cue.SOURCE * (matches[source, at] >= _ALIKE)
        + Cue.ASKED * (matches[answer, at] >= _ALIKE)
        + Cue.TYPED * (word.stem in typed)
        + Cue.SHARED * ((said[at - 1].stem, word.stem) in pairs)
        for at, word in enumerate(said)
    )
    in_claim, in_question = (
        part.max(axis=0, initial=0) >= _ALIKE for part in np.split(likeness, [len(said)])
    )
    others = iter(
        Cue.SOURCE * (sentence == source) + Cue.ASKED * (sentence == answer)
        + Cue.TYPED * in_question + Cue.SHARED * in_claim
    )  # fmt: skip
    closest, (start, end) = list(numbers)[source]
    cues = (_marked(said, own), *(_marked(window.places, others) for window in windows))
    return Alignment(closest.text[start:end], cues)


def _marked(words: Sequence[Word], values: Iterator[int]) -> tuple[Marked, ...]:
    return tuple(Marked(word.start, word.end, int(value)) for word, value in zip(words, values, strict=False))
