"""JSON and Python literals, as facts that read like sentences."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from guard.text.markdown import Form, Piece, pieces
from guard.text.sentences import sentences, well_formed

_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|_")
_NAMING_KEYS = ("name", "title", "id")
_LABEL_CHARS, _LITERAL_CHARS = 80, 100_000


def facts(passage: str) -> list[Piece]:
    """A record is rewritten, so its pieces have no offsets."""
    try:
        record = _parsed(passage.strip())
        if isinstance(record, dict | list):
            return list(_fields(record, ()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass  # It only looked like a record.
    return list(pieces(passage))


def _parsed(text: str) -> Any:
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text) if len(text) <= _LITERAL_CHARS else None


def _fields(value: Any, path: tuple[str, ...], owner: str = "") -> Iterator[Piece]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path[-1:], _CAMEL.sub(" ", str(key)[:_LABEL_CHARS]).lower()), owner)
    elif isinstance(value, list | tuple):
        for inner in value:
            # In a list of records, a price means nothing without its product.
            names = [inner[key] for key in _NAMING_KEYS if key in inner] if isinstance(inner, dict) else []
            yield from _fields(inner, path, str(names[0])[:_LABEL_CHARS] if names else owner)
    else:
        said = (
            {None: "unknown", True: "yes", False: "no"}[value]
            if isinstance(value, bool | None)
            else str(value)
        )
        label = " ".join((owner, *path)).strip()
        text = well_formed(f"{label}: {said}" if label else said)
        yield from (Piece(text[start:end], 0, 0, Form.ROW) for start, end in sentences(text))
