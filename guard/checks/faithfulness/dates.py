"""Arithmetic with dates and clock times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import combinations, permutations, product

from dateutil.relativedelta import relativedelta

from guard.checks.faithfulness.arithmetic import Operand, Term
from guard.text.quantities import Quantity
from guard.text.units import DAY, MINUTE

_MINUTES_A_DAY = DAY // MINUTE
# A date without a year is reckoned in a year that has no leap day.
_ANY_YEAR = 2002


def moment(wanted: Quantity, operands: Sequence[Operand]) -> str | None:
    """How a date or a clock time follows from another and a length of time."""
    reaches = _reaches_date if wanted.kind == "date" else _reaches_time
    for start, length in sorted(permutations(operands, 2), key=lambda pair: pair[0].cost + pair[1].cost):
        if length.quantity.kind in ("time", "months"):
            for sign, mark in ((1, "+"), (-1, "−")):
                if reaches(start.quantity, sign, length.quantity, wanted):
                    return f"{start.text} {mark} {length.text}"
    if wanted.kind == "clock":
        lengths = [each for each in operands if each.quantity.kind == "time"]
        for start, (one, two) in product(operands, combinations(lengths, 2)):
            both = one.quantity._replace(value=one.quantity.value + two.quantity.value)
            if start.quantity.kind and start.cost == 1 and reaches(start.quantity, 1, both, wanted):
                return f"{start.text} + {one.text} + {two.text}"
    return None


def spans(wanted: Quantity, operands: Sequence[Operand]) -> Iterator[Term]:
    """The lengths of time between the operands, in the wanted unit."""
    for (n, first), (m, last) in permutations(enumerate(operands), 2):
        one, other = first.quantity, last.quantity
        if one.kind == other.kind:
            for length in _between(one, other, wanted.kind):
                text = f"{first.text} to {last.text}"
                yield Term(length / wanted.size, first.cost + last.cost, 1 << n | 1 << m, text, True)


def _between(first: Quantity, last: Quantity, kind: str) -> list[float]:
    if first.kind == "clock" and kind == "time":
        return [(last.value - first.value) % _MINUTES_A_DAY * MINUTE]
    start, end = _day(first, last.figure), _day(last, first.figure)
    if not start or not end or end <= start:
        return []
    if kind == "months":
        return [12 * (end.year - start.year) + end.month - start.month - (end.day < start.day - 1)]
    # The last day may count or not.
    return [((end - start).days + last_day) * DAY for last_day in (0, 1)] if kind == "time" else []


def _day(found: Quantity, year: float) -> date | None:
    if found.kind == "date":
        with suppress(ValueError):
            return date(int(found.figure or year or _ANY_YEAR), *divmod(int(found.value), 100))
    return None


def _reaches_date(start: Quantity, sign: int, length: Quantity, wanted: Quantity) -> bool:
    first = _day(start, wanted.figure)
    amount = length.value / DAY if length.kind == "time" else length.value
    if not first or amount % 1:
        return False
    with suppress(ValueError, OverflowError):
        steps = sign * int(amount)
        end = first + (relativedelta(days=steps) if length.kind == "time" else relativedelta(months=steps))
        # A period's last day is the one before it has run out.
        return any(
            100 * day.month + day.day == wanted.value and (not start.figure or wanted.figure in (0, day.year))
            for day in (end, end - timedelta(days=sign > 0 and amount > 1))
        )
    return False


def _reaches_time(start: Quantity, sign: int, length: Quantity, wanted: Quantity) -> bool:
    if length.kind != "time" or not length.value % DAY:
        return False
    minutes = sign * length.value / MINUTE - wanted.value
    if start.kind == "clock":
        return (start.value + minutes) % _MINUTES_A_DAY == 0
    # "I left at 4" does not say which half of the day.
    bare = not (start.kind or start.noun) and 1 <= start.figure <= 12
    return bare and (60 * start.figure + minutes) % (_MINUTES_A_DAY // 2) == 0
