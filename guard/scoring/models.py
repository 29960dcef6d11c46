"""The local reranker, reader, checker and embedder, each loaded once in a process."""

import math
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from guard.core.errors import ModelError
from guard.core.pacing import checkpoint
from guard.core.ports import Reader, Reranker
from guard.core.roles import Embedder
from guard.core.settings import DEFAULT_CHECKER, DEFAULT_READER, DEFAULT_RERANKER, STOCK_NLI
from guard.core.weighing import BASELESS, Brief, Checker, Verdict
from guard.scoring.cache import PAIRS, Result
from guard.scoring.checker.local import TrainedChecker
from guard.scoring.embedder import LocalEmbedder
from guard.scoring.export import SPAN_LABELS
from guard.scoring.hub import CHECKER, EMBEDDER, Kind, exported
from guard.scoring.onnx_model import OnnxModel
from guard.scoring.torch_model import TorchModel, torch_name

_ANSWER_TOKENS, _FRAGMENT_WORDS = 30, 3
# The first release made other risks of the same NLI models, so its limits and its log are in another scale.
_BY_BRIEFS = " v2"
# lru_cache alone lets requests that arrive together each load a copy.
_loading_reranker = threading.Lock()
_loading_reader = threading.Lock()
_loading_checker = threading.Lock()
_loading_embedder = threading.Lock()


def load_reranker(model: str, device: str = "cpu") -> Reranker:
    with _loading_reranker:
        return _reranker(model, device)


def load_reader(model: str, device: str = "cpu") -> Reader:
    with _loading_reader:
        return _reader(model, device)


def load_checker(model: str, device: str = "cpu") -> Checker:
    with _loading_checker:
        return _trained() if model == DEFAULT_CHECKER else _entailment(model, device)


def load_embedder() -> Embedder:
    with _loading_embedder:
        return _embedder()


def prepared_name(model: str, device: str = "cpu") -> str:
    """The name that the model will have. It is downloaded and exported if need be, and not loaded."""
    if model == DEFAULT_CHECKER:
        return exported(CHECKER, Kind.CHECKER).name
    if model == EMBEDDER:
        return exported(EMBEDDER, Kind.EMBEDDER).name
    return exported(model).name if device == "cpu" else torch_name(model)


def prepared_checker(model: str, device: str = "cpu") -> str:
    """The name that its risks will have."""
    return prepared_name(model, device) + _BY_BRIEFS * (model != DEFAULT_CHECKER)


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
    """A stock NLI cross-encoder as the checker. It reads the evidence anew for each claim."""

    # Only its owner knows.
    reads_only_english = False

    def __init__(self, model: str, device: str) -> None:
        self._model = _open(model, device)
        self.name = self._model.name + _BY_BRIEFS
        labels = [label.lower() for label in self._model.labels]
        self._entails = [i for i, label in enumerate(labels) if label.startswith("entail")]
        if len(self._entails) != 1 or len(labels) < 2:
            raise ModelError(
                f'faithfulness.model: "{model}" has the labels {", ".join(self._model.labels)}, and needs '
                f'"entailment" and at least one other. Use an NLI cross-encoder, such as {STOCK_NLI}.'
            )

    def vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        return np.zeros((len(words), 1), np.float32)

    def weigh(self, question: str, briefs: Sequence[Brief]) -> list[Verdict]:
        return [Verdict(1 - self._support(question, brief)) for brief in briefs]

    def entails(self, premise: str, hypothesis: str) -> float:
        checkpoint()
        logits = np.array(_logits(self._model, premise, [hypothesis])[0])
        weights = np.exp(logits - logits.max())
        return float(weights[self._entails].sum() / weights.sum())

    def _support(self, question: str, brief: Brief) -> float:
        claim = f"{question} {brief.claim}" if len(brief.claim.split()) <= _FRAGMENT_WORDS else brief.claim
        # A figure that nothing accounts for halves the support.
        unexplained = sum(each.mark in BASELESS for each in brief.marks)
        return self.entails(" ".join((*brief.evidence, *brief.workings)), claim) / 2.0**unexplained


_reranker = lru_cache(maxsize=None)(_Reranker)
_reader = lru_cache(maxsize=None)(_Reader)
_entailment = lru_cache(maxsize=None)(_Entailment)
_trained = lru_cache(maxsize=None)(TrainedChecker)
_embedder = lru_cache(maxsize=None)(LocalEmbedder)
