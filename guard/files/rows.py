"""Recorded rows, from JSON Lines."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FiniteFloat,
    StrictInt,
    ValidationError,
    WrapValidator,
)

from guard.core.errors import InputError

STDIN = "-"
# RAGAS's names.
ALIASES = {
    "question": "user_input",
    "contexts": "retrieved_contexts",
    "answer": "response",
    "reference": "ground_truth",
}
_EXPECTED = {
    "id": "text or a whole number",
    "contexts": 'a list of texts, such as ["First passage.", "Second passage."]',
    "history": 'a list such as [{"role": "user", "content": "Hello"}]',
    "answerable": "true or false",
    "faithful": "true or false",
    "gate_exact": "true or false",
}


def _text(value: object) -> object:
    """Takes a passage in the `guard` object's form too."""
    return value.get("text") if isinstance(value, dict) else value


def _or_ignored(value: object, validate: Callable[[object], object]) -> object:
    """A user's own column may have the same name, such as a `risk` of "high"."""
    try:
        return validate(value)
    except ValidationError:
        return None


class EarlierMessage(BaseModel):
    role: str
    content: str


class Row(BaseModel):
    """`quote` is None where nobody was asked for one, and "" where the model gave none."""

    model_config = ConfigDict(frozen=True)

    line: int
    id: str | StrictInt | None = None
    question: str
    contexts: tuple[Annotated[str, BeforeValidator(_text)], ...]
    facts: tuple[str, ...] = ()
    decision: str | None = None
    history: tuple[EarlierMessage, ...] = ()
    answer: str | None = None
    quote: str | tuple[str, ...] | None = None
    reference: str | None = None
    answerable: bool | None = None
    faithful: bool | None = None
    # What `guard export` adds, so that `guard tune` need not run a model again.
    gate_score: Annotated[FiniteFloat | None, WrapValidator(_or_ignored)] = None
    gate_exact: bool | None = None
    gate_scorer: str | None = None
    risk: Annotated[FiniteFloat | None, WrapValidator(_or_ignored)] = None
    checker: Annotated[str | None, WrapValidator(_or_ignored)] = None


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    message: str


def place(path: Path | str, line: int) -> str:
    return f"{'standard input' if str(path) == STDIN else path}, line {line}"


def read_rows(path: Path | str, needs_contexts: bool = True) -> Iterator[Row | BadRow]:
    """A bad row does not end the reading; a file that cannot be read raises InputError."""
    if str(path) == STDIN:
        yield from _rows(sys.stdin.buffer, path)
        return
    try:
        with open(path, "rb") as stream:
            yield from _rows(stream, path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _rows(lines: Iterable[bytes], path: Path | str) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        try:
            # Line by line, so that one bad byte costs one row, and joined files may each have a BOM.
            if text := line.decode("utf-8-sig").strip():
                yield _row(json.loads(text), number)
        except UnicodeDecodeError:
            problem = f"{place(path, number)}: not UTF-8. Save the file as UTF-8 JSON Lines."
            if number == 1 and b"\0" in line:  # UTF-16 or a workbook: no later line would fare better.
                raise InputError(problem) from None
            yield BadRow(number, problem)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg}: column {error.colno}). Write one whole object a line."
            yield BadRow(number, f"{place(path, number)}: {cause}")
        except (InputError, ValueError, RecursionError) as error:
            yield BadRow(number, f"{place(path, number)}: {error}")


def _row(written: Any, line: int) -> Row:
    if not isinstance(written, dict):
        raise InputError('expected an object with "question" and "contexts". Write one object a line.')
    # Data frames write null for a missing cell.
    given = {key: value for key, value in written.items() if value is not None}
    keys = {name: name if name in given else ALIASES.get(name, name) for name in Row.model_fields}
    try:
        return Row.model_validate(
            {name: given[key] for name, key in keys.items() if key in given} | {"line": line}
        )
    except ValidationError as error:
        names = dict.fromkeys(str(problem["loc"][0]) for problem in error.errors())
        problems = (
            f'"{keys[name]}" should be {_EXPECTED.get(name, "text")}.'
            if keys[name] in given
            else f'"{name}" (or "{keys[name]}") is missing.'
            for name in names
        )
        raise InputError(" ".join(problems)) from None
