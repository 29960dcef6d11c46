"""What a local faithfulness model is shown of a claim, and what it says of it."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Mark(IntEnum):
    """Where a piece of text comes from. The shipped weights depend on these values."""

    EVIDENCE = 0
    QUESTION = 1
    # The rest are parts of a claim.
    PLAIN = 2
    IN_SIGHT = 3
    IN_OTHER_EVIDENCE = 4
    TYPED = 5
    NEW = 6
    WORKED_OUT = 7
    UNEXPLAINED = 8
    # A figure that is given somewhere, but the sentence closest to the claim has another of its kind.
    CLASHING = 9
    # A figure that is certainly wrong: the result of a spelled-out sum, or a given one in another unit.
    REFUTED = 10
    # Unexplained, and in a unit that the evidence uses, so that a right sum would likely have been found.
    MISCALCULATED = 11


# The risk of a fault that a rule has found, which the model cannot overrule.
BY_RULE = 0.99
# The marks of a figure that follows from nothing.
BASELESS = (Mark.UNEXPLAINED, Mark.REFUTED, Mark.MISCALCULATED)


class Cue(IntFlag):
    """What a word of a claim, or of its evidence, lines up with. The weights depend on these values too."""

    # It stands in the sentence of the evidence that is closest to the claim, or to the question.
    SOURCE = 1
    ASKED = 2
    TYPED = 4
    # The claim has this word of the evidence. The evidence has this word of the claim after the same word.
    SHARED = 8


class Marked(NamedTuple):
    start: int
    end: int
    # A `Mark`, or a sum of `Cue`s.
    mark: int


class Brief(NamedTuple):
    """One claim, with the evidence that was chosen for it."""

    claim: str
    evidence: tuple[str, ...]
    # Where two overlap, the later one holds.
    marks: tuple[Marked, ...] = ()
    # How its figures follow from the given ones: "2 × $12 + $7 = $31".
    workings: tuple[str, ...] = ()
    # Those of the claim, and then those of each piece of evidence.
    cues: tuple[tuple[Marked, ...], ...] = ((),)


class Verdict(NamedTuple):
    """Probabilities. What they leave is that of "supported"."""

    unsupported: float
    no_claim: float = 0.0


class Checker(Protocol):
    name: str
    reads_only_english: bool

    def vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A row for each word, of length 1, by its meaning; of length 0 where the model cannot tell."""

    def weigh(self, question: str, briefs: Sequence[Brief]) -> list[Verdict]:
        """The claims of one answer, in order. A verdict never depends on the claims after it."""
