"""Reads the files in examples/turns. examples/README.md gives their format."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from guard.core.turn import Message

FOLDER = Path(__file__).parent / "examples"
_TAGGED = re.compile(r"([fxcqd])[\d, ]*(?: ?(\w+))?: ?(.+)")
_CONTRAST = re.compile(r"(ask|edit) (\w+): ?(.+)", re.S)
_PAIR = re.compile(r"\{\{([^|]*?)\|([^|]*?)\|(\w+)\}\}")


@dataclass(frozen=True, slots=True)
class Faulty:
    text: str
    fault: str


@dataclass(frozen=True, slots=True)
class Contrast:
    """Another question, or a change to a passage, under which a good sentence is faulty."""

    fault: str
    question: str = ""
    old: str = ""
    new: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    """One place in a reply: its good sentence, if any, and the faulty ones that could stand there."""

    tag: str
    good: str
    faulty: tuple[Faulty, ...]
    # The passages that support it, counted from 0.
    sources: tuple[int, ...]
    contrasts: tuple[Contrast, ...] = ()


@dataclass(frozen=True, slots=True)
class Exchange:
    history: tuple[Message, ...]
    question: str
    lines: tuple[Line, ...]


@dataclass(frozen=True, slots=True)
class Set:
    title: str
    file: str
    passages: tuple[str, ...]
    exchanges: tuple[Exchange, ...]

    @property
    def held_out(self) -> bool:
        """One set in twelve is kept for validation."""
        return zlib.crc32(self.title.encode()) % 12 == 0


def sets(folder: str = "turns") -> Iterator[Set]:
    for file in sorted((FOLDER / folder).glob("*.txt")):
        for text in re.split(r"^=== ", file.read_text("utf-8"), flags=re.M)[1:]:
            head, *turns = re.split(r"^>>> *\n", text, flags=re.M)
            title, *passages = re.split(r"^--- \d+ *\n", head, flags=re.M)
            exchanges = (each for turn in turns if (each := _exchange(turn)).question and each.lines)
            texts = tuple(passage.strip().replace("⏎", "\n") for passage in passages)
            yield Set(title.strip(), file.stem, texts, tuple(exchanges))


def _exchange(text: str) -> Exchange:
    history, question = [], ""
    lines: list[Line] = []
    for row in (row.replace("⏎", "\n") for row in text.splitlines()):
        if row.startswith(("H:", "A:")):
            history.append(Message("user" if row[0] == "H" else "assistant", row[2:].strip()))
        elif row.startswith("U:"):
            question = row[2:].strip()
        elif found := _CONTRAST.fullmatch(row):
            if lines and lines[-1].tag == "f":
                lines[-1] = replace(lines[-1], contrasts=(*lines[-1].contrasts, _contrast(*found.groups())))
        elif (tagged := re.fullmatch(_TAGGED.pattern, row, re.S)) and "{{" not in _good(tagged[3]):
            lines.append(_line(row, *tagged.groups()))
    return Exchange(tuple(history), question, tuple(lines))


def _line(row: str, tag: str, fault: str, text: str) -> Line:
    if tag == "x":
        return Line(tag, "", (Faulty(_good(text), fault),), ())
    faulty = tuple(
        Faulty(_good(text[: pair.start()]) + pair[2] + _good(text[pair.end() :]), pair[3])
        for pair in _PAIR.finditer(text)
        if pair[1] != pair[2]
    )
    sources = tuple(int(number) - 1 for number in re.findall(r"\d", row.partition(":")[0]))
    return Line(tag, _good(text), faulty, sources)


def _contrast(kind: str, fault: str, text: str) -> Contrast:
    old, _, new = map(str.strip, text.partition("=>"))
    return Contrast(fault, text) if kind == "ask" else Contrast(fault, old=old, new=new)


def _good(text: str) -> str:
    return _PAIR.sub(r"\1", text)
