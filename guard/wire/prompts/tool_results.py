"""Tells what a search returned, which must be relevant, from a record, which is simply a fact."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from guard.core.turn import Passage
from guard.text.sentences import well_formed
from guard.wire.prompts.layout import Layout
from guard.wire.prompts.passages import is_nothing, sourced, split_passages

_TEXT_KEYS = ("page_content", "pageContent", "content", "text", "chunk", "passage", "snippet", "excerpt")
_RESULT_KEYS = frozenset(
    {
        "documents",
        "docs",
        "results",
        "passages",
        "chunks",
        "hits",
        "matches",
        "sources",
        "context",
        "contexts",
    }
    | {"data", "result", "nodes", "search_results", "content"}
)
# An echo of the query is the user's own words.
_NOT_EVIDENCE = frozenset(
    {"query", "question", "embedding", "sparse_embedding", "score", "id", "type", "blob"}
)
_REPR = re.compile(r"""(?:page_content=|\bcontent[=:] ?)(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")""")
_ESCAPE = re.compile(r"\\([nt'\"\\])")
_FIELD = re.compile(r"(?!content|text|source)[\w -]{1,30}[:=] ?\S[^\n]{0,50}(?<!\.)", re.I)
_RECORD = re.compile(
    r"\b(?:order|ticket|booking|invoice|account|case|shipment|parcel|flight)"
    r"(?: (?:no\.?|number|id))?:? #?[A-Z-]{0,6}\d|\b(?:status|balance)(?::| is\b)|\d ?°"
    r"|\byour (?:order|ticket|booking|parcel)\b",
    re.I,
)
_STAMP = re.compile(r'"(\w{1,40})": ?"(\d{4}-\d\d-\d\dT[\d:.+Z-]{5,25})"')
_MOST_STAMPS = 10
_RECORD_CHARS = 300
_LITERAL_CHARS = 200_000
_DEPTH = 8


def read_tool_result(text: str) -> Layout:
    """Neither passages nor facts: the search found nothing."""
    text = text.strip()
    if is_nothing(text):
        return Layout()
    data = _parsed(text)
    if isinstance(data, str):
        text, data = well_formed(data), None
    if data is None:
        return _read_text(text)
    details: list[str] = []
    passages = tuple(_passages(data, details, listed=True, depth=0))
    if passages:
        return Layout(passages, facts=(well_formed("\n".join(details)),) if details else ())
    if _is_empty_search(data):
        return Layout()
    # An answer says "Zürich", not its escaped form.
    record = well_formed(json.dumps(data, ensure_ascii=False, default=str)) if "\\u" in text else text
    return Layout(facts=(record, *_moments(record)))


def _moments(record: str) -> Iterator[str]:
    """Its timestamps as an answer would say them."""
    for name, stamp in _STAMP.findall(record)[:_MOST_STAMPS]:
        with suppress(ValueError):
            at = datetime.fromisoformat(stamp)
            clock = f"{at:%H:%M} ({at.hour % 12 or 12}:{at:%M %p}) {at.tzname() or ''}".strip()
            said = f"date and time is {at:%A}, {at.day} {at:%B %Y}, {clock}."
            is_now = re.search("current|now|local", name, re.I)
            yield (
                f"Today, right now, the current {said}" if is_now else f"The {name.replace('_', ' ')} {said}"
            )


def _parsed(text: str) -> Any:
    if not text.startswith(("{", "[", '"')):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        # Python frameworks often send `str(result)`.
        value = ast.literal_eval(text) if len(text) <= _LITERAL_CHARS else None
        return json.loads(json.dumps(value))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _read_text(text: str) -> Layout:
    if "Document(" in text and (quoted := [found[1] or found[2] or "" for found in _REPR.finditer(text)]):
        texts = (
            _ESCAPE.sub(lambda sign: {"n": "\n", "t": "\t"}.get(sign[1], sign[1]), each) for each in quoted
        )
        return Layout(tuple(Passage(each) for each in texts if each.strip()))
    if is_nothing(text):
        return Layout()
    is_short = len(text) <= _RECORD_CHARS and (len(text) < 20 or _RECORD.search(text))
    if is_short or all(_FIELD.fullmatch(line.strip()) for line in text.splitlines()):
        return Layout(facts=(text,))
    return Layout(split_passages(text))


def _passages(data: Any, details: list[str], *, listed: bool, depth: int) -> Iterator[Passage]:
    """`listed`: a bare string here is a search result. The other fields' values go to `details`."""
    if isinstance(data, str) and listed and len(data) >= 20 and not is_nothing(data):
        yield Passage(well_formed(data.strip()))
    elif isinstance(data, list) and depth < _DEPTH:
        for item in data:
            yield from _passages(item, details, listed=listed, depth=depth + 1)
    elif isinstance(data, dict) and depth < _DEPTH:
        key = next((key for key in _TEXT_KEYS if isinstance(data.get(key), str)), None)
        # MCP and n8n put a result's JSON in a text block.
        inner = _parsed(data[key].strip()) if key and data.get("type") == "text" else None
        if isinstance(inner, list | dict) and (
            found := list(_passages(inner, details, listed=True, depth=depth + 1))
        ):
            yield from found
        elif key and not is_nothing(data[key]):
            id = data.get("id")
            yield sourced(data[key], None if id is None else str(id)[:200], data)
        for name, value in data.items():
            if name == key or name in _NOT_EVIDENCE or value is None:
                continue
            if isinstance(value, list | dict) or (name in ("context", "results") and isinstance(value, str)):
                yield from _passages(value, details, listed=name in _RESULT_KEYS, depth=depth + 1)
            else:
                details.append(f"{name}: {value}")


def _is_empty_search(data: Any, depth: int = 0) -> bool:
    if isinstance(data, str):
        return is_nothing(data)
    if isinstance(data, list) and depth < _DEPTH:
        return all(_is_empty_search(item, depth + 1) for item in data)
    if isinstance(data, dict) and data and depth < _DEPTH:
        found = [value for name, value in data.items() if name in _RESULT_KEYS or name in _TEXT_KEYS]
        return bool(found) and all(_is_empty_search(value, depth + 1) for value in found)
    return data is None or data == {}
