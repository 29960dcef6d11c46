"""Estimates a share of the traffic from labels on a sample of it. No I/O."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from guard.core.decision import Outcome

# The decisions on which the rates of abstention rest.
QUESTIONS = (Outcome.ANSWER.value, Outcome.ABSTAIN.value)
TAIL = 0.025
# Each bound allows for this much of one more label that goes against it. With a single stratum,
# 1 is close to Clopper and Pearson's interval, which is wider than 95% needs, and a half to Jeffreys's.
_DOUBT = 0.5


class Cell(NamedTuple):
    """Requests that the log counts together."""

    decision: str
    reason: str
    detector: str
    # The user got a reply that could hold a claim.
    delivered: bool


class Size(NamedTuple):
    requests: float
    # 0 where it was counted and not estimated.
    variance: float = 0
    audited: int = 0


class Seen(NamedTuple):
    """Audited requests that are alike. One with a guess and a truth is also listed with the guess alone."""

    cell: Cell
    chance: float
    # What the judge said, and what is taken as true. None: not said.
    guess: bool | None
    truth: bool | None
    rows: float = 1


class Share(NamedTuple):
    estimate: float
    low: float
    high: float

    def rest(self) -> "Share":
        return Share(1 - self.estimate, 1 - self.high, 1 - self.low)

    def of(self, total: float) -> "Share":
        return Share(self.estimate * total, self.low * total, self.high * total)


@dataclass(slots=True)
class _Sum:
    weight: float = 0
    squares: float = 0
    yes: float = 0

    def add(self, seen: Seen, yes: bool | None) -> None:
        self.weight += seen.rows / seen.chance
        self.squares += seen.rows / seen.chance**2
        self.yes += bool(yes) * seen.rows / seen.chance

    @property
    def mean(self) -> float:
        return min(1, self.yes / self.weight)

    @property
    def size(self) -> float:
        """How many equally weighted rows these are worth."""
        return self.weight**2 / self.squares if self.weight else 0


def count(population: Mapping[Cell, Size]) -> float:
    return sum(size.requests for size in population.values())


def estimate_share(population: Mapping[Cell, Size], sample: Iterable[Seen]) -> Share:
    """The share of `population` for which the truth is yes. It needs at least one truth.

    The strata are the cells, each split by the judge's guess. A guess only ever says how large a
    stratum is, so a poor judge or detector costs precision and not truth.
    """
    strata: defaultdict[tuple[Cell, bool | None], _Sum] = defaultdict(_Sum)
    guesses: defaultdict[Cell, _Sum] = defaultdict(_Sum)
    alike: defaultdict[object, _Sum] = defaultdict(_Sum)
    for seen in sample:
        if seen.cell not in population:
            continue
        if seen.truth is None:
            if seen.guess is not None:
                guesses[seen.cell].add(seen, seen.guess)
        else:
            strata[seen.cell, seen.guess].add(seen, seen.truth)
            for key in _kin(seen.cell, seen.guess):
                alike[key].add(seen, seen.truth)

    total = count(population)
    unsure = []
    mean = variance = rise = fall = 0.0
    for cell, (requests, doubt, _) in sorted(population.items()):
        parts = _split(cell, strata, guesses[cell])
        means = {}
        for guess, part in parts.items():
            own, weight = strata[cell, guess], part * requests / total
            source = own if own.weight else next(alike[key] for key in _kin(cell, guess) if key in alike)
            means[guess] = source.mean
            mean += weight * source.mean
            # One label shows no spread, and none shows nothing at all: assume the widest.
            spread = source.mean * (1 - source.mean) / (own.size - 1) if own.size >= 2 else 0.25
            variance += weight**2 * spread
            # What one more label could do, in the stratum where it would do most.
            rise = max(rise, weight * (1 - source.mean) / (own.size + 1))
            fall = max(fall, weight * source.mean / (own.size + 1))
        unsure.append((sum(parts[guess] * means[guess] for guess in parts), doubt))
        if True in means and False in means:
            # The judge saw a sample too.
            gap = (means[True] - means[False]) * (parts[True] + parts[False]) * requests / total
            variance += gap**2 * guesses[cell].mean * (1 - guesses[cell].mean) / guesses[cell].size
    # Twice, since what one cell wrongly gains another loses.
    variance += 2 * sum((share - mean) ** 2 * doubt for share, doubt in unsure) / total**2
    mean = min(1, mean)
    return Share(mean, 1 - _upper(1 - mean, variance, fall), _upper(mean, variance, rise))


def part_of_both(first: Share, second: Share) -> Share:
    """first ÷ (first + second), for independent estimates that are not both 0."""
    estimate = first.estimate / (first.estimate + second.estimate)
    return Share(estimate, min(estimate, _least(first, second)), max(estimate, 1 - _least(second, first)))


def _kin(cell: Cell, guess: bool | None) -> tuple[object, ...]:
    """Whom a stratum without labels borrows from, nearest first."""
    return (cell.decision, cell.detector, guess), (cell.decision, guess), cell, cell.decision, None


def _split(
    cell: Cell, strata: Mapping[tuple[Cell, bool | None], _Sum], guessed: _Sum
) -> dict[bool | None, float]:
    """The judge speaks only for the part of the cell that it saw, which its budget may have skewed."""
    weights = [strata[cell, guess].weight for guess in (None, True, False)]
    if not guessed.weight:
        return {None: 1}
    unjudged = weights[0] / sum(weights) if any(weights) else 0
    parts = {None: unjudged, True: (1 - unjudged) * guessed.mean, False: (1 - unjudged) * (1 - guessed.mean)}
    return {guess: part for guess, part in parts.items() if part > 0}


def _upper(mean: float, variance: float, step: float) -> float:
    """Fay and Feuer's bound for a weighted count of rare events, on a beta distribution."""
    from scipy.special import betaincinv

    centre, variance = mean + _DOUBT * step, variance + _DOUBT * step**2
    if centre > 1 - 1e-9 or (size := centre * (1 - centre) / variance - 1) <= 0:
        return 1
    return max(mean, float(betaincinv(centre * size, (1 - centre) * size, 1 - TAIL)))


def _least(top: Share, other: Share) -> float:
    """Donner and Zou's lower limit of top ÷ other, as a part of their sum."""
    product = top.estimate * other.estimate
    near = top.low * (2 * top.estimate - top.low)
    far = other.high * (2 * other.estimate - other.high)
    return near / (near + product + math.sqrt(max(0, product**2 - near * far))) if near > 0 else 0
