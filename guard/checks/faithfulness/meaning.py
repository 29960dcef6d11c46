"""For text that the checker cannot read: is some sentence of the evidence close to the claim in meaning?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guard.checks.faithfulness.figures import figures
from guard.core.roles import Act, Embedder
from guard.core.turn import Turn
from guard.text.evidence import Evidence
from guard.text.quantities import Amounts, quantities


class Signals(NamedTuple):
    closeness: float
    # The same, with the question before the claim, which a short answer needs.
    closeness_as_reply: float
    unexplained_figure: float
    no_fact: float


# A logistic model of "unsupported", fitted by training/meaning.py.
WEIGHTS, BIAS = Signals(-2.82, -3.2, 1.96, -4.77), 4.36


def risks_by_meaning(claims: Sequence[str], turn: Turn, embedder: Embedder) -> list[float]:
    odds = (
        BIAS + sum(weight * signal for weight, signal in zip(WEIGHTS, found, strict=True))
        for found in signals(claims, turn, embedder)
    )
    return [1 / (1 + math.exp(-each)) for each in odds]


def signals(claims: Sequence[str], turn: Turn, embedder: Embedder) -> Iterator[Signals]:
    evidence = Evidence(turn.evidence)
    given, typed = (Amounts(quantities("\n".join(texts))) for texts in (turn.evidence, turn.typed))
    for at, claim in enumerate(claims):
        closeness, _ = evidence.closest(claim, embedder)
        as_reply, span = evidence.closest(f"{turn.question[-200:]} {claim}", embedder)
        near = turn.evidence[span.passage][max(span.start - 300, 0) : span.end + 300] if span else ""
        found = figures(claim, near=near, evidence=given, typed=typed, earlier=claims[:at])
        yield Signals(closeness, as_reply, bool(found.unexplained), 1 - embedder.acts(claim)[Act.FACT])
