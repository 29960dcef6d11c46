"""Cuts Markdown into the pieces that each say one thing, and takes the markup off them."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import zip_longest
from typing import NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt

from guard.text.sentences import sentences, well_formed

# Text pasted from a PDF is often indented, and is no more code for that.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference", "lheading"])
_NEWLINE = re.compile(r"\r\n?|\n")
_CODE_SPAN = re.compile(r"`[^`\n]{1,500}`")
_MARKER = re.compile(
    r"(?:> ?)*(?:(?P<heading>#{1,6})|(?P<item>[-*•+]|\d{1,3}(?:\)|\.(?= +\S))))(?: +|$)|(?:> ?)+"
)
_BOLD_LINE = re.compile(r"\*\*[^*.!?]+\*\*:?")
_HAS_MARKUP = re.compile(r"[*_`\[&\\]")
_TAG = re.compile(
    r"</?(?:[abiup]|br|em|strong|span|div|li|[uo]l|t(?:[dhr]|able|body|head)|h\d|code)\b[^<>]{0,300}>"
)
_HTML_ROW = re.compile(r"<tr\b[^<>]{0,300}>((?:(?!<tr\b).){0,2000}?)</tr>", re.S)
_FOOTNOTE = re.compile(r" ?(?:(?<![\w)])\[\^?\d{1,3}(?:, ?\d{1,3}){0,8}\]|【[^【】]{1,40}】)")
# The inline parser's work grows faster than its text.
_INLINE_CHARS = 4000
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\A[-+#=]|\A\d+[.)]|:(?=//)")
_LABEL_CHARS = 80


class Form(Enum):
    SENTENCE = auto()
    # The first sentence of a list item.
    ITEM = auto()
    HEADING = auto()
    ROW = auto()
    CODE = auto()


class Piece(NamedTuple):
    """`text` is the source from `start` to `end`, without its markup. A row has its columns' names."""

    text: str
    start: int
    end: int
    form: Form = Form.SENTENCE

    @property
    def introduces(self) -> bool:
        """It makes no sense without what follows it."""
        return self.form is Form.HEADING or (self.form is not Form.CODE and self.text.endswith((":", "：")))


def pieces(source: str) -> Iterator[Piece]:
    """Whatever is neither fenced code nor a table is prose, so that no text goes unread."""
    at = 0
    for block in _blocks(source):
        yield from _prose(source, at, block.start)
        at = block.end
        if block.text.strip():
            yield block
    yield from _prose(source, at, len(source))


def plain(text: str) -> str:
    text = _TAG.sub(" ", text)
    if len(text) <= _INLINE_CHARS and _HAS_MARKUP.search(text):
        tokens = _PARSER.parseInline(text)[0].children or ()
        text = "".join(
            # Emphasis that spans two sentences leaves its stars in each.
            _FOOTNOTE.sub("", token.content).replace("**", "")
            if token.type == "text"
            else " " * token.type.endswith("break") + token.content
            for token in tokens
        )
    return " ".join(well_formed(text).split())


def code_spans(source: str) -> list[tuple[int, int]]:
    """Of fenced blocks, then of code within a line."""
    fenced = [(block.start, block.end) for block in _blocks(source) if block.form is Form.CODE]
    return fenced + [code.span() for code in _CODE_SPAN.finditer(source)]


def open_fence(source: str) -> str:
    """The marks that would close the fenced block in which `source` ends, if it ends in one."""
    if "```" not in source and "~~~" not in source:
        return ""
    last = [token for token in _PARSER.parse(source) if token.map][-1]
    if last.type != "fence" or not last.map:
        return ""
    # A closed block has two lines more than its code.
    lines = last.content.count("\n") + (last.content[-1:] not in ("", "\n"))
    return last.markup if last.map[1] - last.map[0] < lines + 2 else ""


def _blocks(source: str) -> Iterator[Piece]:
    if not any(sign in source for sign in ("```", "~~~", "|")):
        return
    starts = [0, *(found.end() for found in _NEWLINE.finditer(source)), len(source)]
    names: list[str] = []
    cells: list[str] = []
    span = (0, 0)
    for token in _PARSER.parse(source):
        if token.map and token.type in ("fence", "tr_open"):
            first, last = (starts[min(line, len(starts) - 1)] for line in token.map)
            span, cells = (first, first + len(source[first:last].rstrip())), []
        if token.type == "fence":
            yield Piece(well_formed(token.content).strip(), *span, Form.CODE)
        elif token.type == "table_open":
            names = []
        elif token.type == "inline":
            cells.append(token.content)
        elif token.type == "tr_close" and names:
            named = zip_longest(names, map(plain, cells), fillvalue="")
            yield Piece(
                ", ".join(f"{n}: {cell}" if n else cell for n, cell in named if cell), *span, Form.ROW
            )
        elif token.type == "tr_close":
            names = [plain(cell)[:_LABEL_CHARS] for cell in cells]
            yield Piece(", ".join(filter(None, names)), *span, Form.HEADING)


def _prose(source: str, first: int, last: int) -> Iterator[Piece]:
    for row in _HTML_ROW.finditer(source, first, last):
        yield from _sentences(source, first, row.start())
        yield Piece(plain(re.sub(r"\s*</t[dh]>(?!\s*$)", ":", row[1])), *row.span(), Form.ROW)
        first = row.end()
    yield from _sentences(source, first, last)


def _sentences(source: str, first: int, last: int) -> Iterator[Piece]:
    # The dots and marks inside code end no sentence.
    masked = _CODE_SPAN.sub(lambda code: "X" * len(code[0]), source[first:last])
    for start, end in sentences(masked):
        raw = source[first + start : first + end]
        marker = _MARKER.match(raw)
        if (marker and marker["heading"]) or _BOLD_LINE.fullmatch(raw):
            form = Form.HEADING
        else:
            form = Form.ITEM if marker and marker["item"] else Form.SENTENCE
        text = plain(raw[marker.end() :] if marker else raw)
        if any(map(str.isalnum, text)):
            yield Piece(text, first + start, first + end, form)


def escaped(line: str) -> str:
    """Markdown that shows as `line` does, and holds no link, image or HTML of its own making."""
    return _MARKUP.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", line)


def link(line: str, url: str) -> str:
    """Only an address on the web is linked to."""
    if not re.match(r"https?://[^\s/]", url, re.I):
        return escaped(line)
    return f"[{escaped(line)}]({quote(url, safe=':/?#@!$&+,;=%~*')})"
