"""A SentencePiece vocabulary in a fraction of the memory.

`tokenizers` keeps a hash table at every node of its trie, which comes to 280 MB for the embedder's 250,000
pieces. Here it still normalises and splits the text, and only the choice of pieces is ours.
A piece is known by its hash, since a dictionary of them would take another 50 MB.
"""

import math
from array import array
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from tokenizers import PreTokenizedString, Tokenizer

from guard.text.sentences import well_formed

# As in SentencePiece: an unknown character is this much less likely than the rarest piece.
_UNKNOWN_PENALTY = 10
_REMEMBERED_WORDS, _REMEMBERED_CHARS = 2**14, 40


class Encoding(NamedTuple):
    ids: list[int]
    # Where each token stands in the text. Inside a word that normalising changes, it may be a little off.
    offsets: list[tuple[int, int]]


class _Model(msgspec.Struct):
    unk_id: int
    vocab: list[tuple[str, float]]


def _hash(piece: str) -> int:
    """Of its UTF-8, since a string of two narrow characters has the hash of one wide character."""
    return hash(piece.encode())


class Unigram:
    def __init__(self, file: Path, max_tokens: int) -> None:
        parts = msgspec.json.decode(file.read_bytes(), type=dict[str, msgspec.Raw])
        model = msgspec.json.decode(parts["model"], type=_Model)
        hashes = array("q", (_hash(piece) for piece, _ in model.vocab))
        self._ids = array("i", sorted(range(len(hashes)), key=hashes.__getitem__))
        self._hashes = array("q", map(hashes.__getitem__, self._ids))
        self._scores = array("d", (score for _, score in model.vocab))
        self._unknown, self._unknown_score = model.unk_id, min(self._scores) - _UNKNOWN_PENALTY
        self._longest, self._room = max(len(piece) for piece, _ in model.vocab), max_tokens - 2
        empty = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]]}
        rest: dict[str, object] = {**parts, "model": empty, "added_tokens": [], "padding": None}
        self._rest = Tokenizer.from_buffer(msgspec.json.encode(rest))
        self._first, self._last = self._rest.encode("").ids
        self._remembered = lru_cache(_REMEMBERED_WORDS)(self._likeliest)

    def encode(self, text: str) -> Encoding:
        """A special token that is spelled out in the text is text."""
        words = PreTokenizedString(well_formed(text))
        words.normalize(self._rest.normalizer.normalize)
        self._rest.pre_tokenizer.pre_tokenize(words)
        ids, offsets = [], []
        for word, (start, end), _ in words.get_splits("original", "char")[: self._room]:
            for id, left in (self._remembered if len(word) <= _REMEMBERED_CHARS else self._likeliest)(word):
                ids.append(id)
                offsets.append((start, start := min(max(end - left, start + 1), end)))
        return Encoding(
            [self._first, *ids[: self._room], self._last], [(0, 0), *offsets[: self._room], (0, 0)]
        )

    def _id(self, piece: str) -> int | None:
        at = bisect_left(self._hashes, wanted := _hash(piece), hi=len(self._hashes) - 1)
        return self._ids[at] if self._hashes[at] == wanted else None

    def _likeliest(self, word: str) -> list[tuple[int, int]]:
        """Each piece's id, and how many of the word's characters come after it."""
        # For each length of prefix: its best score, and the start and id of its last piece.
        best = [(0.0, 0, 0), *[(-math.inf, 0, 0)] * len(word)]
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                if (id := self._id(word[start:end])) is not None:
                    score = self._scores[id]
                elif end == start + 1:
                    id, score = self._unknown, self._unknown_score
                else:
                    continue
                if (total := best[start][0] + score) > best[end][0]:
                    best[end] = total, start, id
        pieces, end = list[tuple[int, int]](), len(word)
        while end:
            _, start, last = best[end]
            # A run of unknown characters is one token.
            if last != self._unknown or not pieces or pieces[-1][0] != last:
                pieces.append((last, len(word) - end))
            end = start
        return pieces[::-1]
