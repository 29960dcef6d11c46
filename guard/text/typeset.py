"""Text as its reader sees it, with the way back to where each character was written."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

# It opens with one class of characters, so that `re` can skip ahead to them.
_ENCODED = re.compile(r"[&⁺⁻⁰¹²³⁴-⁹](?:(?<=&)#?\w{2,10};|(?<=[⁺⁻])[⁰¹²³⁴-⁹]{1,9}|(?<![&⁺⁻])[⁰¹²³⁴-⁹]{0,8})")
# As in Pandoc, a dollar sign with a space on its inner side, or a digit after it, closes no formula.
_LATEX = re.compile(
    r"""\$\$[^$]{1,500}\$\$ | (?<!\\)\$(?=\S)[^$]{1,300}(?<![\s\\])\$(?!\d)
      | \\\([^\n]{1,300}?\\\) | \\\[[^\n]{1,500}?\\\]
      | \\[a-zA-Z]{1,20}(?:\{(?:[^{}]|\{[^{}]{0,100}\}){0,300}\}){1,3}
      | \{\\["'`^~]\w\} | \\["'`^~]\{\w\} | (?<=\w)\\["'`^~]\w | \\[%&$\#_,]""",
    re.VERBOSE,
)
_MOST_FORMULAS = 200


class Change(NamedTuple):
    start: int
    end: int
    source_start: int
    source_end: int


class Typeset(NamedTuple):
    text: str
    changes: tuple[Change, ...]

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        """An edge inside an entity or a formula moves out to take in all of it."""
        first, last = start, end
        for change in self.changes:
            if change.start <= start:
                first = change.source_start if start < change.end else start - change.end + change.source_end
            if change.start < end:
                last = change.source_end + max(end - change.end, 0)
        return first, last


def decoded(text: str) -> Typeset:
    """`&eacute;` is é, and 10⁻⁴ is 10^-4."""
    return _replaced(text, list(_ENCODED.finditer(text)), _character)


def with_formulas(text: str) -> Typeset:
    """Only LaTeX itself goes to the parser, which would take a % in prose for a comment."""
    return _replaced(text, list(_LATEX.finditer(text))[:_MOST_FORMULAS], lambda found: _formula(found[0]))


def _replaced(text: str, found: list[re.Match[str]], render: Callable[[re.Match[str]], str]) -> Typeset:
    pieces: list[str] = []
    changes: list[Change] = []
    at = length = 0
    for each in found:
        pieces += [text[at : each.start()], new := render(each)]
        start = length + each.start() - at
        at, length = each.end(), start + len(new)
        changes.append(Change(start, length, *each.span()))
    return Typeset("".join(pieces) + text[at:], tuple(changes))


def _character(found: re.Match[str]) -> str:
    return html.unescape(found[0]) if found[0][0] == "&" else "^" + unicodedata.normalize("NFKC", found[0])


@lru_cache(maxsize=4096)
def _formula(latex: str) -> str:
    try:
        return " ".join(_converter().latex_to_text(latex).split())
    except Exception:  # The parser has no one error for LaTeX that is broken.
        return latex


@cache
def _converter() -> LatexNodes2Text:
    context = get_default_latex_context_db()
    # By default a macro that is not known vanishes, and it may be a negation.
    context.set_unknown_macro_spec(MacroTextSpec("", simplify_repl=lambda node: f" \\{node.macroname} "))
    silent = [MacroTextSpec(name, discard=True) for name in ("cite", "citep", "label", "left", "right")]
    context.add_context_category("silent", macros=silent, prepend=True)
    return LatexNodes2Text(latex_context=context)
