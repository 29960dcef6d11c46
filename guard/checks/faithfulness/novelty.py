"""How much of a claim's wording the passages lack, and where in the claim it lies."""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from guard.checks.faithfulness.sources import Sources
from guard.text.tokens import content_words

_PHRASE = re.compile(r"[,;:()—–]| (?:and|or|but|which|because|so|as|if|by|with|to) ")
_ABOUT_SOURCES = re.compile(r"\b(?:passages?|context|article|documents?|information)\b", re.I)
_ABSENT = re.compile(r"\b(?:not|no|unable|cannot)\b|n't", re.I)
_LONG_WORD = 7


class Novelty(NamedTuple):
    """Counts are logarithms."""

    # New words in a row, and in the phrase that has most.
    new_run: float
    new_in_phrase: float
    # Long words are rare, and so less likely to be a mere paraphrase.
    new_long_words: float
    # The longest stretch in which no two neighbouring words are neighbours in a passage.
    strange_run: float
    strange_pairs: float
    # The share of the claim outside its longest copied stretch.
    uncopied: float
    length: float
    # It speaks of the passages, or of what they lack.
    about_sources: float
    about_gap: float


def novelty(claim: str, new: frozenset[str], sources: Sources) -> Novelty:
    words = list(content_words(claim))
    copied = [pair in sources.pairs for pair in pairwise(words)]
    about = bool(_ABOUT_SOURCES.search(claim))
    return Novelty(
        new_run=math.log1p(_longest([word in new for word in words])),
        new_in_phrase=math.log1p(max(len(new.intersection(content_words(p))) for p in _PHRASE.split(claim))),
        new_long_words=math.log1p(sum(len(word) >= _LONG_WORD for word in new)),
        strange_run=math.log1p(_longest([not each for each in copied])),
        strange_pairs=math.log1p(copied.count(False)),
        uncopied=1 - _longest(copied) / len(copied) if copied else 0.0,
        length=math.log1p(len(words)),
        about_sources=about,
        about_gap=about and bool(_ABSENT.search(claim)),
    )


def _longest(marks: Sequence[bool]) -> int:
    return max((len(list(run)) for mark, run in groupby(marks) if mark), default=0)
