"""The edits that trim an answer or flag a part of it, and leave it well-formed Markdown."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from guard.core.findings import Literal
from guard.text.markdown import Form, Piece, open_fence
from guard.text.outline import Outline
from guard.text.sentences import Edit, edited

# What makes a line an item, a heading, a quotation or a row stays outside the mark.
_OPENING = re.compile(r"(?:\s*>)*\s*(?:(?:#{1,6}|[-*•+]|\d{1,3}[.)])\s+)?")
_ROW_EDGE = re.compile(r"(?:[|\s]|<[^<>]*>)*")
_ROW_END = re.compile(r"(?:[|\s]|>[^<>]*<)*")
_NAMED_CHARS = 60


def trims(outline: Outline, cut: Collection[int]) -> list[Edit]:
    """Each run of pieces goes with the lesser of the two breaks around it, and the numbers close up."""
    runs = groupby(range(len(outline.pieces)), key=cut.__contains__)
    spans = [[outline.pieces[at] for at in run] for gone, run in runs if gone]
    edits = [_with_break(outline.source, run[0].start, run[-1].end) for run in spans]
    for items in outline.numbered_lists():
        numbers = [found for at in items if (found := outline.number(at))]
        kept = [found for at, found in zip(items, numbers, strict=True) if at not in cut]
        edits += [
            Edit(*old.span(1), new[1]) for old, new in zip(kept, numbers, strict=False) if old[1] != new[1]
        ]
    return sorted(edits)


def with_notice(answer: str, edits: Sequence[Edit], notice: str) -> list[Edit]:
    fence = open_fence(edited(answer, edits))
    end = max(len(answer.rstrip()), edits[-1].end)
    return [*edits, Edit(end, len(answer), f"\n{fence}" * bool(fence) + f"\n\n{notice}")]


def flags(outline: Outline, faulty: Collection[int], literals: Sequence[Literal], mark: str) -> list[Edit]:
    """`mark` has `{text}` where the words go."""
    source, edits = outline.source, []
    for piece in (outline.pieces[at] for at in sorted(faulty)):
        said = source[piece.start : piece.end]
        if piece.form is Form.CODE:
            edits.append(Edit(piece.start, piece.end, said + _below_code(said, piece, literals, mark)))
            continue
        is_row = piece.form is Form.ROW or said.lstrip().startswith("|")
        start = piece.start + _length(_ROW_EDGE if is_row else _OPENING, said)
        end = piece.end - (_length(_ROW_END, said[::-1]) if is_row else 0)
        edits.append(Edit(start, end, mark.replace("{text}", source[start:end])))
    return edits


def _below_code(said: str, piece: Piece, literals: Sequence[Literal], mark: str) -> str:
    """A mark inside code would be copied and run with it."""
    names = [each.text for each in literals if piece.start <= each.start < piece.end]
    first = piece.text.partition("\n")[0][:_NAMED_CHARS]
    names = names or [first + " …" * (first != piece.text)]
    named = ", ".join(f"`{name.replace('`', '')}`" for name in dict.fromkeys(names))
    indent, fence = said[: len(said) - len(said.lstrip(" \t>"))], open_fence(said)
    return f"\n{indent}{fence}" * bool(fence) + f"\n{indent}{mark.replace('{text}', named)}"


def _with_break(source: str, start: int, end: int) -> Edit:
    first, last = start, end
    while first and source[first - 1].isspace():
        first -= 1
    while last < len(source) and source[last].isspace():
        last += 1
    before, after = source[first:start], source[end:last]
    if last == len(source):
        return Edit(first, last)
    if not first:
        return Edit(0, end + (after.rfind("\n") + 1 or len(after)))
    if after.count("\n") > before.count("\n"):
        return Edit(first, end)
    if "\n" in after:
        # The next line keeps its own indentation.
        return Edit(first + before.rfind("\n") + 1, end + after.rfind("\n") + 1)
    return Edit(start, last)


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
