"""The gate with a reader: is the answer in the best passage, or only its topic?"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from guard.checks.gate.relevance import Pair, by_passage, pairs_to_score, score_pairs
from guard.core.findings import Relevance
from guard.core.pacing import checkpoint
from guard.core.ports import Reader, Reranker
from guard.core.settings import DEFAULT_MAX_WINDOWS
from guard.core.turn import Turn


class Signals(NamedTuple):
    relevance: float
    margin: float


# A logistic model of "answerable", fitted by benchmarks/gate_reader.py.
WEIGHTS = Signals(relevance=0.144, margin=0.203)
BIAS = 0.415
READ_PAIRS = 2


def with_reader(reranker: str, reader: str) -> str:
    return f"{reranker} + {reader}"


def measure_answerability(
    turn: Turn,
    reranker: Reranker,
    reader: Reader,
    enough: float | None = None,
    max_windows: int = DEFAULT_MAX_WINDOWS,
    batched: bool = False,
) -> Relevance:
    """The reranker scores every pair, as the best is known only then. The reader stops at `enough`."""
    scored = dict(score_pairs(pairs_to_score(turn, max_windows, excerpt=False), reranker, batched))
    found = []
    for signals in read_best(scored, reader):
        found.append(combined(signals))
        if enough is not None and found[-1] >= enough:
            break
    exact = len(found) == min(len(scored), READ_PAIRS)
    return Relevance(max(found), with_reader(reranker.name, reader.name), exact, by_passage(turn, scored))


def read_best(scored: dict[Pair, float], reader: Reader) -> Iterator[Signals]:
    for pair in sorted(scored, key=scored.__getitem__, reverse=True)[:READ_PAIRS]:
        checkpoint()
        yield Signals(scored[pair], reader.margin(pair.wording, pair.window.text))


def combined(signals: Signals) -> float:
    odds = BIAS + sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True))
    # The logistic function, in the form that cannot overflow.
    return (1 + math.tanh(odds / 2)) / 2
