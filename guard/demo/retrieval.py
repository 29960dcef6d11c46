"""Finds the passages nearest to a question, by embedding."""

import threading
from collections.abc import Sequence

from guard.demo.documents import Chunk
from guard.scoring.hub import download
from guard.text.sentences import well_formed

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Index:
    def __init__(self, chunks: Sequence[Chunk]) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers import logging

        logging.disable_progress_bar()
        self._chunks = chunks
        self._model = SentenceTransformer(str(download(EMBEDDER)))
        texts = [chunk.text for chunk in chunks]
        self._vectors = self._model.encode(
            texts, normalize_embeddings=True, show_progress_bar=len(texts) > 500
        )
        # A tokenizer cannot be used from two threads at once.
        self._turn = threading.Lock()

    def search(self, query: str, top_k: int) -> list[Chunk]:
        with self._turn:
            vector = self._model.encode(
                well_formed(query), normalize_embeddings=True, show_progress_bar=False
            )
        return [self._chunks[at] for at in (-(self._vectors @ vector)).argsort()[:top_k]]
