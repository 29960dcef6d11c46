"""The multilingual sentence embedder, and the two small classifiers over it."""

import re
import threading
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from guard.core.pacing import checkpoint
from guard.core.roles import Act, Move
from guard.scoring.cache import digest
from guard.scoring.hub import EMBEDDER
from guard.scoring.onnx_model import OnnxEmbedder

# Written by training/roles.py.
CLASSIFIERS = Path(__file__).parents[1] / "resources" / "roles.npz"
# About 15 MB.
_REMEMBERED = 2000
# The model reads 128 tokens.
_MOST_CHARS = 1000
# From this probability of a question or of a fact, the words alone decide, which spares the model about half
# of the texts. Both are the classes that get every check.
_PLAIN = {"moves": 0.75, "acts": 0.9}
BUCKETS = 2**15
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")


class LocalEmbedder:
    def __init__(self) -> None:
        self._model = OnnxEmbedder(EMBEDDER)
        self.name = self._model.name
        self.views = cached(LRUCache(_REMEMBERED), digest, threading.Lock())(self._views)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = np.array([self.views(text)[0] for text in texts], np.float32)
        unit: NDArray[np.float32] = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
        return unit

    def moves(self, message: str) -> Mapping[Move, float]:
        return dict(zip(Move, self._classify("moves", message), strict=True))

    def acts(self, sentence: str) -> Mapping[Act, float]:
        return dict(zip(Act, self._classify("acts", sentence), strict=True))

    def _views(self, text: str) -> NDArray[np.float32]:
        """The sentence's embedding, then other summaries of its tokens that keep more of its form."""
        checkpoint()
        return self._model.views(text[:_MOST_CHARS])

    def _classify(self, name: str, text: str) -> list[float]:
        grams = buckets(text)
        shares = _shares(_by_words(_weights(), name, grams))
        if shares[0] >= _PLAIN[name]:
            return shares
        return _shares(logits(_weights(), name, self.views(text), grams))


def buckets(text: str) -> list[int]:
    """Its words and pairs of words, hashed. An embedding blurs who is speaking, and whether they ask."""
    tokens = ["^", *_TOKEN.findall(text[:_MOST_CHARS].casefold()), "$"]
    grams = {*tokens, *map(" ".join, pairwise(tokens))}
    return [zlib.crc32(gram.encode(errors="replace")) % BUCKETS for gram in sorted(grams)]


def logits(
    weights: Mapping[str, NDArray[np.float32]], name: str, views: NDArray[np.float32], grams: list[int]
) -> NDArray[np.float32]:
    hidden = np.maximum(views.ravel() @ weights[f"{name}_hidden"] + weights[f"{name}_hidden_bias"], 0)
    by_meaning = hidden @ weights[f"{name}_out"] + weights[f"{name}_out_bias"]
    return np.asarray(by_meaning + _by_words(weights, name, grams))


def _by_words(weights: Mapping[str, NDArray[np.float32]], name: str, grams: list[int]) -> NDArray[np.float32]:
    return np.asarray(weights[f"{name}_words"][grams].sum(axis=0) / len(grams) ** 0.5)


def _shares(found: NDArray[np.float32]) -> list[float]:
    shares = np.exp(found - found.max())
    return [float(share) for share in shares / shares.sum()]


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    with np.load(CLASSIFIERS) as stored:
        return {name: value.astype(np.float32) for name, value in stored.items()}
