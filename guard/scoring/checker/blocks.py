"""Text as the network reads it. Training and serving share this, so that they cannot differ."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guard.core.weighing import Brief, Cue, Mark, Marked
from guard.scoring.unigram import Unigram

Indexes = NDArray[np.int64]

# How far back a claim sees every token of another block. The order of the evidence then has no effect.
PREVIOUS, QUESTION, EVIDENCE = 16, 32, 64
# The network's table has a row for each distance up to this one, both ways. After them comes a row for
# each sum of cues, which stands for a token of the evidence.
FURTHEST = 96
CUE_SUMS = 2 ** len(Cue)
MOST_TOKENS = 384


class Block(NamedTuple):
    ids: Indexes
    marks: Indexes
    # Where each token stands in the text.
    offsets: list[tuple[int, int]]


def tokenizer_in(folder: Path) -> Unigram:
    return Unigram(folder / "tokenizer.json", MOST_TOKENS)


def block(tokenizer: Unigram, text: str, mark: Mark) -> Block:
    ids, offsets = tokenizer.encode(text)
    return Block(np.array(ids), np.full(len(ids), mark.value), offsets)


def claim_block(tokenizer: Unigram, brief: Brief) -> Block:
    found = block(tokenizer, brief.claim, Mark.PLAIN)
    marks = _painted(found, brief.marks, Mark.PLAIN) + len(Mark) * _painted(found, brief.cues[0], 0)
    return found._replace(marks=marks)


def sights(brief: Brief, windows: Sequence[Block], *, of_question: bool = False) -> list[Indexes]:
    """How far back the claim sees each token of each of its windows."""
    wanted = Cue.ASKED | Cue.TYPED if of_question else ~Cue(0)
    return [
        FURTHEST + 1 + (_painted(window, cues, 0) & wanted)
        for window, cues in zip(windows, brief.cues[1:], strict=True)
    ]


def _painted(found: Block, marks: Sequence[Marked], blank: int) -> Indexes:
    """Each token takes the mark of its last character."""
    ends = np.array(found.offsets)[:, 1]
    by_end = np.full(ends.max() + 1, blank, np.int64)
    for start, end, mark in marks:
        by_end[start + 1 : end + 1] = mark
    return np.asarray(by_end[ends])


def distances(seen: Sequence[Indexes], length: int) -> tuple[Indexes, Indexes]:
    """The rows of the distance table in use, and which of them each query has to each key.

    The keys are those of the `seen` blocks, each given as its tokens' distances, then `length` own ones.
    """
    others = [np.broadcast_to(each, (length, len(each))) for each in seen]
    return indexed(np.concatenate([*others, within(length)], axis=1))


def within(length: int) -> Indexes:
    at = np.arange(length)
    return (at[:, None] - at).clip(-FURTHEST, FURTHEST)


def indexed(apart: Indexes) -> tuple[Indexes, Indexes]:
    used = np.flatnonzero(np.bincount(apart.ravel() + FURTHEST))
    places = np.zeros(used[-1] + 1, np.int64)
    places[used] = np.arange(len(used))
    return used, places[apart + FURTHEST]
