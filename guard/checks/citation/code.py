"""In code, marks and case are meaning: `==` is not `!=`, and `-D` is not `-d`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz.distance import Indel

from guard.text.tokens import markup_in

# What is code although nothing marks it as such.
_BARE_CODE = re.compile(
    r"""(?<![=\w])={3,}(?!\S*[^=\s])(?P<rule>(?=[ \t\r]*$))
      | (?<![\w-]) (?: --[a-zA-Z] | (?<=[ \t(`"'])-[a-zA-Z] ) [\w-]{0,60}
      | (?<!\w) [A-Za-z_]\w{0,60} \( (?!e?s\)) (?:[^()\n]|\([^()\n]{0,100}\)){0,200} \)
      | (?<!\w) (?: [^\W_]{1,60} (?:_{1,2}[^\W_]{1,60}){1,9} | [a-z]\w{1,60} (?:(?:\.|::)[a-z]\w{1,60}){1,9}
                  | [a-z]{2,60}[A-Z]\w{1,60} | \$[A-Z_]{2,60} | [~.]{0,2}(?:/\w[\w-]{0,60}){1,9} )
                (?:\[[^\[\]\n]{1,40}\])*
      | [-+*/%!<>:~^|&]{0,2} ={1,3} [~>]? | [<>]{2} | && | \|\| | \+ | [×÷≈] | \\[A-Za-z]""",
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
# Elsewhere these are dashes, bullets and footnotes.
_IN_EQUATION = re.compile(r"(?<=[\w)] )(?:\*\*?|[-/%])(?= [\w(])|(?<=\w)\[\d{1,3}\]")
# A comment's or a prompt's mark, which a quote of several lines may leave out.
_MARGIN = re.compile(r"^[ \t]{0,40}(?:#+|//+|\$|>>>|\*)(?= )|\\$", re.M)
_PIECE = re.compile(r"(?<=\w)\[\d{1,3}\]|[^\W_]+|[^\s`]")
# A quote stands in quotation marks, so a model swaps or escapes those inside it.
_ESCAPE = re.compile(r"\\(?=[\"'])")
_FOLD = str.maketrans("“”‘’'−–", '"""""--')
_BINDS_RIGHT = re.compile(r"(?:(?<!\w)(?:--?|[!~$])|\w_)\Z")
_BINDS_LEFT = re.compile(r"\[[^\[\]\n]{1,40}\]|_[^\W_]|\+{1,2}")
_CONTEXT = 200

Spans = Iterable[tuple[int, int]]


class Piece(NamedTuple):
    text: str
    is_code: bool


def pieces(text: str, start: int, end: int, marked: Spans = (), typeset: Spans = ()) -> list[Piece]:
    """The words and marks of a stretch, with whatever its edges were cut from.

    `marked` is known to be code. In what was `typeset` from LaTeX, only the operators are.
    """
    offset = max(start - _CONTEXT, 0)
    text, start, end = text[offset : end + _CONTEXT], start - offset, end - offset
    code = bytearray(len(text))

    def fill(spans: Spans, value: int, shift: int = 0) -> None:
        for first, last in spans:
            first, last = max(first - shift, 0), min(last - shift, len(text))
            if first < last:
                code[first:last] = bytes([value]) * (last - first)

    found = [each for each in _BARE_CODE.finditer(text) if each["rule"] is None]
    fill((each.span() for each in found), 1)
    fill(typeset, 0, offset)
    fill((each.span() for each in found if not any(map(str.isalnum, each[0]))), 1)
    for line in re.finditer(r"[^\n]+", text):
        if " = " in line[0]:
            fill((each.span() for each in _IN_EQUATION.finditer(text, *line.span())), 1)
    fill((span for span in markup_in(text) if not _IN_EQUATION.fullmatch(text, *span)), 0)
    fill(marked, 1, offset)
    fill((each.span() for pattern in (_MARGIN, _ESCAPE) for each in pattern.finditer(text)), 0)

    if (before := _BINDS_RIGHT.search(text, max(start - 2, 0), start)) and code[before.start()]:
        start = before.start()
    if after := _BINDS_LEFT.match(text, end):
        end = after.end()
    return [
        Piece(each[0].translate(_FOLD), bool(code[each.start()]))
        for each in _PIECE.finditer(text, start, end)
        if not _ESCAPE.match(text, each.start())
    ]


def stands_free(text: str, start: int, end: int) -> bool:
    """Whether `pieces` would take in nothing beyond the stretch."""
    return not (_BINDS_RIGHT.search(text, max(start - 2, 0), start) or _BINDS_LEFT.match(text, end))


def differs(ours: list[Piece], theirs: list[Piece]) -> bool:
    """Whether a quote, `ours`, has changed any code of its source."""
    gone: list[Piece] = []
    added: list[Piece] = []
    for step in Indel.opcodes([each.text for each in ours], [each.text for each in theirs]):
        if step.tag == "equal":
            gone, added = [], []
            continue
        gone += theirs[step.dest_start : step.dest_end]
        added += ours[step.src_start : step.src_end]
        inside = 0 < step.dest_start < len(theirs) and all(
            each.is_code for each in theirs[step.dest_start - 1 : step.dest_start + 1]
        )
        # A subscript may be a footnote, which can be left out or added, but is never changed.
        renumbered = all(
            any(len(each.text) > 1 and each.text[0] == "[" for each in side) for side in (gone, added)
        )
        if inside or renumbered or any(each.is_code for each in (*gone, *added)):
            return True
    return False
