"""Turns what was measured into probabilities, with weights fitted by benchmarks/faithfulness_fit.py."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from guard.checks.support.cascade import Measured

# Too rare in any training set to be weighed, and invisible to the entailment model: a rule sets its risk.
_SWAPPED_MODAL = 0.97
_EDGE = 1e-3


@dataclass(frozen=True, slots=True)
class Weights:
    bias: float
    claim: dict[str, float]
    # Maps the claims' combined log-odds to the answer's.
    slope: float = 1.0
    shift: float = 0.0

    def claim_risk(self, measured: Measured | None) -> float:
        if measured is None:
            return 1.0
        risk = _sigmoid(self.bias + sum(self.claim[name] * x for name, x in features(measured).items()))
        return max(risk, _SWAPPED_MODAL) if measured.signals.modal else risk

    def answer_risk(self, risks: Sequence[float]) -> float:
        """Never below the riskiest claim's, so that sound claims cannot bury a false one."""
        if not risks:
            return 0.0
        return max(_sigmoid(self.slope * combined(risks) + self.shift), *risks)


@cache
def fitted() -> Weights:
    return Weights(**json.loads((files("guard.resources") / "faithfulness.json").read_text()))


def combined(risks: Sequence[float]) -> float:
    """The log-odds that any claim is unsupported, were the claims independent."""
    return _logit(1 - math.prod(1 - risk for risk in risks))


def features(measured: Measured) -> dict[str, float]:
    found = measured.signals
    values = {name: float(value) for name, value in found._asdict().items()}
    entails, contradicts = measured.inference or (0.0, 0.0)
    doubt = -math.log(max(entails, _EDGE)) / 7 if measured.inference else 0.0
    conflict = -math.log(max(1 - contradicts, _EDGE)) / 7
    near = 1 - found.off_premise
    prose = not measured.from_record
    return values | {
        "record": measured.from_record,
        "unread": measured.inference is None,
        "not_entailed": 1 - entails if measured.inference else 0.0,
        "doubt": doubt,
        "near_doubt": doubt * near * prose,
        "contradicted": contradicts,
        "conflict": conflict * prose,
        "near_conflict": conflict * near * prose,
        "prose_new_words": found.new_words * prose,
        "prose_new_share": found.new_share * prose,
    }


def _logit(share: float) -> float:
    share = min(max(share, 1e-6), 1 - 1e-6)
    return math.log(share / (1 - share))


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
