"""Finds the code in an answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from guard.core.findings import Literal, LiteralKind

_PARSER = MarkdownIt("commonmark", {"html": False}).disable(["code", "inline", "reference"])
_NEWLINE = re.compile(r"\r\n?|\n")
_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)([^\n]{1,500}?)(?<!`)\1(?!`)|<code>([^<\n]{1,500})</code>")


class Snippet(NamedTuple):
    text: str
    start: int
    # As a fence names it; empty where it names none, and None for code within a sentence.
    language: str | None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Word(NamedTuple):
    text: str
    # In the answer.
    start: int

    def part(self, match: re.Match[str], group: int = 1) -> "Word":
        return Word(match[group], self.start + match.start(group))

    def literal(self, kind: LiteralKind) -> Literal:
        return Literal(kind, self.text, self.start, self.start + len(self.text))


def snippets(answer: str) -> Iterator[Snippet]:
    at = 0
    for opening, block in _fences(answer):
        yield from _spans(answer, at, opening)
        yield block
        at = block.end
    yield from _spans(answer, at, len(answer))


def _fences(answer: str) -> Iterator[tuple[int, Snippet]]:
    if "```" not in answer and "~~~" not in answer:
        return
    starts = [0, *(found.end() for found in _NEWLINE.finditer(answer)), len(answer)]
    for token in _PARSER.parse(answer):
        if token.type == "fence" and token.map:
            first = token.map[0] + 1
            lines = token.content.count("\n") + (not token.content.endswith("\n") and bool(token.content))
            start, end = (starts[min(line, len(starts) - 1)] for line in (first, first + lines))
            language = re.match(r"[\w+#-]*", token.info.strip().lower())
            text = answer[start:end].replace("\r", " ")
            yield starts[first - 1], Snippet(text, start, language[0] if language else "")


def _spans(answer: str, first: int, last: int) -> Iterator[Snippet]:
    for span in _SPAN.finditer(answer, first, last):
        group = 2 if span[2] else 3
        text = span[group]
        yield Snippet(text.strip(), span.start(group) + len(text) - len(text.lstrip()), None)
