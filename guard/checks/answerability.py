"""The gate with a reader: is the answer in the best passage, or only its topic?"""

import math
from typing import NamedTuple

from guard.checks.gate import by_passage, pairs_to_score, score_pairs
from guard.core.findings import Relevance
from guard.core.pacing import checkpoint
from guard.core.ports import Reader, Reranker
from guard.core.settings import DEFAULT_MAX_WINDOWS
from guard.core.turn import Turn


class Signals(NamedTuple):
    relevance: float
    margin: float


# A logistic model of "answerable", fitted by benchmarks/gate_reader.py.
WEIGHTS = Signals(relevance=0.3, margin=0.3)
BIAS = 0.0


def with_reader(reranker: str, reader: str) -> str:
    return f"{reranker} + {reader}"


def measure_answerability(
    turn: Turn,
    reranker: Reranker,
    reader: Reader,
    max_windows: int = DEFAULT_MAX_WINDOWS,
    batched: bool = False,
) -> Relevance:
    """Always exact: the best window is known only when all are scored."""
    signals, scores = read_best(turn, reranker, reader, max_windows, batched)
    return Relevance(combined(signals), with_reader(reranker.name, reader.name), scores=scores)


def read_best(
    turn: Turn,
    reranker: Reranker,
    reader: Reader,
    max_windows: int = DEFAULT_MAX_WINDOWS,
    batched: bool = False,
) -> tuple[Signals, tuple[float | None, ...]]:
    # An excerpt only serves an early exit, and the answer may lie in the sentence after it.
    pairs = [pair for pair in pairs_to_score(turn, max_windows) if not pair.window.excerpt]
    scored = dict(score_pairs(pairs, reranker, batched))
    best = max(scored, key=scored.__getitem__)
    checkpoint()
    return Signals(scored[best], reader.margin(best.wording, best.window.text)), by_passage(turn, scored)


def combined(signals: Signals) -> float:
    odds = BIAS + sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True))
    # The logistic function, in the form that cannot overflow.
    return (1 + math.tanh(odds / 2)) / 2
