"""The model's table of token vectors, which also tells which words are alike."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guard.scoring.unigram import Unigram

# The commonest tokens come first. What they all share says nothing of a word's meaning.
_COMMON = 20_000


class Words:
    def __init__(self, table: NDArray[Any], tokenizer: Unigram) -> None:
        self._table, self._tokenizer = table, tokenizer
        self._middle = table[:_COMMON].mean(axis=0, dtype=np.float32)
        self._vector = lru_cache(maxsize=2**13)(self._compute)

    def vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        rows = np.array([self._vector(word[:40]) for word in words], np.float32)
        return np.asarray(rows.reshape(-1, len(self._middle)), np.float32)

    def _compute(self, word: str) -> NDArray[np.float32]:
        ids = self._tokenizer.encode(word).ids[1:-1]
        # Figures are all alike to the table, and 12 is no evidence of 14.
        if not ids or not word.isalpha():
            return np.zeros(len(self._middle), np.float32)
        vector = self._table[ids].mean(axis=0, dtype=np.float32) - self._middle
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
