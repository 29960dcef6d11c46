"""Numbers with their units, so that "two weeks" equals "14 days" and "9 pm" equals "21:00"."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re
import unicodedata
from typing import NamedTuple

from guard.text.lexicon import NUMBER_WORDS

_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "second sec 秒": 1, "minute min 分钟": 60, "hour hr 小时 時間": 3600,
        "day night 天 日間 日": 86400, "week 週間 周": 604800, "fortnight": 1209600,
    },
    "months": {"month 个月 か月 ヶ月": 1, "year yr 年": 12, "decade": 120},
    "mass": {"mg milligram": 0.001, "g gram": 1, "kg kilo kilogram": 1000, "tonne": 10**6},
    "weight": {"oz ounce": 1, "lb pound": 16},
    "length": {
        "mm millimetre millimeter": 0.001, "cm centimetre centimeter": 0.01,
        "metre meter": 1, "km kilometre kilometer": 1000,
    },
    "distance": {"inch inche": 1, "ft foot feet": 12, "yard": 36, "mile": 63360},
    "volume": {"ml millilitre milliliter": 1, "litre liter": 1000},
    "bytes": {"kb": 1, "mb megabyte": 10**3, "gb gigabyte": 10**6, "tb terabyte": 10**9},
    "%": {"% percent": 1}, "$": {"$ dollar usd": 1}, "€": {"€ euro eur": 1}, "£": {"£ gbp": 1},
}  # fmt: skip
_UNITS = {
    name: (kind, size)
    for kind, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9, "dozen": 12}
_PARTS = {"third": 3, "quarter": 4, "fifth": 5}
_SMALL = "|".join(sorted((word for word in NUMBER_WORDS if word not in _SCALES), key=len, reverse=True))
_UNIT = "|".join(
    re.escape(name) + (r"s?\b" if name.isalpha() and name.isascii() else "")
    for name in sorted(_UNITS, key=len, reverse=True)
)
_QUANTITY = re.compile(
    rf"""
      (?<![\d:.])(?P<hour>[012]?\d)(?: (?::(?P<minute>[0-5]?\d))?[ ]?(?P<half>[ap])\.?m\b | :(?P<exact>[0-5]\d)\b )
    | \b(?P<named>noon|midnight)\b
    | \b(?P<parts>a|one|two|three|four)[- ](?P<part>third|quarter|fifth)s?(?=[ ]of\b)
    | (?P<money>[$€£][ ]?)?
      (?: (?P<digits>\d{{1,15}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,9}})?)
        | \b(?P<words>(?:{_SMALL})(?:(?<=ty)[- ](?:{_SMALL}))?)\b
        | \b(?P<article>half[ ]an?|an?)(?=[ ](?:hour|day|week|fortnight|month|year|decade|dozen|hundred|thousand)\b) )
      (?:[ ]?(?P<scale>{"|".join(_SCALES)})\b)?
      (?:[- ]?(?:(?:business|working|calendar|full|paid|consecutive)[ ])?(?P<unit>{_UNIT}))?
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Quantity(NamedTuple):
    # What is measured; empty for a bare number.
    kind: str
    # In the kind's base unit, and as written.
    value: float
    figure: float
    start: int
    end: int
    # "One of them" and "a day" often count nothing, so their absence from a passage shows nothing.
    vague: bool = False


def quantities(text: str) -> list[Quantity]:
    return [_read(match) for match in _QUANTITY.finditer(text)]


def _read(match: re.Match[str]) -> Quantity:
    if match["hour"] or match["named"]:
        hour = int(match["hour"] or (12 if _folded(match["named"]) == "noon" else 0))
        if match["half"]:
            hour = hour % 12 + 12 * (_folded(match["half"]) == "p")
        minutes = hour % 24 * 60 + int(match["minute"] or match["exact"] or 0)
        return Quantity("clock", minutes, int(match["hour"] or 12), *match.span())
    if match["part"]:
        share = round(
            100 * NUMBER_WORDS.get(_folded(match["parts"]), 1) / _PARTS.get(_folded(match["part"]), 1)
        )
        return Quantity("%", share, share, *match.span())
    if match["digits"]:
        figure = float(match["digits"].replace(",", ""))
    elif match["words"]:
        figure = sum(NUMBER_WORDS.get(word, 0) for word in re.split("[- ]", _folded(match["words"])))
    else:
        figure = 0.5 if len(match["article"]) > 2 else 1
    figure *= _SCALES.get(_folded(match["scale"] or ""), 1)
    unit = _folded(match["money"] or match["unit"] or "").strip()
    kind, size = _UNITS.get(unit) or _UNITS.get(unit[:-1], ("", 1))
    vague = figure == 1 and not match["digits"] and (not kind or bool(match["article"]))
    return Quantity(kind, round(figure * size, 6), figure, *match.span(), vague)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


class Amounts:
    """The quantities of some text, to look others up in."""

    def __init__(self, found: list[Quantity]) -> None:
        self.kinds = {each.kind for each in found if not each.vague}
        self._values = {(each.kind, each.value) for each in found}
        self._figures = {each.figure for each in found}

    def __contains__(self, wanted: Quantity) -> bool:
        # In "5 to 10 days" the 5 has no unit of its own.
        return (
            (wanted.kind, wanted.value) in self._values
            or ("", wanted.figure) in self._values
            or (not wanted.kind and wanted.figure in self._figures)
        )
