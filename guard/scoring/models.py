"""The local reranker, reader and entailment model, each loaded once in a process."""

import math
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from guard.core.errors import ModelError
from guard.core.ports import Entailment, Inference, Reader, Reranker
from guard.core.settings import DEFAULT_NLI, DEFAULT_READER, DEFAULT_RERANKER
from guard.scoring.cache import PAIRS, Result
from guard.scoring.export import SPAN_LABELS
from guard.scoring.hub import exported
from guard.scoring.onnx_model import OnnxModel
from guard.scoring.torch_model import TorchModel, torch_name

_ANSWER_TOKENS = 30
# lru_cache alone lets requests that arrive together each load a copy.
_loading_reranker = threading.Lock()
_loading_reader = threading.Lock()
_loading_entailment = threading.Lock()


def load_reranker(model: str, device: str = "cpu") -> Reranker:
    with _loading_reranker:
        return _reranker(model, device)


def load_reader(model: str, device: str = "cpu") -> Reader:
    with _loading_reader:
        return _reader(model, device)


def load_entailment(model: str, device: str = "cpu") -> Entailment:
    with _loading_entailment:
        return _entailment(model, device)


def prepared_name(model: str, device: str = "cpu") -> str:
    """The name that the model will have. It is downloaded and exported if need be, and not loaded."""
    return exported(model).name if device == "cpu" else torch_name(model)


def _open(model: str, device: str) -> OnnxModel | TorchModel:
    return OnnxModel(model) if device == "cpu" else TorchModel(model, device)


def _finite(name: str, values: Iterable[float]) -> Result:
    """NaN is below no threshold, so it would pass every check."""
    result = tuple(map(float, values))
    if not all(map(math.isfinite, result)):
        raise ModelError(f'The model "{name}" gave a score that is not a number. Use another model.')
    return result


def _logits(model: OnnxModel | TorchModel, first: str, seconds: Sequence[str]) -> list[Result]:
    return PAIRS.results(
        model.name,
        first,
        seconds,
        lambda new: [_finite(model.name, each) for each in model.batch(first, new)],
    )


class _Reranker:
    def __init__(self, model: str, device: str) -> None:
        self._model = _open(model, device)
        self.name = self._model.name
        if len(self._model.labels) != 1:
            raise ModelError(
                f'gate.model: "{model}" sorts text into classes ({", ".join(self._model.labels)}), and gives '
                f"no single relevance score. Use a reranking cross-encoder, such as {DEFAULT_RERANKER}."
            )

    def score(self, question: str, texts: Sequence[str]) -> list[float]:
        return [logits[0] for logits in _logits(self._model, question, texts)]


class _Reader:
    def __init__(self, model: str, device: str) -> None:
        self._model = _open(model, device)
        self.name = self._model.name
        if self._model.labels != SPAN_LABELS:
            raise ModelError(
                f'gate.reader_model: "{model}" does not find answers in text. Use an extractive '
                f"question-answering model, such as {DEFAULT_READER}."
            )

    def margin(self, question: str, text: str) -> float:
        return PAIRS.results(self.name, question, [text], lambda _: [self._read(question, text)])[0][0]

    def _read(self, question: str, text: str) -> Result:
        (starts, ends), sides = self._model.spans(question, text)
        # The model says "no answer" by pointing at the first token.
        inside = [at for at, side in enumerate(sides) if side == 1]
        if not inside:
            return (-float(np.ptp(starts) + np.ptp(ends)),)
        best = np.max(
            [starts[at] + ends[at : min(at + _ANSWER_TOKENS, inside[-1] + 1)].max() for at in inside]
        )
        return _finite(self.name, [best - starts[0] - ends[0]])


class _Entailment:
    def __init__(self, model: str, device: str) -> None:
        self._model = _open(model, device)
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
        logits = np.array(_logits(self._model, premise, [hypothesis])[0])
        weights = np.exp(logits - logits.max())
        shares = weights / weights.sum()
        return Inference(float(shares[self._entails].sum()), float(shares[self._contradicts].sum()))


_reranker = lru_cache(maxsize=None)(_Reranker)
_reader = lru_cache(maxsize=None)(_Reader)
_entailment = lru_cache(maxsize=None)(_Entailment)
