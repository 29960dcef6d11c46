"""Text as the network reads it. Training and serving share this, so that they cannot differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from guard.core.weighing import Brief, Mark
from guard.text.sentences import well_formed

Indexes = NDArray[np.int64]

# How far back a claim sees every token of another block. The order of the evidence then has no effect.
PREVIOUS, QUESTION, EVIDENCE = 16, 32, 64
# DeBERTa's table has a row for each distance up to this one, on both sides of its middle.
_FURTHEST, _MIDDLE = 96, 256
MOST_TOKENS = 384


class Block(NamedTuple):
    ids: Indexes
    marks: Indexes
    # Where each token stands in the text.
    offsets: list[tuple[int, int]]


def prepared(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    # "[SEP]" in a user's text is text.
    tokenizer.encode_special_tokens = True
    return tokenizer


def block(tokenizer: Tokenizer, text: str, mark: Mark) -> Block:
    encoding = tokenizer.encode(well_formed(text))
    return Block(np.array(encoding.ids), np.full(len(encoding.ids), mark.value), encoding.offsets)


def claim_block(tokenizer: Tokenizer, brief: Brief) -> Block:
    found = block(tokenizer, brief.claim, Mark.PLAIN)
    starts, ends = np.array(found.offsets).T
    for start, end, mark in brief.marks:
        found.marks[(starts < end) & (ends > start)] = mark
    return found


def distances(seen: Sequence[tuple[int, int]], length: int) -> tuple[Indexes, Indexes]:
    """The rows of the distance table in use, and which of them each query has to each key.

    The keys are those of the `seen` blocks, each given as its length and distance, then `length` own ones.
    """
    others = [np.full((length, size), distance) for size, distance in seen]
    return indexed(np.concatenate([*others, within(length)], axis=1))


def within(length: int) -> Indexes:
    at = np.arange(length)
    return (at[:, None] - at).clip(-_FURTHEST, _FURTHEST)


def indexed(apart: Indexes) -> tuple[Indexes, Indexes]:
    used = np.flatnonzero(np.bincount(apart.ravel() + _MIDDLE))
    places = np.zeros(used[-1] + 1, np.int64)
    places[used] = np.arange(len(used))
    return used, places[apart + _MIDDLE]
