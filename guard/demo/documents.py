"""Reads a folder of Markdown and text files, and cuts it into passages."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from guard.core.errors import InputError
from guard.files.access import accessing
from guard.text.sentences import sentences

HANDBOOK = Path(__file__).parent.parent / "resources" / "handbook"
SUFFIXES = (".md", ".markdown", ".txt", ".rst")
# About the 256 tokens that the embedding model reads.
MAX_CHARS = 900
# A fenced block is matched too, so that a comment in it is not taken for a heading.
_HEADING = re.compile(r"^```(?s:.*?)^```|^#{1,6}[ \t]+(\S.*)$", re.M)


@dataclass(frozen=True, slots=True)
class Chunk:
    source: str
    heading: str
    body: str

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}"


def read_folder(folder: Path) -> list[Chunk]:
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Give --docs a folder of documents.")
    chunks: list[Chunk] = []
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        hidden = any(part.startswith(".") for part in name.parts)
        if file.suffix.lower() in SUFFIXES and file.is_file() and not hidden:
            chunks += chunked(name.as_posix(), _read(file))
    if not chunks:
        raise InputError(f"{folder}: no text to answer from. The demo reads {', '.join(SUFFIXES)} files.")
    return chunks


def chunked(source: str, text: str) -> Iterator[Chunk]:
    """No passage crosses a heading, and each carries its own."""
    heading, start = re.sub(r"[_-]+", " ", Path(source).stem), 0
    for match in _HEADING.finditer(text):
        if match[1]:
            yield from (Chunk(source, heading, body) for body in _pieces(text[start : match.start()]))
            heading, start = match[1].removesuffix(" #").strip("*_ ").rstrip(), match.end()
    yield from (Chunk(source, heading, body) for body in _pieces(text[start:]))


def _pieces(section: str) -> Iterator[str]:
    spans: list[tuple[int, int]] = []
    for start, end in sentences(section):
        if spans and end - spans[-1][0] <= MAX_CHARS:
            start = spans.pop()[0]
        spans.append((start, end))
    for start, end in spans:
        piece = section[start:end]
        yield from [piece] if len(piece) <= MAX_CHARS else textwrap.wrap(piece, MAX_CHARS)


def _read(file: Path) -> str:
    with accessing(file):
        data = file.read_bytes()
    # Windows editors write UTF-16, and their own code page.
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n")
