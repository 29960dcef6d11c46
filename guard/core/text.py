"""Sentences and edits, by offsets into text that is never changed in place."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sentencex

# Scripts written without spaces: Thai, kana and Han.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
# A line, with the lines that a hard wrap broke off it.
_LINE = re.compile(r"\S[^\n]*(?:(?<![.!?:|])(?<![.!?:|]\r)\n[ \t]*(?=[a-zà-ÿ])(?![a-z][.)] )[^\n]*)*")
_NUMBERING = re.compile(r"[\W_]*(?:\d{1,3}|[a-zA-Z])[.)][*_]*\s*")


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """The span of each sentence, list item, heading and table row."""
    for line in _LINE.finditer(text):
        start = line.start()
        for piece in sentencex.get_sentence_boundaries("en", well_formed(line[0]).replace("\n", " ")):
            end = line.start() + piece["end_index"]
            if _NUMBERING.fullmatch(text, start, end) and end < line.end():
                continue
            found = text[start:end]
            if found.strip():
                yield end - len(found.lstrip()), start + len(found.rstrip())
            start = end


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` after ordered edits. New text goes to the slice in which its edit starts."""
    end = len(text) if end is None else end
    pieces, at = [], start
    for edit in edits:
        if start <= edit.start < end or (edit.start == end == len(text) and start < end) or not text:
            pieces += [text[at : edit.start], edit.text]
        if edit.start < end:
            at = max(at, min(edit.end, end))
        elif edit.start == end == len(text):
            at = end
    return "".join(pieces) + text[at:end]


def well_formed(text: str) -> str:
    """JavaScript cuts strings through emoji; tokenizers and databases refuse the half that is left."""
    return text if text.isascii() else text.encode(errors="replace").decode()
