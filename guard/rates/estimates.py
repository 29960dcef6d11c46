"""The rates of one bot in one mode, from one source's labels. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from guard.core.decision import Outcome
from guard.core.labels import Source
from guard.rates.shares import QUESTIONS, Cell, Seen, Share, Size, count, estimate_share, part_of_both

# A rate is unknown below this many labels, or while answers or abstentions have fewer than EACH,
# unless every request has one.
ENOUGH = 20
EACH = 3

Population = Mapping[Cell, Size]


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
    # Among the replies that the guard would let through. In enforce mode it is `hallucination`.
    hallucination_if_enforced: Rate


@dataclass(slots=True)
class Samples:
    """The audit, once for each of a label's verdicts."""

    answerable: list[Seen] = field(default_factory=list)
    faithful: list[Seen] = field(default_factory=list)
    in_documents: list[Seen] = field(default_factory=list)
    # The questions whose passages lacked the answer, with `in_documents` as their truth. None: not said.
    missed: list[Seen] = field(default_factory=list)


def estimate(population: Population, samples: Samples, mode: str, source: Source) -> Estimates:
    answered = {cell: size for cell, size in population.items() if cell.decision == Outcome.ANSWER}
    abstained = {cell: size for cell, size in population.items() if cell.decision == Outcome.ABSTAIN}
    delivered = {
        cell: size
        for cell, size in population.items()
        # Small talk that the audit never drew has nothing to speak for it, and is not like an answer.
        if cell.delivered and (size.audited or cell.decision in QUESTIONS)
    }
    table, false, correct = _abstention(answered, abstained, samples.answerable, source)
    by_documents = _by_documents(answered, abstained, samples, source)
    hallucination = _hallucination(delivered, samples.faithful, source)
    if_enforced = hallucination
    if mode == "shadow":
        let_through = {cell: size for cell, size in delivered.items() if cell not in abstained}
        if_enforced = _hallucination(let_through, samples.faithful, source)
    return Estimates(table, false, correct, hallucination, *by_documents, if_enforced)


def _hallucination(delivered: Population, sample: Sequence[Seen], source: Source) -> Rate:
    labels, needed = _progress(delivered, sample)
    if needed or not delivered:
        return Rate(None, None, None, source, labels, needed)
    return Rate(*estimate_share(delivered, sample).rest(), source, labels, 0)


def _abstention(
    answered: Population, abstained: Population, sample: Sequence[Seen], source: Source
) -> tuple[Table | None, Rate, Rate]:
    labels, needed = _progress({**answered, **abstained}, sample)
    if needed or not labels:
        unknown = Rate(None, None, None, source, labels, needed)
        return None, unknown, unknown
    (good, missed), (false, correct) = (_totals(group, sample) for group in (answered, abstained))
    unlabelled = round(count(answered) + count(abstained)) > labels
    false_rate, correct_rate = (
        Rate(*part_of_both(withheld, given), source, labels, 0)
        if withheld.estimate + given.estimate > 1e-6
        # No label has shown such a question yet.
        else Rate(None, None, None, source, labels, int(unlabelled))
        for withheld, given in ((false, good), (correct, missed))
    )
    table = Table(good.estimate, false.estimate, missed.estimate, correct.estimate, source)
    return table, false_rate, correct_rate


def _by_documents(
    answered: Population, abstained: Population, samples: Samples, source: Source
) -> tuple[Rate, Rate]:
    """Passages that hold the answer imply documents that do, so only the other questions need a word."""
    said = samples.in_documents
    asked = [seen for seen in samples.missed if seen.truth is not None]
    unsaid = [seen for seen in samples.missed if seen.truth is None]
    needed = min(EACH - len(asked), len(unsaid))
    if needed > 0:
        unknown = Rate(None, None, None, source, len(said), needed)
        return unknown, unknown
    return _abstention(answered, abstained, [*said, *_filled_in(unsaid, asked)], source)[1:]


def _filled_in(unsaid: Sequence[Seen], asked: Sequence[Seen]) -> Iterator[Seen]:
    """Leaving them out would leave too many implied yeses. Each follows the most alike that were asked."""
    said: defaultdict[object, Counter[bool]] = defaultdict(Counter)
    for seen in asked:
        for key in (seen.cell, seen.cell.decision, None):
            said[key][bool(seen.truth)] += 1
    for seen in unsaid:
        alike = said[seen.cell] or said[seen.cell.decision] or said[None]
        # The same weight on less evidence, which widens the interval.
        worth = alike.total() / (alike.total() + len(unsaid))
        for truth, times in alike.items():
            yield Seen(seen.cell, seen.chance * worth, None, truth, worth * times / alike.total())


def _totals(group: Population, sample: Sequence[Seen]) -> tuple[Share, Share]:
    """How many were answerable, and how many were not."""
    share = estimate_share(group, sample) if group else Share(0, 0, 0)
    return share.of(count(group)), share.rest().of(count(group))


def _progress(population: Population, sample: Sequence[Seen]) -> tuple[int, int]:
    """The labels there are, and the fewest more that could be enough."""
    labels = short = 0
    for decision in {cell.decision for cell in population}:
        cells = {cell: size for cell, size in population.items() if cell.decision == decision}
        have = round(sum(seen.rows for seen in sample if seen.truth is not None and seen.cell in cells))
        labels += have
        if decision in QUESTIONS:
            short += max(0, min(EACH, round(count(cells))) - have)
    return labels, max(short, min(ENOUGH, round(count(population))) - labels)
