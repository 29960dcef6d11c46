"""Numbers with their units, so that "two weeks" equals "14 days" and "9 pm" equals "21:00"."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from text_to_num import find_numbers

from guard.text.language import foreign_language
from guard.text.lexicon import STOP_WORDS
from guard.text.sentences import UNSPACED, well_formed
from guard.text.units import MONTHS, SCALES, SUFFIXES, UNITS, Unit, unit_named

# The languages that text2num reads. All but English write a decimal comma.
_SPELLED = frozenset({"da", "de", "es", "fr", "it", "nl", "pt"})
_LETTER = rf"[^\W\d_{UNSPACED}]"
_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])"
_FRACTIONS = {"half": 1 / 2, "third": 1 / 3, "quarter": 1 / 4, "fifth": 1 / 5, "tenth": 1 / 10}
_TIMES = {"twice": 2, "double": 2, "doubles": 2, "doubled": 2, "both": 2, "couple": 2, "triple": 3}
_NUMBER = re.compile(
    rf"""
      (?<![0-9]) (?=[0-9]) (?:
          (?P<iso> [0-9]{{4}}[-年][01]?[0-9][-月]{_DAY} ) (?![0-9])日?
        | (?P<numeric> {_DAY}(?P<mark>[./]){_DAY}(?P=mark)(?:19|20)[0-9]{{2}} )\b
        | (?P<day>{_DAY}) (?:st|nd|rd|th|er|\.)?[ ](?:of[ ]|de[ ])? (?P<month>{_MONTH})\b
          (?:,?[ ](?:de[ ])?(?P<year>[12][0-9]{{3}})\b)?
        | (?P<hour>[012]?[0-9])
          (?: (?:[:.](?P<minute>[0-5][0-9]))?[ ]?(?P<half>[ap])\.?m\b | [:h](?P<exact>[0-5][0-9])\b
            | [ ](?:uhr|o'clock)\b )
        | (?P<dotted> [0-9]{{1,9}}(?:\.[0-9]{{1,9}})+ (?:\.x|(?<!\.[0-9]{{3}})\.[0-9]{{1,2}}) ) (?![0-9])
        | (?P<over>[1-9])/(?P<under>[2-8])(?![0-9/])
        | (?P<digits> [0-9]{{1,3}}(?:[,.'\u00a0\u202f][0-9]{{3}}(?![0-9])){{1,5}}(?:[.,][0-9]{{1,9}})?
                    | [0-9]{{1,18}}(?:\.[0-9]{{1,9}}|,[0-9]{{1,2}}(?![0-9]|,[0-9]))? ) )
    | \b(?:
          (?P<month_first>{_MONTH})\.?[ ](?:the[ ])?(?P<day_last>{_DAY})(?:st|nd|rd|th)?\b(?![:.,][0-9])
          (?:,?[ ](?P<year_last>[12][0-9]{{3}})\b)?
        | (?P<named>noon|midday|midnight)\b
        | (?P<halved>half[ ]an?|an?)(?=[ ](?:minute|hour|day|week|fortnight|month|year|decade|dozen)\b)
        | (?:(?P<parts>a|one|two|three)[- ](?P<part>{"|".join(_FRACTIONS)})s?|half|halved)\b
        | (?P<times>{"|".join(_TIMES)})\b )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SIGNS = "|".join(
    re.escape(name) for name in sorted(UNITS, key=len, reverse=True) if not re.match(_LETTER, name)
)
_NEXT = re.compile(
    rf"(?P<gap>\*{{0,2}}[- \u00a0\u202f]?)(?P<word>{_SIGNS}|万|per[ ]cent\b|{_LETTER}{{1,30}})"
)
_AND_A_HALF = re.compile(r"[ ]and[ ]a[ ]half\b|[ ]?½")
_OF_A = re.compile(r"[ ]of[ ]an?(?=[ ][a-z])")
_CURRENCY = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|INR))[ \u00a0]?\Z")
# What stands before the digits of a name ("SHA-256", "x86") or of a label ("Room 12", "Python 3.11").
_IN_NAME = re.compile(rf"(?:{_LETTER}-?|[_#§]|\b(?i:passage|document|source|step|version)[ ])\Z")
_LABELLED = re.compile(r"[\w,*][ ]\**[A-Z]\w+[ ]\Z")
_WORD = re.compile(rf"{_LETTER}+(?:-{_LETTER}+)*|\S")
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9]) (?=[0-9]{3}\b)")


class Quantity(NamedTuple):
    # What is measured; empty for a bare number.
    kind: str
    # In the kind's base unit. A clock time is in minutes, and a date is 100 × month + day.
    value: float
    # As written. For a date it is the year, or 0.
    figure: float
    start: int
    end: int
    # "One of them" and "a day" often count nothing, so their absence from a passage shows nothing.
    vague: bool = False
    text: str = ""
    # The size of the unit that it was written in.
    size: float = 1
    # What a bare number counts, where that is known.
    noun: str = ""
    # The digits of a name, a label or a version, which are no amount.
    label: bool = False


class _Word(NamedTuple):
    """A word as text2num takes it."""

    match: re.Match[str]

    def text(self) -> str:
        return self.match[0]

    def nt_separated(self, previous: "_Word") -> bool:
        return "\n" in self.match.string[previous.match.end() : self.match.start()]

    def not_a_number_part(self) -> bool:
        return False


def quantities(text: str) -> list[Quantity]:
    text = well_formed(text)
    language = foreign_language(text, ("en",)) or "en"
    if language in _SPELLED:
        text = _SPACED_THOUSANDS.sub("\u00a0", text)
    found = [*(_read(match, language) for match in _NUMBER.finditer(text)), *_spelled(text, language)]
    kept: list[Quantity] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each._replace(text=text[each.start : each.end].replace("*", "")))
    return kept


def _spelled(text: str, language: str) -> Iterator[Quantity]:
    words = [_Word(match) for match in _WORD.finditer(text)]
    for number in find_numbers(words, language if language in _SPELLED else "en", 0):
        start, end = words[number.start].match.start(), words[number.end - 1].match.end()
        found = _measured(text, start, end, number.value, language)
        if number.is_ordinal:
            # Only "the first year" is an amount.
            yield found._replace(vague=True, label=found.figure != 1 or not found.kind)
        else:
            # In most languages "one" is also the article.
            yield found._replace(vague=found.figure <= 1 and (not found.kind or language != "en"))


def _read(match: re.Match[str], language: str) -> Quantity:
    text, (start, end) = match.string, match.span()
    if match["iso"] or match["numeric"] or match["month"] or match["month_first"]:
        year, month, day = _date(match)
        return Quantity("date", 100 * month + day, year, start, end)
    if match["hour"] or match["named"]:
        hour = int(match["hour"] or (0 if match["named"].casefold() == "midnight" else 12))
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"] in "pP")
        minutes = hour % 24 * 60 + int(match["minute"] or match["exact"] or 0)
        return Quantity("clock", minutes, int(match["hour"] or 12), start, end)
    if match["dotted"]:
        return Quantity("version", 0, 0, start, end, vague=True, label=True)
    if match["digits"]:
        found = _measured(text, start, end, _figure(match["digits"], language), language)
        before = text[max(0, start - 30) : found.start]
        if _IN_NAME.search(before) or (not found.kind and not found.noun and _LABELLED.search(before)):
            return found._replace(vague=True, label=True)
        return found
    if match["halved"]:
        found = _measured(text, start, end, 0.5 if len(match["halved"]) > 2 else 1, language)
        return found._replace(vague=found.figure == 1)
    if match["times"]:
        times = _TIMES.get(match["times"].casefold(), 2)
        return Quantity("", times, times, start, end, vague=True, noun="times")
    if match["over"]:
        share = int(match["over"]) / int(match["under"])
    else:
        parts = {"two": 2, "three": 3}.get((match["parts"] or "").casefold(), 1)
        share = parts * _FRACTIONS.get((match["part"] or "").casefold(), 1 / 2)
    if (of := _OF_A.match(text, end)) and (whole := _measured(text, start, of.end(), share, language)).kind:
        return whole
    # "A quarter" is also three months, and "a third" the one after the second.
    return Quantity("%", 100 * share, 100 * share, start, end, vague=not text.startswith(" of ", end))


def _date(match: re.Match[str]) -> tuple[int, int, int]:
    if match["iso"]:
        year, month, day = map(int, re.split("[-年月]", match["iso"]))
        return year, month, day
    if match["numeric"]:
        day, month, year = map(int, match["numeric"].split(match["mark"]))
        return (year, month, day) if month <= 12 else (year, day, month)
    month = MONTHS.get((match["month"] or match["month_first"]).casefold(), 0)
    return int(match["year"] or match["year_last"] or 0), month, int(match["day"] or match["day_last"])


def _figure(digits: str, language: str) -> float:
    *groups, last = re.split(r"\D", digits)
    marks = re.findall(r"\D", digits)
    if not marks:
        return float(digits)
    # Only a lone mark before three digits is in doubt: 1.234 and 1,234.
    decimal = marks[-1] in ".," and (
        len(last) != 3
        or groups == ["0"]
        or marks[0] != marks[-1]
        or marks == ["," if language in _SPELLED else "."]
    )
    return float("".join(groups) + "." * decimal + last)


def _measured(text: str, start: int, end: int, figure: float, language: str) -> Quantity:
    """The number at `start:end` with the currency before it, and the scale and unit after it."""
    unit, figure = None, float(figure)
    if money := _CURRENCY.search(text, max(0, start - 4), start):
        unit, start = unit_named(money[0].strip()), money.start()
    if half := _AND_A_HALF.match(text, end):
        figure, end = figure + 0.5, half.end()
    if after := _NEXT.match(text, end):
        word = after["word"]
        short = {"M": 10**6, "B": 10**9, "m": 10**6} if unit else {"M": 10**6}
        if scale := SCALES.get(word.casefold()) or (not after["gap"] and short.get(word)):
            figure, end = round(figure * scale, 6), after.end()
            after = _NEXT.match(text, end)
    noun, label = "", False
    if after and not unit:
        word = after["word"].casefold().replace(" ", "")
        unit = unit_named(word) or (None if after["gap"] else SUFFIXES.get(word))
        if unit:
            end = after.end()
        elif not after["gap"]:
            # "3rd", "2x" and "5m" are numbers, and "2FA" is a name.
            label = after["word"].isupper()
        elif word not in STOP_WORDS and word != "per" and language == "en":
            unit, end = _period_after(text, after.end()) or (None, end)
            noun = word if word.endswith("s") and not unit else ""
    if unit and (half := _AND_A_HALF.match(text, end)):
        figure, end = figure + 0.5, half.end()
    kind, size = unit or Unit()
    return Quantity(kind, round(figure * size, 6), figure, start, end, label, "", size, noun, label)


def _period_after(text: str, end: int) -> tuple[Unit, int] | None:
    """The unit in "5 working days" and "3 full calendar months"."""
    for _ in range(2):
        after = _NEXT.match(text, end)
        if not after or after["word"] in STOP_WORDS or after["word"] in ("per", "every", "last", "next"):
            break
        unit, end = unit_named(after["word"]), after.end()
        if unit and unit.kind in ("time", "months"):
            return unit, end
    return None


class Amounts:
    """The quantities of some text, to look others up in."""

    def __init__(self, found: Iterable[Quantity]) -> None:
        self.found = list(found)
        self.kinds = {each.kind for each in self.found if not each.vague}
        self._values = {(each.kind, each.value): each for each in self.found}
        self._written = {(each.kind, each.value, each.size) for each in self.found}
        self._texts = {each.text.casefold() for each in self.found}
        self._figures = {each.figure for each in self.found}
        self._figures |= {each.value % 100 for each in self.found if each.kind == "date"}
        # In "5 to 10 days" and in a table's cell, a number has no unit of its own.
        self._unitless = {each.figure for each in self.found if not (each.kind or each.noun or each.vague)}
        self._unitless |= {each.figure for each in self.found if each.noun.endswith(("days", "nights"))}

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Amounts":
        return cls(each for text in texts for each in quantities(text))

    def __contains__(self, wanted: Quantity) -> bool:
        return self.states(wanted) or (wanted.kind != "date" and self.equal(wanted) is not None)

    def states(self, wanted: Quantity) -> bool:
        """Whether it is here in the same unit, or with none."""
        if wanted.text.casefold() in self._texts and not wanted.vague:
            return True
        if not wanted.kind:
            return wanted.figure in self._figures
        same = (wanted.kind, wanted.value, wanted.size) in self._written
        if wanted.kind == "date":
            return same and (not wanted.figure or wanted.figure in self._figures)
        if wanted.kind == "clock" and wanted.value % 60:
            return same
        return same or wanted.figure in self._unitless

    def equal(self, wanted: Quantity) -> Quantity | None:
        """The same amount, in whatever unit."""
        return self._values.get((wanted.kind, wanted.value))
