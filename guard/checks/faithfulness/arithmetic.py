"""Searches for a short sum that gives an amount.

With enough figures and steps, some sum gives any number. So each operand has a cost, which is low for the
figures that the conversation is about, and a result can pay only as much as it has significant digits.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

from guard.text.quantities import Quantity
from guard.text.units import CURRENCIES, Unit

_BUDGETS = {1: 4.0, 2: 5.0, 3: 6.0}
_TIMES = ("clock", "date")


class Operand(NamedTuple):
    quantity: Quantity
    cost: float

    @property
    def text(self) -> str:
        return self.quantity.text if self.quantity.kind else f"{self.quantity.figure:,.10g}"


class Term(NamedTuple):
    """A value in the wanted unit, and how it was reached."""

    value: float
    cost: float
    # One bit for each operand, since none may be used twice.
    used: int
    text: str
    is_sum: bool = False
    # The operands that multiply a whole sum.
    spread: int = 0


class _Step(NamedTuple):
    """Takes x to `times` × x + `plus`."""

    cost: float
    times: float
    plus: float
    used: int
    template: str

    def after(self, term: Term) -> Term:
        spreads = term.is_sum and self.times != 1
        value = self.times * term.value + self.plus
        text = self.template.replace("{}", f"({term.text})" if spreads else term.text)
        spread = term.spread | self.used * spreads
        return Term(value, term.cost + self.cost, term.used | self.used, text, bool(self.plus), spread)

    def before(self, low: float, high: float) -> tuple[float, float]:
        one, other = (low - self.plus) / self.times, (high - self.plus) / self.times
        return (one, other) if one < other else (other, one)


def derive(
    wanted: Quantity,
    slack: float,
    operands: Sequence[Operand],
    periods: Sequence[Unit],
    factors: Sequence[int],
    spans: Sequence[Term] = (),
) -> Term | None:
    """The cheapest sum of up to three steps that comes within `slack` of the figure.

    `periods` are the units that a rate may be in, `factors` turn one period into another, and `spans` are
    the lengths of time between the operands that are dates or clock times.
    """
    digits = len(f"{wanted.figure:.6f}".replace(".", "").strip("0"))
    budget = _BUDGETS[max(1, min(digits, 3))]
    numbered = [(1 << n, each) for n, each in enumerate(operands) if each.quantity.kind not in _TIMES]
    amounts = [*_amounts(wanted, numbered), *spans]
    scalings = list(_scalings(wanted, numbered, factors))
    steps = sorted([*scalings, *_additions(amounts), *_products(amounts, scalings), *_pro_rata(numbered)])
    seeds = [*amounts, *_ratios(wanted, numbered, periods)]
    if not wanted.kind:
        seeds += _differences(numbered, "")
    found = _search(wanted.figure - slack, wanted.figure + slack, seeds, steps, budget)
    if found and _skips_an_item(found, numbered):
        return None
    if found is None and not wanted.kind and not wanted.figure % 1:
        # The number of batches or seats that it takes is rounded up.
        shares = (each for each in seeds if "÷" in each.text and each.cost <= budget - 1)
        found = next((each for each in shares if 0 < wanted.figure - each.value < 1 < each.value), None)
    return found


def _skips_an_item(term: Term, numbered: list[tuple[int, Operand]]) -> bool:
    """On a bill for several things, each count has its own price, and none multiplies them all."""
    counts = sum(
        bit
        for bit, (given, cost) in numbered
        if cost < 2 and not given.kind and (given.noun or given.figure == 1)
    )
    return bool(term.spread & counts and counts & ~term.used)


def _search(low: float, high: float, seeds: list[Term], steps: list[_Step], budget: float) -> Term | None:
    """Goes one step forward from the seeds, and up to two steps back from the result."""
    reached = [(seed.value, seed.cost, seed.used, n, -1) for n, seed in enumerate(seeds)]
    for n, seed in enumerate(seeds):
        for m, step in enumerate(steps):
            if seed.cost + step.cost > budget:
                break
            # Once a number is that number.
            if seed.value == 1 and not step.plus and seed.text == "1":
                continue
            if not seed.used & step.used and (value := step.times * seed.value + step.plus) > 0:
                reached.append((value, seed.cost + step.cost, seed.used | step.used, n, m))
    reached.sort()
    values = [each[0] for each in reached]
    best = None
    # Longer sums take away less often than they add.
    last = sorted(step._replace(cost=step.cost + 0.5 * (step.plus < 0)) for step in steps)
    for ending, spent, used, lowest, highest in _endings(low, high, last, budget - 2):
        at = bisect_left(values, lowest)
        while at < len(values) and values[at] <= highest:
            _, cost, also, n, m = reached[at]
            at += 1
            # One operand alone is no sum.
            if cost + spent <= budget and not used & also and (used | also).bit_count() > 1:
                best = seeds[n]
                for step in (*steps[m : m + 1], *ending):
                    best = step.after(best)
                budget = cost + spent - 0.01
    return best


def _endings(
    low: float, high: float, steps: list[_Step], budget: float
) -> Iterator[tuple[tuple[_Step, ...], float, int, float, float]]:
    yield (), 0, 0, low, high
    for last in steps:
        if last.cost > budget:
            break
        lowest, highest = last.before(low, high)
        yield (last,), last.cost, last.used, lowest, highest
        for step in steps:
            if last.cost + step.cost > budget:
                break
            if not last.used & step.used:
                yield (
                    (step, last),
                    last.cost + step.cost,
                    last.used | step.used,
                    *step.before(lowest, highest),
                )


def _amounts(wanted: Quantity, numbered: list[tuple[int, Operand]]) -> Iterator[Term]:
    """The operands that measure the same as what is wanted."""
    for bit, each in numbered:
        given = each.quantity
        if given.kind == wanted.kind:
            yield Term(given.value / wanted.size, each.cost, bit, each.text)
        elif not given.kind and not given.noun and given.figure > 2 and wanted.kind != "%":
            yield Term(given.figure, each.cost + (0.5 if given.figure >= 50 else 1), bit, each.text)
        elif not wanted.kind and given.kind == "months" and given.size == 12 and 1000 < wanted.figure < 2200:
            yield Term(given.figure, each.cost, bit, each.text)
    if wanted.kind == "%":
        yield Term(100, 1.5, 1 << 40, "100%")


def _scalings(
    wanted: Quantity, numbered: list[tuple[int, Operand]], factors: Sequence[int]
) -> Iterator[_Step]:
    for bit, each in numbered:
        given, text = each.quantity, each.text
        if given.figure in (0, 1) and given.size != 12 and given.kind != "%":
            continue
        if given.kind == "%" and given.value:
            share = given.value / 100
            yield _Step(each.cost, share, 0, bit, f"{text} of {{}}")
            yield _Step(each.cost, 1 + share, 0, bit, f"{{}} plus {text}")
            if share < 1:
                yield _Step(each.cost, 1 - share, 0, bit, f"{{}} less {text}")
        elif given.figure and given.kind not in CURRENCIES and (given.kind != wanted.kind or not given.kind):
            # A count from the conversation is the usual multiplier, and one from a passage is rarely one.
            cost = each.cost + (each.cost >= 2) * (1 if given.kind else 0.5)
            if given.figure != 1:
                yield _Step(cost, given.figure, 0, bit, f"{text} × {{}}")
                yield _Step(cost + 0.5, 1 / given.figure, 0, bit, f"{{}} ÷ {text}")
            if given.kind == "months" and given.size == 12:
                yield _Step(cost, given.value, 0, bit, f"{given.value:g} months × {{}}")
    for rest in _differences(numbered, wanted.kind):
        yield _Step(rest.cost, rest.value, 0, rest.used, f"({rest.text}) × {{}}")
    for factor in factors:
        yield _Step(1, factor, 0, 1 << 41, f"{factor} × {{}}")
        yield _Step(1.5, 1 / factor, 0, 1 << 41, f"{{}} ÷ {factor}")


def _additions(amounts: list[Term]) -> Iterator[_Step]:
    for each in amounts:
        if each.value:
            text = f"({each.text})" if each.is_sum else each.text
            yield _Step(each.cost, 1, each.value, each.used, f"{{}} + {text}")
            yield _Step(each.cost, 1, -each.value, each.used, f"{{}} − {text}")


def _products(amounts: list[Term], scalings: list[_Step]) -> Iterator[_Step]:
    """The second item of a bill: "+ 3 × $7"."""
    counts = [step for step in scalings if step.cost <= 1 and step.template.endswith("× {}")]
    for step, each in product(counts[:3], amounts):
        if not step.used & each.used:
            item = step.after(each)
            yield _Step(max(2, item.cost - 1), 1, item.value, item.used, f"{item.text} + {{}}")
            yield _Step(item.cost, 1, -item.value, item.used, f"{{}} − {item.text}")


def _pro_rata(numbered: list[tuple[int, Operand]]) -> Iterator[_Step]:
    """The user's part of a whole: "× 3 days ÷ 5 days"."""
    for (bit, part), (other, whole) in permutations(numbered, 2):
        one, two = part.quantity, whole.quantity
        if (
            part.cost == 1
            and one.kind == two.kind
            and one.kind in ("time", "months")
            and 0 < one.value < two.value
        ):
            text = f"{{}} × {part.text} ÷ {whole.text}"
            yield _Step(part.cost + whole.cost, one.value / two.value, 0, bit | other, text)


def _ratios(wanted: Quantity, numbered: list[tuple[int, Operand]], periods: Sequence[Unit]) -> Iterator[Term]:
    """A share, a count, or the time that something takes at a rate."""
    for (bit, top), (other, bottom) in permutations(numbered, 2):
        above, below = top.quantity, bottom.quantity
        if above.kind != below.kind or not below.value or above.kind == "%" or below.value == 1:
            continue
        ratio, cost, used = above.value / below.value, top.cost + bottom.cost, bit | other
        text = f"{top.text} ÷ {bottom.text}"
        if wanted.kind == "%":
            yield Term(100 * ratio, cost, used, text)
            change = f"({top.text} − {bottom.text})" if ratio > 1 else f"({bottom.text} − {top.text})"
            yield Term(100 * abs(ratio - 1), cost, used, f"{change} ÷ {bottom.text}")
        elif not wanted.kind:
            yield Term(ratio, cost, used, text)
        elif above.kind != wanted.kind:
            for period in periods:
                if period.kind == wanted.kind:
                    yield Term(ratio * period.size / wanted.size, cost + 0.5, used, text)


def _differences(numbered: list[tuple[int, Operand]], other_than: str) -> Iterator[Term]:
    """What is left, or over an allowance, as a count: "30 nights, so 16 to go"."""
    for (bit, first), (other, second) in permutations(numbered, 2):
        one, two = first.quantity, second.quantity
        counts = one.kind == two.kind != other_than and one.kind != "%" and one.kind not in CURRENCIES
        if counts and one.value > two.value and min(first.cost, second.cost) == 1:
            cost, text = first.cost + second.cost, f"{first.text} − {second.text}"
            yield Term((one.value - two.value) / one.size, cost, bit | other, text, True)
