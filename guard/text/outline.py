"""Which pieces of a Markdown answer belong together: items, lists, tables and sections."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import takewhile

from guard.text.markdown import Form, pieces

_INDENT = re.compile(r"[ \t>]*")
_NUMBER = re.compile(r"[>\s*_]{0,8}(\d{1,3}|[a-z])[.)][*_]{0,2}\s")
_BLANK_LINE = re.compile(r"\n[ \t\r>]*\n")
# A line in bold ranks below every heading.
_BOLD_RANK = 7


class Outline:
    """Pieces are named by their index."""

    def __init__(self, source: str) -> None:
        self.source, self.pieces = source, list(pieces(source))
        starts = [0, *(found.end() for found in re.finditer("\n", source))]
        self._lines = [starts[bisect_right(starts, piece.start) - 1] for piece in self.pieces]
        self._indents = [
            found.end() - at if (found := _INDENT.match(source, at)) else 0 for at in self._lines
        ]

    def touching(self, spans: Iterable[tuple[int, int]]) -> set[int]:
        starts, ends = [each.start for each in self.pieces], [each.end for each in self.pieces]
        return {
            at for start, end in spans for at in range(bisect_right(ends, start), bisect_left(starts, end))
        }

    def closed(self, cut: Collection[int]) -> set[int]:
        """These, with what belongs to them, and with whatever would be left to introduce nothing."""
        gone = set(cut)
        under = [self._under(at) for at in range(len(self.pieces))]
        for at, parts in enumerate(under):
            gone.update(parts if at in gone else ())
        for at in reversed(range(len(under))):
            if self.pieces[at].introduces and under[at] and gone.issuperset(under[at]):
                gone.add(at)
        return gone

    def number(self, at: int) -> re.Match[str] | None:
        """The number or letter that a piece's line opens with. Group 1 is that alone."""
        piece = self.pieces[at]
        opens = piece.form is not Form.CODE and (not at or self._lines[at - 1] != self._lines[at])
        return _NUMBER.match(self.source, piece.start, piece.end) if opens else None

    def numbered_lists(self) -> Iterator[list[int]]:
        """Items that count up by one at the same depth, whatever stands between them."""
        open_lists: dict[int, tuple[int, list[int]]] = {}
        for at in range(len(self.pieces)):
            if number := self.number(at):
                value = int(number[1]) if number[1].isdigit() else ord(number[1])
                last, items = open_lists.get(self._indents[at], (value, []))
                # Markdown lets every item be "1.".
                if items and value != last + 1 and not (value == last and self._item(items[-1]).stop == at):
                    yield items
                    items = []
                items.append(at)
                open_lists[self._indents[at]] = value, items
        yield from (items for _, items in open_lists.values())

    def _under(self, at: int) -> range:
        """The pieces that make no sense without this one. They follow it directly."""
        piece = self.pieces[at]
        if self._heads_table(at):
            return self._while(at, lambda later: self.pieces[later].form is Form.ROW)
        if piece.form is Form.HEADING:
            return self._while(at, lambda later: self._rank(later) > self._rank(at))
        own = self._item(at) if self._is_item(at) else range(0)
        return own or (self._introduced(at) if piece.introduces else own)

    def _introduced(self, at: int) -> range:
        first = at + 1
        if first == len(self.pieces) or self._rank(first) <= _BOLD_RANK:
            return range(0)
        if self._is_item(first):
            if self._is_item(at) and bool(self.number(at)) == bool(self.number(first)):
                return range(0)
            return self._while(
                at, lambda later: self._is_alike(later, first) or self._is_within(later, first)
            )
        if self._heads_table(first):
            return range(first, max(self._under(first).stop, first + 1))
        if self.pieces[first].form is Form.CODE:
            return range(first, first + 1)
        return self._while(at, lambda later: later == first or self._carries_on(later))

    def _item(self, at: int) -> range:
        return self._while(at, lambda later: self._is_within(later, at))

    def _while(self, at: int, belongs: Callable[[int], bool]) -> range:
        count = sum(1 for _ in takewhile(belongs, range(at + 1, len(self.pieces))))
        return range(at + 1, at + 1 + count)

    def _is_item(self, at: int) -> bool:
        return self.pieces[at].form is Form.ITEM or bool(self.number(at))

    def _is_alike(self, at: int, item: int) -> bool:
        same_kind = bool(self.number(at)) == bool(self.number(item))
        return self._is_item(at) and same_kind and self._indents[at] == self._indents[item]

    def _is_within(self, at: int, item: int) -> bool:
        return self._lines[at] == self._lines[at - 1] or self._indents[at] > self._indents[item]

    def _carries_on(self, at: int) -> bool:
        """It is the next sentence of a paragraph."""
        before, piece = self.pieces[at - 1 : at + 1]
        apart = _BLANK_LINE.search(self.source, before.end, piece.start)
        return piece.form is Form.SENTENCE and not (apart or before.introduces)

    def _heads_table(self, at: int) -> bool:
        piece, after = self.pieces[at], self.pieces[at + 1 : at + 2]
        has_cells = "|" in self.source[piece.start : piece.end]
        return piece.form is Form.HEADING and has_cells and bool(after) and after[0].form is Form.ROW

    def _rank(self, at: int) -> int:
        piece = self.pieces[at]
        if piece.form is not Form.HEADING or self._heads_table(at):
            return _BOLD_RANK + 1
        opening = self.source[piece.start : piece.end].lstrip("> ")
        return len(opening) - len(opening.lstrip("#")) or _BOLD_RANK
