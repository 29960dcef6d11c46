"""The rates of one bot in one mode, from one source's labels. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from guard.core.decision import Outcome, Reason
from guard.core.labels import Source
from guard.rates.shares import Cell, Seen, Share, Size, count, estimate_share, part_of_both

# A rate is unknown below this many labels, or while answers or abstentions have fewer than EACH.
ENOUGH = 20
EACH = 3


@dataclass(frozen=True, slots=True)
class Rate:
    """With its 95% interval. All three figures are None while it is unknown."""

    estimate: float | None
    low: float | None
    high: float | None
    source: Source
    labels: int
    # At least this many more. 0 on an unknown rate: there was no such traffic, so labels cannot help.
    labels_needed: int


@dataclass(frozen=True, slots=True)
class Table:
    """Estimated numbers of requests."""

    good: float
    false_abstention: float
    missed_abstention: float
    correct_abstention: float
    source: Source


@dataclass(frozen=True, slots=True)
class Estimates:
    table: Table | None
    false_abstention: Rate
    correct_abstention: Rate
    hallucination: Rate
    false_abstention_in_documents: Rate
    correct_abstention_in_documents: Rate
    # Among the drafts that the guard would let through. In enforce mode it is `hallucination`.
    hallucination_if_enforced: Rate


def estimate(
    population: Mapping[Cell, Size], samples: Mapping[str, Sequence[Seen]], mode: str, source: Source
) -> Estimates:
    """`samples` holds the audit once for each of a label's verdicts."""
    answered = {cell: size for cell, size in population.items() if cell.decision == Outcome.ANSWER}
    abstained = {cell: size for cell, size in population.items() if cell.decision == Outcome.ABSTAIN}
    if_enforced = hallucination = _hallucination(answered, samples["faithful"], source)
    if mode == "shadow":
        # Nothing was withheld, so users got every draft in which the model did not itself decline.
        drafts = {cell: size for cell, size in abstained.items() if cell.reason != Reason.MODEL_ABSTAINED}
        hallucination = _hallucination(answered | drafts, samples["faithful"], source)
    table, false, correct = _abstention(answered, abstained, samples["answerable"], source)
    _, *by_documents = _abstention(answered, abstained, samples["in_documents"], source)
    return Estimates(table, false, correct, hallucination, by_documents[0], by_documents[1], if_enforced)


def _hallucination(delivered: Mapping[Cell, Size], sample: Sequence[Seen], source: Source) -> Rate:
    labels, needed = _progress(delivered, sample)
    if needed or not delivered:
        return Rate(None, None, None, source, labels, needed)
    return Rate(*estimate_share(delivered, sample).rest(), source, labels, 0)


def _abstention(
    answered: Mapping[Cell, Size], abstained: Mapping[Cell, Size], sample: Sequence[Seen], source: Source
) -> tuple[Table | None, Rate, Rate]:
    labels, needed = _progress({**answered, **abstained}, sample)
    if needed or not labels:
        unknown = Rate(None, None, None, source, labels, needed)
        return None, unknown, unknown
    (good, missed), (false, correct) = (_totals(group, sample) for group in (answered, abstained))
    false_rate, correct_rate = (
        Rate(*part_of_both(withheld, given), source, labels, 0)
        if withheld.estimate + given.estimate > 1e-6
        # No label has shown such a question yet.
        else Rate(None, None, None, source, labels, 1)
        for withheld, given in ((false, good), (correct, missed))
    )
    table = Table(good.estimate, false.estimate, missed.estimate, correct.estimate, source)
    return table, false_rate, correct_rate


def _totals(group: Mapping[Cell, Size], sample: Sequence[Seen]) -> tuple[Share, Share]:
    """How many were answerable, and how many were not."""
    share = estimate_share(group, sample) if group else Share(0, 0, 0)
    return share.of(count(group)), share.rest().of(count(group))


def _progress(population: Mapping[Cell, Size], sample: Sequence[Seen]) -> tuple[int, int]:
    """The labels there are, and the fewest more that could be enough."""
    labels = short = 0
    for decision in {cell.decision for cell in population}:
        cells = {cell: size for cell, size in population.items() if cell.decision == decision}
        have = sum(seen.rows for seen in sample if seen.truth is not None and seen.cell in cells)
        labels += have
        short += max(0, min(EACH, round(count(cells))) - have)
    return labels, max(short, ENOUGH - labels) if population else 0
