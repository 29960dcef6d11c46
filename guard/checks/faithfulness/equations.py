"""Works through the sums that a statement spells out, such as "2 × $12 + $7 = $31"."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isclose
from typing import NamedTuple

from guard.text.quantities import Quantity

# A number may be followed by what it counts: "2 adults × $12".
_OPERATOR = re.compile(r"\**(?: [a-z]{2,20}|/[a-z]{2,20})? ?([-−–+×x*÷/=]) \**|([+×÷=])")
_SIGNS = {"+": 1, "-": -1, "−": -1, "–": -1}


class Equation(NamedTuple):
    operands: Sequence[Quantity]
    result: Quantity
    holds: bool


def equations(statement: str, said: Sequence[Quantity]) -> Iterator[Equation]:
    """Only sums without brackets, in which every reader would see the same order of steps."""
    operands: list[Quantity] = list(said[:1])
    marks: list[str] = []
    for last, each in pairwise(said):
        match = _OPERATOR.fullmatch(statement, last.end, each.start)
        mark = (match[1] or match[2]) if match else None
        if mark == "=" and marks and _is_whole(statement, operands[0], each):
            verdict = _holds(operands, marks, each)
            if verdict is not None:
                yield Equation(operands, each, verdict)
        if mark in (None, "="):
            operands, marks = [each], []
        elif mark:
            operands.append(each)
            marks.append(mark)


def _is_whole(statement: str, first: Quantity, result: Quantity) -> bool:
    before, after = statement[max(0, first.start - 3) : first.start], statement[result.end : result.end + 3]
    return not re.search(r"(?:[+×÷−]|of| [x/]) ?\Z", before) and not re.match(r" ?(?:[+×÷−]|[-x/] )", after)


def _holds(operands: Sequence[Quantity], marks: Sequence[str], result: Quantity) -> bool | None:
    """None where percentages, dates or mixed units leave the meaning open."""
    kinds = {each.kind for each in (*operands, result)}
    sizes = {(each.kind, each.size) for each in (*operands, result)}
    if kinds & {"%", "date", "clock", "version"} or len(sizes) > len(kinds) or {"time", "months"} <= kinds:
        return None
    terms = [operands[0].figure]
    for mark, each in zip(marks, operands[1:], strict=True):
        if mark in _SIGNS:
            terms.append(_SIGNS[mark] * each.figure)
        elif mark not in "÷/":
            terms[-1] *= each.figure
        elif each.figure:
            terms[-1] /= each.figure
    rounding = 0.05 if result.figure % 1 else 0.5
    return isclose(sum(terms), result.figure, abs_tol=rounding)
