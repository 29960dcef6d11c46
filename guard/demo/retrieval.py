"""Finds the passages nearest to a question, by embedding."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from guard.demo.documents import Chunk
from guard.scoring.hub import download
from guard.text.sentences import well_formed

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
# A tokenizer cannot be used from two threads at once.
_turn = threading.Lock()


class Index:
    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self._chunks, self._vectors = chunks, embed([chunk.text for chunk in chunks])

    def search(self, query: str, top_k: int) -> list[Chunk]:
        return [self._chunks[at] for at in (-(self._vectors @ embed([query])[0])).argsort()[:top_k]]


def embed(texts: Sequence[str]) -> Any:
    """One vector of length 1 for each text."""
    with _turn:
        return _model().encode(
            [well_formed(text) for text in texts],
            normalize_embeddings=True,
            show_progress_bar=len(texts) > 500,
        )


@cache
def _model() -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers import logging

    logging.disable_progress_bar()
    return SentenceTransformer(str(download(EMBEDDER)))
