"""Cuts a long passage into overlapping windows, so that none of it is lost to truncation."""

import re
from collections.abc import Iterator

# About 300 tokens of English, which leaves room for the question within 512.
WINDOW_CHARS = 1200
_BREAK = re.compile(r"\n\s*\n|[.!?]\s|[。！？\n]")
_NARROW = re.compile(r"[A-Za-z ]")


def windows(text: str) -> Iterator[str]:
    """Each starts at a sentence where it can, and repeats about a quarter of the one before."""
    start = 0
    while True:
        size = _fitting_size(text[start : start + WINDOW_CHARS])
        yield text[start : start + size]
        if start + size >= len(text):
            return
        boundary = _BREAK.search(text, start + size * 2 // 3, start + size * 5 // 6)
        start = boundary.end() if boundary else start + size * 3 // 4


def _fitting_size(sample: str) -> int:
    # Digits, marks and other scripts can take a token a character.
    dense = len(_NARROW.sub("", sample))
    tokens = dense + (len(sample) - dense) / 4
    return WINDOW_CHARS if tokens <= 420 else int(len(sample) * 420 / tokens)
