"""Turns what was measured into probabilities, with weights fitted by benchmarks/faithfulness_fit.py."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from guard.checks.faithfulness.cascade import Measured

# Plain flips are too rare in long answers to be weighed there, so a rule sets their least risk.
_FLIPPED = 0.95
# Likewise for inventions in short answers. It is lower, so that a cascade's judge may overrule it.
_INVENTED = 0.92
_EDGE = 1e-3


@dataclass(frozen=True, slots=True)
class Weights:
    # A short answer's faults are flips and added details; a long one's are mostly whole invented sentences.
    short: dict[str, float]
    long: dict[str, float]
    # Maps the claims' combined log-odds to the answer's.
    slope: float = 1.0
    shift: float = 0.0

    def claim_risk(self, measured: Measured) -> float:
        weights = self.short if measured.place.short else self.long
        risk = _sigmoid(sum(weights[name] * x for name, x in features(measured).items()))
        return max(risk, _FLIPPED * _is_flipped(measured), _INVENTED * _is_invented(measured))

    def answer_risk(self, risks: Sequence[float]) -> float:
        """Never below the riskiest claim's, so that sound claims cannot bury a false one."""
        if not risks:
            return 0.0
        return max(_sigmoid(self.slope * combined(risks) + self.shift), *risks)


@cache
def fitted() -> Weights:
    return Weights(**json.loads((files("guard.resources") / "faithfulness.json").read_text()))


def combined(risks: Sequence[float]) -> float:
    """The log-odds that any claim is unsupported, with squares so that many faint doubts add up to little."""
    return _logit(math.sqrt(1 - math.prod(1 - risk**2 for risk in risks)))


def features(measured: Measured) -> dict[str, float]:
    found = measured.signals
    values = {name: float(value) for name, value in (found._asdict() | measured.novelty._asdict()).items()}
    entails, contradicts = measured.inference or (0.0, 0.0)
    doubt = -math.log(max(entails, _EDGE)) / 7 if measured.inference else 0.0
    conflict = -math.log(max(1 - contradicts, _EDGE)) / 7
    new_words = math.log1p(len(measured.new_words))
    near = 1 - found.off_premise
    prose = not measured.from_record
    unread, not_entailed = (0.0, 1 - entails) if measured.inference else (1.0, 0.0)
    # Each claim is a chance of a false alarm, and the model errs most on long ones.
    few, brief = min(1, 2 / measured.place.among), min(1, 12 / (len(measured.claim.text.split()) or 1))
    number, among, _ = measured.place
    place = {
        "first": number == 0,
        "last": number == among - 1,
        "position": number / among,
        "claims": math.log(among),
    }
    # Prose about a record is worded freely and follows a pattern, so wording and place weigh differently.
    apart = place | measured.novelty._asdict() | {"new_words": new_words, "off_sentence": found.off_sentence}
    values |= {f"record_{name}": value * measured.from_record for name, value in apart.items()}
    return values | {
        "bias": 1.0,
        "new_words": new_words,
        "record": measured.from_record,
        "unread": unread,
        "not_entailed": not_entailed,
        "doubt": doubt,
        "near_doubt": doubt * near * prose,
        "contradicted": contradicts,
        "near_conflict": conflict * near * prose,
        "not_entailed_of_few": not_entailed * few,
        "contradicted_of_few": contradicts * few,
        "invented_of_few": doubt * new_words * few,
        "new_name_of_few": found.new_name * few,
        "swapped_number_of_few": found.swapped_number * few,
        "brief_not_entailed": not_entailed * brief,
        "brief_contradicted": contradicts * brief,
        "unread_off_premise": unread * found.off_premise,
        "unread_new_words": unread * new_words,
        "prose_new_share": found.new_share * prose,
    }


def _is_invented(measured: Measured) -> bool:
    return measured.seems_invented and measured.inference is not None and measured.inference.entails < 0.01


def _is_flipped(measured: Measured) -> bool:
    """A swapped modal, a planted figure, or a contradiction that the words bear out."""
    found = measured.signals
    contradicted = measured.inference is not None and measured.inference.contradicts >= 0.98
    one_word = found.swapped_number or found.swapped_name or found.negation or found.opposite
    aligned = found.off_premise <= 0.05 or (one_word and found.off_premise <= 0.4)
    if measured.from_record:
        # The model does not read "seating: no" as a denial, so the field decides.
        contradicted, aligned = bool(found.reversed_flag), found.off_premise <= 0.05
    # In a short answer, another figure or a lost "not" needs only the model's leaning to count.
    denied = measured.inference is not None and measured.inference.contradicts >= 0.5
    changed = measured.place.short and (found.other_number or found.swapped_number or found.negation)
    return bool(found.modal or measured.planted or (contradicted and aligned) or (denied and changed))


def _logit(share: float) -> float:
    share = min(max(share, 1e-6), 1 - 1e-6)
    return math.log(share / (1 - share))


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
