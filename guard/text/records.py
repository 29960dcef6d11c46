"""JSON, Python literals and Markdown tables, as facts that read like sentences."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from guard.text.sentences import sentences, well_formed

_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|_")
_HOURS = re.compile(r"(\d\d?):(\d\d?) ?- ?(\d\d?):(\d\d?)")
_RULE = re.compile(r"(?=.*\|)(?=.*--)[\s|:-]+")
_STATES = {"true": "yes", "yes": "yes", "free": "yes", "false": "no", "no": "no", "none": "no", "": "unknown"}
_NAMING_KEYS = ("name", "title", "id")
_LABEL_CHARS, _PROSE_WORDS, _LITERAL_CHARS = 80, 12, 100_000


class Fact(NamedTuple):
    text: str
    # Offsets into the passage; both 0 in a record, which is rewritten.
    start: int = 0
    end: int = 0
    # A record's field, and "yes", "no" or "unknown" if it is a flag.
    key: str = ""
    state: str = ""


def facts(passage: str) -> list[Fact]:
    try:
        record = _parsed(passage.strip())
        if isinstance(record, dict | list):
            return list(_fields(record, ()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass  # It only looked like a record.
    return list(prose(passage))


def prose(text: str) -> Iterator[Fact]:
    """Sentences, and each table row under its column names."""
    at = 0
    for start, end, row in table_rows(text):
        yield from _sentences(text, at, start)
        at = end
        if row:
            yield Fact(row, start, end)
    yield from _sentences(text, at, len(text))


def table_rows(text: str) -> Iterator[tuple[int, int, str]]:
    """Each line of a Markdown table, with what it states: nothing, for the header and its rule."""
    lines = list(re.finditer(r"[^\r\n]+", text))
    header: list[str] | None = None
    for index, line in enumerate(lines):
        if "|" not in line[0]:
            header = None
        elif _RULE.fullmatch(line[0]):
            yield *line.span(), ""
        elif index + 1 < len(lines) and _RULE.fullmatch(lines[index + 1][0]):
            header = [name[:_LABEL_CHARS] for name in _cells(line[0])]
            yield *line.span(), ""
        elif header is not None:
            names = iter(header)
            named = [(next(names, ""), cell) for cell in _cells(line[0])]
            yield *line.span(), ", ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)


def _cells(line: str) -> list[str]:
    return [cell.strip(" *`\t") for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def _sentences(text: str, first: int, last: int) -> Iterator[Fact]:
    for start, end in sentences(text[first:last]):
        yield Fact(text[first + start : first + end], first + start, first + end)


def _parsed(text: str) -> Any:
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text) if len(text) <= _LITERAL_CHARS else None


def _fields(value: Any, path: tuple[str, ...], owner: str = "") -> Iterator[Fact]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path[-1:], _CAMEL.sub(" ", str(key)[:_LABEL_CHARS]).lower()), owner)
    elif isinstance(value, list | tuple):
        for inner in value:
            # In a list of records, a price means nothing without its product.
            names = [inner[key] for key in _NAMING_KEYS if key in inner] if isinstance(inner, dict) else []
            yield from _fields(inner, path, str(names[0])[:_LABEL_CHARS] if names else owner)
    else:
        said = "" if value is None else well_formed(str(value))
        if len(said.split()) > _PROSE_WORDS:
            yield from (Fact(said[start:end]) for start, end in sentences(said))
            return
        state = _STATES.get(said.lower(), "")
        if value is None or isinstance(value, bool):
            said = state
        elif hours := _HOURS.fullmatch(said):
            said = f"{_clock(hours[1], hours[2])} to {_clock(hours[3], hours[4])}"
        label = well_formed(" ".join((owner, *path)).strip())
        yield Fact(f"{label}: {said}." if label else said, key=path[-1] if path else "", state=state)


def _clock(hour: str, minute: str) -> str:
    return f"{int(hour) % 12 or 12}:{int(minute):02} {'PM' if 12 <= int(hour) < 24 else 'AM'}"
