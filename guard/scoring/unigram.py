"""A SentencePiece vocabulary in a fraction of the memory.

`tokenizers` keeps a hash table at every node of its trie, which comes to 280 MB for the embedder's 250,000
pieces. Here it still normalises and splits the text, and only the choice of pieces is ours.
A piece is known by its hash, since a dictionary of them would take another 50 MB.
"""

import math
from array import array
from bisect import bisect_left
from pathlib import Path

import msgspec
from tokenizers import Tokenizer

# As in SentencePiece: an unknown character is this much less likely than the rarest piece.
_UNKNOWN_PENALTY = 10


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

    def encode(self, text: str) -> list[int]:
        words = self._rest.pre_tokenizer.pre_tokenize_str(self._rest.normalizer.normalize_str(text))
        ids = [id for word, _ in words[: self._room] for id in self._likeliest(word)]
        return [self._first, *ids[: self._room], self._last]

    def _id(self, piece: str) -> int | None:
        at = bisect_left(self._hashes, wanted := _hash(piece), hi=len(self._hashes) - 1)
        return self._ids[at] if self._hashes[at] == wanted else None

    def _likeliest(self, word: str) -> list[int]:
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
        ids, end = list[int](), len(word)
        while end:
            _, end, last = best[end]
            # A run of unknown characters is one token.
            if last != self._unknown or ids[-1:] != [last]:
                ids.append(last)
        return ids[::-1]
