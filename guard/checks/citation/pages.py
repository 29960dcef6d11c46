"""What a PDF leaves in the middle of a sentence: page numbers, running titles and line numbers."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from guard.text import lexicon
from guard.text.tokens import words_in
from guard.text.units import CURRENCIES, MONTHS, unit_named

_LINE = re.compile(r"[^\n\f]+")
# "- 14 -", "Page 3", "Seite 3 von 9", "3 / 9" and "Handbook | 7".
_PAGE = re.compile(
    r"\A[-–—\[] ?\d{1,4} ?[-–—\]]\Z|\A\d{1,4} ?(?:/|of) ?\d{1,4}\Z"
    r"|\A\d{1,4} [|·•] [^|]+\Z|\A[^|]+ [|·•] \d{1,4}\Z"
    r"|(?:\A|[|·•–—-] |  )(?i:page|seite|p[aá]gina) \d{1,4}(?: ?(?:/|[a-z]{2,3}) ?\d{1,4})?"
    r"(?:\Z| [|·•–—-]|  )"
)
_LINE_NUMBER = re.compile(r"[ \t]{0,8}(\d{1,4})[ \t]+(?=\S)")
_TITLE_CHARS, _TITLE_LINES, _MOST_PAGES = 100, 3, 500
_CONDITIONAL = lexicon.NEGATIONS | lexicon.MODALS | lexicon.LIMITERS

Line = re.Match[str]


def without_furniture(text: str, quoted: str) -> str:
    """Blanks it, so that offsets hold. A line by a page's end is the body's if the quote has its words."""
    lines = [line for line in _LINE.finditer(text) if line[0].strip()]
    spans = [*_line_numbers(lines)]
    if ends := [index for index in range(len(lines) - 1) if _ends_page(lines, index)]:
        words = f" {' '.join(words_in(quoted))} "
        spans += [_margins(lines, index, words) for index in ends[:_MOST_PAGES]]
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def _line_numbers(lines: list[Line]) -> Iterator[tuple[int, int]]:
    numbers = [_LINE_NUMBER.match(line.string, *line.span()) for line in lines]
    for above, below in pairwise(numbers):
        if above and below and int(below[1]) == int(above[1]) + 1 and not _counts(below):
            yield from (above.span(), below.span())


def _ends_page(lines: list[Line], index: int) -> bool:
    """Whether the line is a page's number, or the last before a form feed."""
    line, said = lines[index], lines[index][0].strip()
    if index == 0:
        return "\f" in _gap(lines, index)
    if "\f" in _gap(lines, index) or _is_number(said):
        return True
    set_apart = all(_gap(lines, at).count("\n") > 1 or "\f" in _gap(lines, at) for at in (index - 1, index))
    priced = lines[index - 1][0].rstrip()[-1] in CURRENCIES
    return said.isdecimal() and len(said) < 4 and set_apart and not priced and not _counts(line)


def _is_number(line: str) -> bool:
    return len(line) <= _TITLE_CHARS and _PAGE.search(line) is not None


def _counts(number: re.Match[str]) -> bool:
    """Whether a unit or a month follows, which makes the number the sentence's own."""
    following = islice(words_in(number.string[number.end() : number.end() + 40]), 1)
    return any(unit_named(word) or word in MONTHS for word in following)


def _margins(lines: list[Line], index: int, quoted: str) -> tuple[int, int]:
    """From the end of the body's last line on one page to the start of its first on the next."""
    above, below = index, index + 1
    while above > max(0, index - _TITLE_LINES) and _is_margin(lines[above], quoted, slice(-2, None)):
        above -= 1
    while below < min(len(lines) - 1, index + 1 + _TITLE_LINES) and _is_margin(
        lines[below], quoted, slice(2)
    ):
        below += 1
    return lines[above].end(), lines[below].start()


def _is_margin(line: Line, quoted: str, near_end: slice) -> bool:
    said = line[0].strip()
    if _is_number(said) or (said.isdecimal() and not _counts(line)):
        return True
    words = list(words_in(said[: _TITLE_CHARS + 1]))
    return (
        len(said) <= _TITLE_CHARS
        and not (said[0].islower() or said.isdecimal() or said[0] == "|")
        and _CONDITIONAL.isdisjoint(words)
        and f" {' '.join(words[near_end])}" not in quoted
    )


def _gap(lines: list[Line], index: int) -> str:
    return lines[index].string[lines[index].end() : lines[index + 1].start()]
