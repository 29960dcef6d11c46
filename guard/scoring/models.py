"""The local reranker and entailment model, each loaded once in a process."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from guard.core.errors import ModelError
from guard.core.ports import Entailment, Inference, Reranker
from guard.core.settings import DEFAULT_NLI, DEFAULT_RERANKER
from guard.scoring.onnx_model import OnnxModel

# lru_cache alone lets requests that arrive together each load a copy.
_loading_reranker = threading.Lock()
_loading_entailment = threading.Lock()


def load_reranker(model: str) -> Reranker:
    with _loading_reranker:
        return _reranker(model)


def load_entailment(model: str) -> Entailment:
    with _loading_entailment:
        return _entailment(model)


class _Reranker:
    def __init__(self, model: str) -> None:
        self._model = OnnxModel(model)
        self.name = self._model.name
        if len(self._model.labels) != 1:
            raise ModelError(
                f'gate.model: "{model}" sorts text into classes ({", ".join(self._model.labels)}), and gives '
                f"no single relevance score. Use a reranking cross-encoder, such as {DEFAULT_RERANKER}."
            )

    def score(self, question: str, texts: Sequence[str]) -> list[float]:
        return [float(self._model.logits(question, text)[0]) for text in texts]


class _Entailment:
    def __init__(self, model: str) -> None:
        self._model = OnnxModel(model)
        self.name = self._model.name
        labels = [label.lower() for label in self._model.labels]
        self._entails = [i for i, label in enumerate(labels) if label.startswith("entail")]
        # A two-class model ("entailment", "not_entailment") has none, and so never reports a contradiction.
        self._contradicts = [i for i, label in enumerate(labels) if label.startswith("contradict")]
        if len(self._entails) != 1 or len(labels) < 2:
            raise ModelError(
                f'faithfulness.model: "{model}" has the labels {", ".join(self._model.labels)}, and needs '
                f'"entailment" and at least one other. Use an NLI cross-encoder, such as {DEFAULT_NLI}.'
            )

    def infer(self, premise: str, hypothesis: str) -> Inference:
        logits = self._model.logits(premise, hypothesis).astype(np.float64)
        weights = np.exp(logits - logits.max())
        shares = weights / weights.sum()
        return Inference(float(shares[self._entails].sum()), float(shares[self._contradicts].sum()))


_reranker = lru_cache(maxsize=None)(_Reranker)
_entailment = lru_cache(maxsize=None)(_Entailment)
