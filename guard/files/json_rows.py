"""The rows of a YAML, JSON or JSON Lines file. The last two are saved under either name."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from guard.core.errors import InputError
from guard.files.columns import described, keys_for
from guard.files.other_tools import flat, without_envelope

# "line" or "row", its number, and the row or what is wrong with it.
Found = tuple[str, int, Any]

_SPACE = re.compile(r"\s*")
_NOT_UTF8 = "not UTF-8. Save the file as UTF-8."


def json_rows(stream: Iterable[bytes], name: str) -> Iterator[Found]:
    lines, head = iter(stream), []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first = head[-1] if head else b""
    if b"\0" in first:  # UTF-16 or a workbook: no later line would fare better.
        raise InputError(f"{name}: {_NOT_UTF8} A workbook's name must end in .xlsx.")
    if _is_row(_parsed(first)):
        yield from _lines(chain(head, lines))
        return
    head += lines
    try:
        documents = list(_documents(b"".join(head).decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        # JSON Lines whose first line is bad. In a broken list, only the last row stands alone.
        if not first.lstrip().startswith(b"[") and any(_is_row(_parsed(line)) for line in head):
            yield from _lines(head)
            return
        line_at = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{name}{line_at}: {_cause(error)} A sheet's name must end in .csv.") from None
    if len(documents) != 1:
        yield from (("line", number, row) for number, row in documents)
    else:
        yield from _numbered(documents[0][1], name)


def yaml_rows(stream: BinaryIO, name: str) -> Iterator[Found]:
    try:
        document = YAML(typ="safe", pure=True).load(stream)
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid YAML. {error}") from None
    return _numbered(document, name)


def _numbered(document: Any, name: str) -> Iterator[Found]:
    if (rows := _rows(without_envelope(document), name)) is None:
        raise InputError(
            f"{name}: no rows found. Write a list of objects, each with {described('question')}."
        )
    return (("row", number, row) for number, row in enumerate(rows, 1))


def _lines(lines: Iterable[bytes]) -> Iterator[Found]:
    return (("line", number, row) for number, line in enumerate(lines, 1) if (row := _parsed(line)) != ())


def _parsed(line: bytes) -> Any:
    try:
        # Line by line, so that one bad byte costs one row, and joined files may each have a BOM.
        text = line.decode("utf-8-sig").strip()
        return json.loads(text) if text else ()
    except (ValueError, RecursionError) as error:
        return InputError(f"{_cause(error)} Write one whole object a line.")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg}: column {error.colno})."
    return _NOT_UTF8 if isinstance(error, UnicodeDecodeError) else f"not valid JSON ({error})."


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each with its first line. There are several where jq has indented JSON Lines."""
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        document, end = decoder.raw_decode(text, start)
        yield line, document


def _question(value: Any) -> list[Any]:
    value = flat(value)
    found = [value[key] for key in keys_for("question", value)] if isinstance(value, dict) else []
    return [each for each in found if not _holds_rows(each)]


def _holds_rows(value: Any) -> bool:
    """A key named "questions" may hold a column of them, or the rows themselves."""
    cells = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(isinstance(cell, dict) and _is_row(cell) for cell in cells)


def _is_row(value: Any) -> bool:
    return any(not isinstance(question, list | dict) for question in _question(value))


def _rows(document: Any, name: str, wrapped: bool = False) -> list[Any] | None:
    if isinstance(document, list):
        return document if not wrapped or any(map(_question, document)) else None
    if not isinstance(document, dict):
        return None
    if _is_row(document):
        return None if wrapped else [document]
    if question := _question(document):
        return _from_columns(document, question[0], name)
    if document and all(map(_is_row, document.values())):
        return [row if keys_for("id", row) else row | {"id": id} for id, row in document.items()]
    if wrapped:
        return None
    inner = {key: rows for key, value in document.items() if (rows := _rows(value, name, wrapped=True))}
    if len(inner) > 1:
        raise InputError(f"{name}: {' and '.join(map(json.dumps, inner))} each hold rows. Keep one list.")
    return next(iter(inner.values()), None)


def _from_columns(document: dict[str, Any], questions: list[Any] | dict[str, Any], name: str) -> list[Any]:
    """Hugging Face writes each column as a list, and pandas as an object by row."""
    columns = {key: cells for key, cells in document.items() if isinstance(cells, type(questions))}
    if isinstance(questions, dict):
        return [{key: document[key].get(at) for key in columns} for at in questions]
    for key, cells in columns.items():
        if len(cells) != len(questions):
            raise InputError(
                f'{name}: "{key}" has {len(cells)} values for {len(questions)} questions. '
                "Give one for each, with null for a gap."
            )
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
