"""Searches for a pattern that begins a line."""

import re
import sys
from collections.abc import Iterator


class LinePattern:
    """A pattern that starts with `^` and is never empty.

    `re` would try it at every character. It skips ahead only to a literal, so that is a line break here.
    """

    def __init__(self, pattern: str, flags: int = 0) -> None:
        own = re.compile(pattern, flags | re.M)
        self.match, self.fullmatch = own.match, own.fullmatch
        self._break_before = re.compile(rf"\n(?={pattern})", own.flags)

    def finditer(self, text: str, start: int = 0, end: int = sys.maxsize) -> Iterator[re.Match[str]]:
        while True:
            if not (found := self.match(text, start, end)):
                above = self._break_before.search(text, start, end)
                if not (above and (found := self.match(text, above.end(), end))):
                    return
            yield found
            start = found.end()

    def search(self, text: str, start: int = 0, end: int = sys.maxsize) -> re.Match[str] | None:
        return next(self.finditer(text, start, end), None)
