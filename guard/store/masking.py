"""Replaces people's addresses and numbers in the text of one record.

A stand-in is as long as what it replaces, so that offsets into the text hold.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

from phonenumbers import Leniency, PhoneNumberFormat, PhoneNumberMatcher, format_number
from stdnum import iban, isbn, luhn

from guard.core.settings import Store

# Personal numbers with a check digit or a fixed form, as python-stdnum names them.
_NATIONAL = {
    "AT": ("vnr",), "AU": ("tfn",), "BE": ("nn",), "BR": ("cpf",), "CA": ("sin",), "CH": ("ssn",),
    "CN": ("ric",), "DE": ("idnr",), "DK": ("cpr",), "ES": ("dni", "nie"), "FI": ("hetu",), "FR": ("nir",),
    "GB": ("nhs",), "ID": ("nik",), "IE": ("pps",), "IL": ("idnr",), "IN": ("aadhaar", "pan"),
    "IT": ("codicefiscale",), "JP": ("in_",), "KR": ("rrn",), "MX": ("curp",), "NL": ("bsn",),
    "NO": ("fodselsnummer",), "PL": ("pesel",), "RO": ("cnp",), "SE": ("personnummer",), "TR": ("tckimlik",),
    "US": ("ssn", "itin"), "ZA": ("idnr",),
}  # fmt: skip
# Latin, Greek and Cyrillic. Other scripts may touch an address with no space between.
_LETTER = "0-9A-Za-z\u00c0-\u052f"
_SPACE, _DASH = r"[ \u00a0\u202f]", r"[\-\u2010-\u2013]"
# What might be one. The libraries say which are.
_CANDIDATE = re.compile(
    rf"""
      (?P<email>(?<![{_LETTER}_%+-])[{_LETTER}_][{_LETTER}_.%+'-]{{0,63}}
        @(?:[{_LETTER}-]{{1,63}}\.){{1,8}}[{_LETTER}]{{2,24}}(?<!\d))
    | (?<![0-9A-Za-z])(?:
        (?P<bank>[A-Za-z]{{2}}\d\d(?:(?:{_SPACE}|-)?[0-9A-Za-z]){{11,30}})
      | (?P<insurance>[A-Z]{{2}}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D](?![0-9A-Za-z]))
      | (?P<code>(?=[0-9A-Z-]{{0,17}}[A-Z])(?=[A-Z-]{{0,7}}\d)[0-9A-Z](?:-?[0-9A-Z]){{7,17}}(?![0-9A-Za-z]))
      | (?<!\d\.)(?P<number>
          (?:\+\d{{1,3}}(?:{_SPACE}|{_DASH}|\.)?)?                      # a country code
          (?:\(\+?\d{{1,5}}\)(?:{_SPACE}|{_DASH})?|0\d{{2,4}}\ ?/\ ?)?  # an area code
          \d{{1,34}}(?:
            (?:(?:{_DASH}|\.)\d{{1,12}}){{1,6}}
          | (?:{_SPACE}\d{{2,12}}(?![./:]?\d)){{0,7}}(?:{_DASH}\d{{3,5}}(?!{_DASH}?\d))?
          )(?![0-9A-Za-z]))
    )""",
    re.VERBOSE,
)
# A date, a decimal, a round amount, or the hours of a day.
_FIGURE = re.compile(
    r"(?:19|20)\d\d([-.])[01]?\d\1[0-3]?\d|[0-3]?\d([-.])[0-3]?\d\2(?:19|20)\d\d"
    r"|\d+\.\d+|\d{1,3}(?:\W\d{3})*\W000|\d\d?\.\d\d\W\d\d?\.\d\d"
)
# Written as only a phone number is, though in no range that is in use.
_DIALLED = re.compile(r"[+(0](?:\D{0,2}\d){9,15}|\d{3}([-.])\d{3}\1\d{4}")
# So long that it is someone's account, or of no use to a labeller.
_LONG = re.compile(r"(?=.*\d{5})(?:\d\D?){12,}|\d{4}(?:\D\d{4}){3}.*")
# Past this many different numbers in a record, the rest are replaced without asking the libraries.
_MOST_ASKED = 200

# Its kind, what it is however it is written, and its length from the candidate's start.
_Found = tuple[str, str, int]


class Mask:
    """Use one for all the texts of a record: the same address or number gets the same stand-in."""

    def __init__(self, countries: Sequence[str], *, numbered: bool = True) -> None:
        """Numbers written with no country code are read as those of `countries`."""
        self._countries, self._numbered = tuple(countries), numbered
        self._asked: dict[str, _Found | None] = {}
        self._numbers: dict[tuple[str, str], int] = {}
        self._kinds = Counter[str]()

    def __call__(self, text: str) -> str:
        return "".join(self._pieces(text))

    def _pieces(self, text: str) -> Iterator[str]:
        done = at = 0
        while match := _CANDIDATE.search(text, at):
            at = match.start() + 1
            if match["number"] and (_FIGURE.fullmatch(match[0]) or _is_book(match[0])):
                at = match.end()
            elif len(match[0]) > 5 and (found := self._find(str(match.lastgroup), match[0])):
                kind, identity, length = found
                yield text[done : match.start()]
                yield self._stand_in(kind, identity, length)
                done = at = match.start() + length
        yield text[done:]

    def _find(self, shape: str, text: str) -> _Found | None:
        if shape == "email":
            return "email", text.casefold(), len(text)
        if shape == "insurance":
            # The United Kingdom's has no check digit, so the library does not know it.
            return "id", text.replace(" ", ""), len(text)
        # A row of small figures is a table, unless it begins as a phone number does.
        if shape == "number" and (len(_digits(text)) < 8 or not re.search(r"^[+(0]|\d{3}", text)):
            return None
        if text not in self._asked:
            if len(self._asked) >= _MOST_ASKED:
                return "number", text, len(text)
            self._asked[text] = _recognise(shape, text, self._countries)
        return self._asked[text]

    def _stand_in(self, kind: str, identity: str, length: int) -> str:
        if (kind, identity) not in self._numbers:
            self._kinds[kind] += 1
            self._numbers[kind, identity] = self._kinds[kind]
        number = self._numbers[kind, identity] if self._numbered else ""
        name = f"{kind} {number}".strip() if len(f"[{kind} {number}]") <= length else f"{kind[0]}{number}"
        return f"[{name}".ljust(length - 1, "·")[: length - 1] + "]"


def masked_note(note: str, store: Store) -> str:
    """A note comes later than its record, so numbers in its stand-ins would point to the wrong ones."""
    return Mask(store.mask_countries, numbered=False)(note) if store.mask else note


def _recognise(shape: str, text: str, countries: tuple[str, ...]) -> _Found | None:
    # What follows a space may have run on into it, as a card's expiry date does.
    ends = [word.end() for word in re.finditer(r"\S+", text)]
    for end in reversed(ends):
        if found := _kind_of(shape, text[:end], countries):
            return *found, end
    if shape == "bank":
        return _recognise("code", text[: ends[0]], countries)
    if shape == "number" and _DIALLED.fullmatch(text):
        return "phone", _digits(text), len(text)
    if shape == "number" and _LONG.fullmatch(text):
        return "number", _digits(text), len(text)
    return None


def _kind_of(shape: str, text: str, countries: tuple[str, ...]) -> tuple[str, str] | None:
    if shape == "bank":
        return ("bank", iban.compact(text)) if iban.is_valid(text, check_country=False) else None
    if shape == "number":
        digits = _digits(text)
        if len(digits) < 8:
            return None
        if 13 <= len(digits) <= 19 and text[0] in "23456" and luhn.is_valid(digits):
            return "card", digits
        if phone := _phone(text, countries):
            return "phone", phone
    if (shape == "code" or len(_digits(text)) > 8) and any(
        module.is_valid(text) for module in _national(countries)
    ):
        return "id", re.sub(r"\W", "", text)
    return None


def _phone(text: str, countries: tuple[str, ...]) -> str | None:
    # With no prefix to mark it, it must be grouped as its country groups it.
    leniency = Leniency.VALID if text[0] in "+(0" else Leniency.STRICT_GROUPING
    for country in ("ZZ",) if "+" in text else countries:
        for match in PhoneNumberMatcher(text, country, leniency, max_tries=1):
            if match.end == len(text) and match.start <= 1:
                return format_number(match.number, PhoneNumberFormat.E164)
    return None


def _is_book(text: str) -> bool:
    return text.startswith(("978", "979")) and len(_digits(text)) == 13 and isbn.is_valid(text)


@lru_cache
def _national(countries: tuple[str, ...]) -> list[Any]:
    # python-stdnum adds a mark to the names that Python keeps for itself.
    names = (
        (code.lower().replace("in", "in_"), name) for code in countries for name in _NATIONAL.get(code, ())
    )
    return [import_module(f"stdnum.{country}.{name}") for country, name in names]


def _digits(text: str) -> str:
    return "".join(str(int(char)) for char in text if char.isdecimal())
