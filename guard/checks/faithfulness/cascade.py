"""Reads each claim against its premise, and asks the entailment model only where that can matter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from guard.checks.conversation.claims import Statement
from guard.checks.conversation.self_reports import repeated, self_reports
from guard.checks.faithfulness.clashes import plants_figure
from guard.checks.faithfulness.hypotheses import Hypothesis, hypothesis, in_units_of
from guard.checks.faithfulness.novelty import Novelty, novelty
from guard.checks.faithfulness.signals import Signals, signals
from guard.checks.faithfulness.sources import Sources
from guard.core.pacing import checkpoint
from guard.core.ports import Entailment, Inference
from guard.core.turn import Turn
from guard.text.tokens import content_words

# A flipped fact keeps most of its sentence's words, so a reworded claim this close is always read.
# The model reads fields badly, so beside a record the claim must be closer.
CLOSE, CLOSE_TO_RECORD = 0.4, 0.2
# Further off, a long answer's missing words tell most of what the model would. Such claims are read in an
# answer of few claims, or against the answer's own quote, up to this many.
FEW_CLAIMS, LOOSE_READS = 4, 6
# In an answer this short, a claim that is not entailed and brings new words is an invention. In a long one it
# is as often a fair summary of several sentences.
SHORT_WORDS, _NEW_WORDS, _ENTAILED = 60, 2, 0.05
_QUESTION_CHARS = 1000
_SURE = Inference(entails=0.99, contradicts=0.0)


class Place(NamedTuple):
    """Where a claim stands in its answer, and whether that answer is short."""

    number: int
    among: int
    short: bool


@dataclass(frozen=True, slots=True)
class Measured:
    premise: str
    claim: Hypothesis
    signals: Signals
    new_words: frozenset[str]
    novelty: Novelty
    # The passages are records, whose prose an answer paraphrases freely.
    from_record: bool
    place: Place
    # The premise with the sentences around it.
    surroundings: str
    # None where the model was not asked.
    inference: Inference | None = None
    # It states the user's own figure as the rule.
    planted: bool = False

    @property
    def seems_invented(self) -> bool:
        unentailed = self.inference is not None and self.inference.entails < _ENTAILED
        own_words = len(self.new_words) >= _NEW_WORDS and not self.novelty.about_gap
        return self.place.short and unentailed and own_words and not self.from_record


def compare(statements: Sequence[Statement], turn: Turn) -> list[Measured]:
    """All that words can show. Empty if the passages hold no text."""
    sources, reports = Sources(turn), self_reports(turn)
    if not sources.units:
        return []
    short = sum(len(each.text.split()) for each in statements) <= SHORT_WORDS
    return [
        _compare(each.text, turn, sources, reports, Place(index, len(statements), short))
        for index, each in enumerate(statements)
    ]


def read(compared: Sequence[Measured], turn: Turn, nli: Entailment) -> list[Measured]:
    """The same claims, with the model's reading of those that need it."""
    claims = list(compared)
    open_ = [index for index, claim in enumerate(claims) if claim.inference is None]
    open_.sort(key=lambda index: claims[index].signals.off_sentence)
    loose = LOOSE_READS
    for index in open_:
        found, place = claims[index].signals, claims[index].place
        is_brief = bool(turn.cited) or place.short or place.among <= FEW_CLAIMS
        if found.off_sentence > (CLOSE_TO_RECORD if claims[index].from_record and not is_brief else CLOSE):
            wanted, loose = is_brief and loose > 0, loose - 1
        else:
            wanted = is_brief or bool(found.off_sentence or found.new_pairs)
        if wanted or found.clashes:
            claims[index] = _read(claims[index], nli)
    return claims


def _read(claim: Measured, nli: Entailment) -> Measured:
    first = replace(claim, inference=_infer(claim.premise, claim.claim, nli))
    if not first.seems_invented or claim.surroundings == claim.premise:
        return first
    # Evidence is chosen by shared words, so it is a free paraphrase whose evidence gets missed.
    second = replace(claim, inference=_infer(claim.surroundings, claim.claim, nli))
    return first if second.seems_invented else second


def _compare(statement: str, turn: Turn, sources: Sources, reports: Sequence[str], place: Place) -> Measured:
    checkpoint()
    claim = hypothesis(statement, turn.question, alone=place.among == 1)
    chosen = sources.choose(frozenset(content_words(claim.said)))
    closest = sources.units[chosen[0]]
    evidence = turn.facts[-1] if turn.rewords and closest.passage == len(turn.evidence) - 1 else ""
    premise = " ".join((evidence or sources.premise(chosen), *repeated(statement, reports)))
    claim = claim._replace(text=in_units_of(premise, claim.text), said=in_units_of(premise, claim.said))
    found, new_words = signals(claim.said, closest, premise, sources)
    if claim.verdict:
        # The words are the asker's, so their absence from the passages is no fault of the answer.
        found, new_words = Signals(*[0.0] * len(found)), frozenset()
    copied = claim.text == claim.said and not (claim.verdict or found.clashes) and closest.holds(claim.text)
    user = " ".join((turn.question[-_QUESTION_CHARS:], *repeated(statement, reports)))
    planted = not claim.verdict and plants_figure(claim.said, sources.premise(chosen), user)
    wording = novelty("" if claim.verdict else claim.said, new_words, sources)
    inference = _SURE if copied else None
    around = premise if evidence else " ".join((sources.around(chosen), *repeated(statement, reports)))
    return Measured(
        premise, claim, found, new_words, wording, sources.has_records, place, around, inference, planted
    )


def _infer(premise: str, claim: Hypothesis, nli: Entailment) -> Inference:
    checkpoint()
    entails, contradicts = nli.infer(premise, claim.text)
    return Inference(contradicts, entails) if claim.denied else Inference(entails, contradicts)
