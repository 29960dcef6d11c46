"""Reads each claim against its premise, and asks the entailment model only where that can matter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from guard.checks.claims import Statement
from guard.checks.self_reports import repeated, self_reports
from guard.checks.support.clashes import plants_figure
from guard.checks.support.hypotheses import Hypothesis, hypothesis, in_units_of
from guard.checks.support.signals import Signals, signals
from guard.checks.support.sources import Sources
from guard.checks.tokens import content_words
from guard.core.pacing import checkpoint
from guard.core.ports import Entailment, Inference
from guard.core.turn import Turn

# A flipped fact keeps most of its sentence's words, so every claim this close is read, in any answer.
CLOSE = 0.5
# Further off, a long answer's missing words tell most of what the model would. Such claims are read in a
# short answer, or against the answer's own quote, up to this many.
SHORT_ANSWER, LOOSE_READS = 4, 6
_QUESTION_CHARS = 1000
_SURE = Inference(entails=0.99, contradicts=0.0)


@dataclass(frozen=True, slots=True)
class Measured:
    premise: str
    claim: Hypothesis
    signals: Signals
    new_words: frozenset[str]
    # The passages are records, whose prose an answer paraphrases freely.
    from_record: bool
    # How many claims the answer has.
    among: int
    # None where the model was not asked.
    inference: Inference | None = None
    # It states the user's own figure as the rule.
    planted: bool = False


def compare(statements: Sequence[Statement], turn: Turn) -> list[Measured]:
    """All that words can show. Empty if the passages hold no text."""
    sources, reports = Sources(turn), self_reports(turn)
    if not sources.units:
        return []
    return [_compare(each.text, turn, sources, reports, among=len(statements)) for each in statements]


def read(compared: Sequence[Measured], turn: Turn, nli: Entailment) -> list[Measured]:
    """The same claims, with the model's reading of those that need it."""
    claims = list(compared)
    open_ = [index for index, claim in enumerate(claims) if claim.inference is None]
    open_.sort(key=lambda index: claims[index].signals.off_sentence)
    close = sum(claims[index].signals.off_sentence <= CLOSE for index in open_)
    loose = LOOSE_READS if turn.cited or len(claims) <= SHORT_ANSWER else 0
    for rank, index in enumerate(open_):
        if rank < close + loose or claims[index].signals.clashes:
            claims[index] = replace(claims[index], inference=_infer(claims[index], nli))
    return claims


def _compare(statement: str, turn: Turn, sources: Sources, reports: Sequence[str], *, among: int) -> Measured:
    checkpoint()
    claim = hypothesis(statement, turn.question, alone=among == 1)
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
    return Measured(
        premise, claim, found, new_words, sources.has_records, among, _SURE if copied else None, planted
    )


def _infer(measured: Measured, nli: Entailment) -> Inference:
    checkpoint()
    entails, contradicts = nli.infer(measured.premise, measured.claim.text)
    return Inference(contradicts, entails) if measured.claim.denied else Inference(entails, contradicts)
