"""Sentences and edits, by offsets into text that is never changed in place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import sentencex

# Scripts written without spaces: Thai, kana and Han.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
# A line, with the lines that a hard wrap broke off it.
_LINE = re.compile(r"\S[^\n]*(?:(?<![.!?:|])(?<![.!?:|]\r)\n[ \t]*(?=[a-zà-ÿ])(?![a-z][.)] )[^\n]*)*")
_NUMBERING = re.compile(r"[\W_]*(?:\d{1,3}|[a-zA-Z])[.)][*_]*\s*")
# Near a window's end, the splitter cannot see enough of what follows.
_WINDOW, _TRUSTED = 8000, 7500


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """The span of each sentence, list item, heading and table row."""
    for line in _LINE.finditer(text):
        start = line.start()
        for offset in _sentence_ends(well_formed(line[0]).replace("\n", " ")):
            end = line.start() + offset
            if _NUMBERING.fullmatch(text, start, end) and end < line.end():
                continue
            found = text[start:end]
            if found.strip():
                yield end - len(found.lstrip()), start + len(found.rstrip())
            start = end


def _sentence_ends(line: str) -> Iterator[int]:
    """A window at a time, because the splitter's work grows as the square of a line's quotation marks."""
    at = 0
    while at < len(line):
        pieces = sentencex.get_sentence_boundaries("en", line[at : at + _WINDOW])
        is_last = at + _WINDOW >= len(line)
        ends = [piece["end_index"] for piece in pieces if is_last or piece["end_index"] <= _TRUSTED]
        yield from (at + end for end in ends)
        if is_last:
            return
        at += ends[-1] if ends and ends[-1] > _TRUSTED // 2 else _TRUSTED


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


def moved(offset: int, edits: Sequence[Edit]) -> int:
    """Where a place in a text is after the edits."""
    earlier = (edit for edit in edits if edit.start < offset)
    return offset + sum(len(edit.text) - (min(edit.end, offset) - edit.start) for edit in earlier)


def carried_back(edits: Iterable[Edit], earlier: Sequence[Edit], length: int) -> Iterator[Edit]:
    """Edits of what `earlier` left of a text of this length, as edits of that text. The two never overlap."""
    # Each stretch that was left: where it stood, and how far it has moved.
    kept, at, shift = [], 0, 0
    for edit in (*earlier, Edit(length, length)):
        if edit.start > at:
            kept.append((at, edit.start, shift))
        at, shift = edit.end, shift + edit.end - edit.start - len(edit.text)
    for start, end, text in edits:
        parts = [(max(start + by, first), min(end + by, last)) for first, last, by in kept]
        point = max((min(start + by, last) for first, last, by in kept if first <= start + by), default=0)
        for index, part in enumerate([(a, b) for a, b in parts if a < b] or [(point, point)]):
            yield Edit(*part, "" if index else text)


def well_formed(text: str) -> str:
    """JavaScript cuts strings through emoji; tokenizers and databases refuse the half that is left."""
    return text if text.isascii() else text.encode(errors="replace").decode()
