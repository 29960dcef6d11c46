"""Accounts for each figure of a statement: it is given, it can be worked out, or it is unexplained."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from guard.checks.faithfulness.arithmetic import Operand, derive
from guard.checks.faithfulness.dates import moment, spans
from guard.checks.faithfulness.equations import equations
from guard.text.quantities import Amounts, Quantity, quantities
from guard.text.units import DAY, HOUR, UNITS, WEEK, Unit

# These bound the search, whatever the length of the texts.
_MOST_SEARCHES = 8
_MOST_OF_A_SOURCE = 6
_MOST_NEAR = 14
MOST_EARLIER = 8

_NO_FIGURE = re.compile(r"^[ \t>#*]{0,9}\d{1,2}[.)](?=[\s*])|\[\^?\d[\d, ]{0,20}\]|://\S+|\b24/7\b", re.M)
_HEDGE = re.compile(
    r"(?:[~≈]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|(?:just|little|bit) (?:over|under)"
    r"|close to|etwa|rund|ca\.|circa|environ|unos|aprox\w*|cerca de|ongeveer))[ *]*\Z",
    re.IGNORECASE,
)
_PERIODS = UNITS | {"annual": UNITS["year"], "annum": UNITS["year"], "dai": UNITS["day"]}
_PERIODS["quarter"] = Unit("months", 3)
_HOUR, _DAY, _WEEK, _MONTH, _QUARTER, _YEAR = (
    _PERIODS[name] for name in ("hour", "day", "week", "month", "quarter", "year")
)
_FACTORS = {
    (_MONTH, _YEAR): 12, (_QUARTER, _YEAR): 4, (_MONTH, _QUARTER): 3, (_WEEK, _YEAR): 52, (_DAY, _YEAR): 365,
    (_DAY, _MONTH): 30, (_DAY, _WEEK): WEEK // DAY, (_HOUR, _DAY): DAY // HOUR,
    (UNITS["minute"], _HOUR): 60, (UNITS["second"], UNITS["minute"]): 60, (UNITS["second"], _HOUR): HOUR,
}  # fmt: skip
_SECONDS_A_MONTH = 365 * DAY / 12


@dataclass(frozen=True)
class Figures:
    # One line for each figure that was worked out, such as "2 × $12 + $7 = $31".
    workings: tuple[str, ...] = ()
    # As the statement writes them.
    unexplained: tuple[str, ...] = ()
    # Those of the unexplained that end a sum which the statement spells out.
    miscounted: tuple[str, ...] = field(default=(), compare=False)


def figures(
    statement: str, *, near: str, evidence: Amounts, typed: Amounts, earlier: Sequence[str] = (),
    code: Sequence[tuple[int, int]] = (),
) -> Figures:  # fmt: skip
    """The figures that neither the passages (`evidence`) nor the user (`typed`, oldest first) give.

    A sum may use the figures of `near`, which is the evidence chosen for this statement, the user's, and
    those of the answer's `earlier` sentences. It trusts the last, since each answers for its own figures.
    `code` gives the places where the statement is code.
    """
    said = _stated(statement)
    known = [each for each in said if evidence.states(each) or typed.states(each)]
    workings: list[str] = []
    wrong: list[Quantity] = []
    for operands, result, holds in equations(statement, said):
        if not holds:
            wrong.append(result)
            continue
        known += [result, *(each for each in operands if each.figure in _FACTORS.values())]
        workings.append(statement[operands[0].start : result.end].replace("**", ""))
    settled = {*known, *wrong}
    wanted = [each for each in said if each not in settled and not each.label][:100]
    miscounted = tuple(each.text for each in wrong)
    prose = [each for each in said if not any(start <= each.start < end for start, end in code)]
    versions = _new_versions(prose, evidence, typed)
    if not wanted:
        return Figures(tuple(workings), (*miscounted, *versions), miscounted)
    before = [each for sentence in earlier[-MOST_EARLIER:] for each in _stated(sentence)]
    close = quantities(near)
    sources = (Amounts(close), typed, evidence)
    periods = _periods(near) | _periods(statement)
    factors = _factors(" ".join([*earlier[-1:], statement]), periods)
    searches = 0
    # A total may come before its parts, so what is left gets a second try.
    for _ in range(2):
        left, count = [], len(known)
        for each in wanted:
            hedged = bool(_HEDGE.search(statement, max(0, each.start - 20), each.start))
            in_code = each not in prose
            working = _converted(each, hedged, in_code, sources)
            if not working and not each.vague and searches < _MOST_SEARCHES:
                searches += 1
                pool = _operands(known, typed.found, before, close)
                working = _worked_out(each, hedged, pool, sorted(periods), factors)
            if working:
                workings.append(working)
                known.append(each)
            # A number in code is as often an example as a claim.
            elif not each.vague and not in_code:
                left.append(each)
        wanted = left
        if len(known) == count:
            break
    repeated = Amounts([*before, *known])
    unexplained = (
        each.text
        for each in wanted
        # "Two things to know" counts what the answer itself lists.
        if not (each.text.isalpha() and each.figure <= 5)
        and not repeated.states(each)
        and not (each.figure in factors and (not each.kind or Unit(each.kind, each.size) in periods))
    )
    every = tuple(dict.fromkeys([*miscounted, *versions, *unexplained]))
    return Figures(tuple(dict.fromkeys(workings)), every, miscounted)


def is_recast(figure: Quantity, given: Sequence[Quantity]) -> bool:
    """Whether it is a given figure with another unit or scale: "28 weeks" for "28 days", "$3m" for "$3bn"."""
    amounts = [each for each in given if each.kind not in ("date", "clock") and not each.vague]
    other_unit = any(each.figure == figure.figure and each.kind for each in amounts)
    other_scale = any(
        each.kind == figure.kind
        and max(each.figure, figure.figure) == times * min(each.figure, figure.figure)
        for each in amounts
        for times in (10**3, 10**6)
    )
    return figure.figure > 1 and (other_scale or (other_unit and bool(figure.kind)))


def _new_versions(said: Sequence[Quantity], evidence: Amounts, typed: Amounts) -> list[str]:
    """Only where the passages speak of versions. "3.11" stands for "3.11.2", and the other way round."""
    own = [each.text for each in said[:100] if each.label and "." in each.text]
    if not own or not any(each.label and "." in each.text for each in evidence.found):
        return []
    given = {
        each.text.removesuffix(".x") + "." for each in (*evidence.found, *typed.found) if "." in each.text
    }
    stems = ((text, text.removesuffix(".x") + ".") for text in own)
    return [text for text, stem in stems if not any(stem.startswith(g) or g.startswith(stem) for g in given)]


def _stated(sentence: str) -> list[Quantity]:
    return quantities(_NO_FIGURE.sub(lambda match: " " * len(match[0]), sentence))


def _periods(text: str) -> set[Unit]:
    words = {word.removesuffix("ly").removesuffix("s") for word in re.findall(r"\w{2,}", text.casefold())}
    return {unit for word in words if (unit := _PERIODS.get(word)) and unit.kind in ("time", "months")}


def _factors(said: str, periods: set[Unit]) -> list[int]:
    """Such as 12, where the answer speaks of "a year" and something is monthly."""
    named = _periods(re.sub(r"\d[ -]\w+", "", said))
    return sorted({n for (a, b), n in _FACTORS.items() if {a, b} <= periods | named and {a, b} & named})


def _operands(
    own: list[Quantity], typed: list[Quantity], before: list[Quantity], close: list[Quantity]
) -> list[Operand]:
    chosen: dict[tuple[str, float], Operand] = {}
    for found, cost, most in (
        (own, 1, _MOST_OF_A_SOURCE),
        (typed[::-1], 1, _MOST_OF_A_SOURCE),
        (before[::-1], 1, _MOST_OF_A_SOURCE),
        (close, 2, _MOST_NEAR),
    ):
        for each in [each for each in found[: 10 * most] if not each.label][:most]:
            idle = each.vague and each.kind != "%"
            chosen.setdefault((each.kind, each.value), Operand(each, cost + 0.5 * idle))
    return list(chosen.values())


def _converted(wanted: Quantity, hedged: bool, in_code: bool, sources: Sequence[Amounts]) -> str | None:
    """The same amount in another unit, or rounded."""
    if wanted.kind and wanted.kind != "date":
        for source in sources:
            if given := source.equal(wanted):
                return f"{given.text} = {wanted.text}"
    if wanted.kind in ("date", "clock") or wanted.vague:
        return None
    for given in (*sources[0].found[: 10 * _MOST_NEAR], *sources[1].found[-_MOST_OF_A_SOURCE:]):
        if given.label:
            continue
        if given.kind == wanted.kind == "bytes" and given.size != wanted.size:
            larger, smaller = sorted((given, wanted), key=lambda each: -each.size)
            if larger.figure * 1024 == smaller.figure and larger.size < 2000 * smaller.size:
                return f"{given.text} = {wanted.text}"
        if in_code and given.kind == "time" and wanted.figure in (given.value, 1000 * given.value):
            return f"{given.text} = {wanted.text} {'seconds' if wanted.figure == given.value else 'ms'}"
        # Settings give times in seconds or milliseconds, often without saying so.
        if wanted.kind == "time" and not given.kind and wanted.value > 30:
            for name, size in (("seconds", 1), ("ms", 1000)):
                if given.figure == size * wanted.value:
                    return f"{given.text} {name} = {wanted.text}"
        value = given.value
        if {given.kind, wanted.kind} == {"time", "months"}:
            value *= _SECONDS_A_MONTH if given.kind == "months" else 1 / _SECONDS_A_MONTH
            close = abs(value - wanted.value) <= (0.08 if hedged else 0.015) * value
        else:
            close = hedged and given.kind == wanted.kind
            close = close and abs(value / wanted.size - wanted.figure) <= _slack(wanted, hedged)
        if close:
            return f"{given.text} is about {wanted.text}"
    return None


def _slack(wanted: Quantity, hedged: bool) -> float:
    """How far the exact result may be from the figure: half of its last digit, where it is rounded."""
    whole, _, decimals = f"{wanted.figure:.6f}".rstrip("0").partition(".")
    if decimals:
        return 0.5001 * 10.0 ** -max(len(decimals), 1 if hedged or wanted.kind == "%" else 2)
    if hedged:
        return min(0.5 * 10.0 ** (len(whole) - len(whole.rstrip("0"))), 0.06 * wanted.figure)
    return 1e-6


def _worked_out(
    wanted: Quantity, hedged: bool, operands: list[Operand], periods: list[Unit], factors: list[int]
) -> str | None:
    if wanted.kind in ("date", "clock"):
        reached = moment(wanted, operands)
        return reached and f"{reached} = {wanted.text}"
    lengths = list(spans(wanted, operands))
    term = derive(wanted, _slack(wanted, False), operands, periods, factors, lengths)
    if not term and hedged:
        term = derive(wanted, _slack(wanted, True), operands, periods, factors, lengths)
    if not term:
        return None
    equals = "=" if abs(term.value - wanted.figure) < 0.006 else "is about"
    return f"{term.text} {equals} {wanted.text}"
