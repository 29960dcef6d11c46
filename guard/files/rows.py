"""Recorded rows and golden sets, from CSV, xlsx, JSON, JSON Lines or YAML."""

import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, StrictInt, ValidationError, WrapValidator

from guard.core.decision import Outcome
from guard.core.errors import InputError
from guard.files.access import accessing
from guard.files.cells import as_text, messages, texts, written_list
from guard.files.columns import described, folded, is_stand_in, keys_for
from guard.files.json_rows import Found, json_rows, yaml_rows
from guard.files.other_tools import deepeval_passages, flat
from guard.files.tables import EMPTY_TEXT, TABLES, plain_name, scan_table, yes_or_no

STDIN = "-"
UNANSWERABLE = "Not in the documents"

_YAML = (".yaml", ".yml")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")
_SHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR|UNCALCULATED)!)")
_EXPECTED = {
    "id": "text or a whole number",
    "terms": "as `guard export` wrote it, or empty",
    "contexts": 'a list of texts, such as ["First passage.", "Second passage."]',
    "history": 'a list such as [{"role": "user", "content": "Hello"}], or lines such as "User: Hello"',
}


def _or_ignored(value: object, validate: Callable[[object], object]) -> object:
    """A user's own column may have the same name, such as a `risk` of "high"."""
    try:
        return validate(value)
    except ValidationError:
        return None


class EarlierMessage(BaseModel):
    role: str
    content: str


class RowTerms(BaseModel):
    """What was in force for an exported request, and what its API said beside the text."""

    phrase: str
    trusts_history: bool
    gated: bool
    # The app's own, one for each passage.
    scores: tuple[float | None, ...]
    refused: bool
    calls_tool: bool
    # The links that the model was shown, and the passages' ids.
    links: tuple[str, ...] = ()
    may_mend: bool = True


class Row(BaseModel):
    """`quote` is None where nobody was asked for one, and "" where the model gave none."""

    model_config = ConfigDict(frozen=True)

    line: int
    id: str | StrictInt | None = None
    question: str
    contexts: tuple[str, ...] = ()
    history: tuple[EarlierMessage, ...] = ()
    answer: str | None = None
    quote: str | tuple[str, ...] | None = None
    # None for "Not in the documents", which sets `answerable` instead.
    reference: str | None = None
    answerable: bool | None = None
    faithful: bool | None = None
    # What `guard export` adds. The scores spare `guard tune` from running a model again.
    decision: str | None = None
    facts: tuple[str, ...] = ()
    terms: RowTerms | None = None
    delivered: str | None = None
    gate_score: Annotated[FiniteFloat | None, WrapValidator(_or_ignored)] = None
    gate_exact: bool | None = None
    gate_scorer: str | None = None
    risk: Annotated[FiniteFloat | None, WrapValidator(_or_ignored)] = None
    checker: Annotated[str | None, WrapValidator(_or_ignored)] = None

    @property
    def textless(self) -> bool:
        """An exported record whose text was deleted, or never kept. Its scores and labels remain."""
        return self.decision is not None and not self.question and not self.contexts


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    message: str


def place(path: Path | str, line: int) -> str:
    in_rows = Path(path).suffix.lower() in (*TABLES, *_YAML, ".json")
    return f"{_name(path)}, {'row' if in_rows else 'line'} {line}"


def read_rows(path: Path | str, needs_contexts: bool = True) -> Iterator[Row | BadRow]:
    """A bad row does not end the reading; a file that cannot be read raises InputError."""
    required = ("question", "contexts") if needs_contexts else ("question",)
    number = 0
    for unit, number, written in _found(path, required):
        try:
            if isinstance(written, InputError):
                raise written
            yield _row(flat(written), number, required)
        except InputError as error:
            yield BadRow(number, f"{_name(path)}, {unit} {number}: {error}")
    # A failed export leaves an empty file, which must not pass for a clean run.
    if not number:
        raise InputError(f"{_name(path)}: no rows. Give at least one question.")


def good_rows(path: Path | str, needs_contexts: bool = True) -> Iterator[Row]:
    """The first bad row raises InputError, since skipping it could leave out just the hard cases."""
    for row in read_rows(path, needs_contexts):
        if isinstance(row, BadRow):
            raise InputError(row.message)
        yield row


def _name(path: Path | str) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def _found(path: Path | str, required: Sequence[str]) -> Iterator[Found]:
    suffix = Path(path).suffix.lower()
    if str(path) == STDIN:
        yield from json_rows(sys.stdin.buffer, _name(path))
    elif suffix in _UNREAD:
        raise InputError(f"{path}: {suffix} files are not read. Save it as xlsx, CSV or JSON Lines.")
    elif suffix in TABLES:
        wanted = " and ".join(map(described, required))
        rows = scan_table(Path(path), lambda names: all(keys_for(name, names) for name in required), wanted)
        for number, cells in rows:
            yield "row", number, cells if isinstance(cells, InputError) else _from_sheet(cells)
    else:
        with accessing(path), open(path, "rb") as stream:
            yield from (yaml_rows if suffix in _YAML else json_rows)(stream, str(path))


def _from_sheet(cells: dict[str, Any]) -> dict[str, Any]:
    # Spaces around typed text are accidents. In an export they are the record.
    exported = cells.get("decision") in tuple(Outcome)
    row = {}
    for key, cell in cells.items():
        text = None if cell is None else str(as_text(cell))
        if text and not exported:
            text = text.strip()
        row[key] = "" if text == EMPTY_TEXT else text or None
    return row


def _row(written: Any, line: int, required: Sequence[str]) -> Row:
    if not isinstance(written, dict):
        raise InputError(f"expected an object with {' and '.join(map(described, required))}.")
    exported = written.get("decision") in tuple(Outcome)
    keys = {name: keys_for(name, written) for name in Row.model_fields if name != "line"}
    # A user's own "decision" is not the guard's, and their "facts" may be those that they expect.
    if not exported:
        del keys["decision"], keys["terms"], keys["delivered"]
        if not isinstance(written.get("facts"), list):
            del keys["facts"]
    given = {name: value for name, held in keys.items() if (value := _field(name, held, written)) is not None}
    if exported and keys["question"]:
        given.setdefault("question", "")
    if "question" not in given:
        raise InputError(f"{described('question')} is missing.")
    if "contexts" in required and not keys["contexts"]:
        raise InputError(f"{described('contexts')} is missing.")
    if plain_name(given.get("reference")) == plain_name(UNANSWERABLE):
        if given.get("answerable"):
            raise InputError(f'the reference is "{UNANSWERABLE}", but "answerable" is yes. Change one.')
        given |= {"reference": None, "answerable": False}
    try:
        return Row.model_validate(given | {"line": line})
    except ValidationError as error:
        names = dict.fromkeys(str(problem["loc"][0]) for problem in error.errors())
        problems = (f'"{keys[name][0]}" should be {_EXPECTED.get(name, "text")}.' for name in names)
        raise InputError(" ".join(problems)) from None


def _field(name: str, keys: list[str], written: dict[str, Any]) -> Any:
    values = {key: value for key in keys if (value := _value(name, key, written[key])) is not None}
    if name == "contexts":
        values = {key: deepeval_passages(value, written[key], written) for key, value in values.items()}
    first = next(iter(values.values()), None)
    if any(value != first for key, value in values.items() if not is_stand_in(name, key)):
        both = " and ".join(f'"{key}"' for key in values)
        raise InputError(f"{both} are names for one column, and they differ. Remove or rename one.")
    return first


def _value(name: str, key: str, value: Any) -> Any:
    # Data frames write null or NaN for an empty cell.
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    # SQuAD's `answers` are the right ones, not a bot's.
    if folded(key) == "answers" and isinstance(value, list | dict):
        return None
    if name == "contexts" and isinstance(value, str) and re.fullmatch(r"file://\S+", value):
        raise InputError(f'"{key}" names a file, which is not read. Put its text in the row.')
    if name in ("answerable", "faithful", "gate_exact"):
        return yes_or_no(value, key)
    if name in ("gate_score", "risk") or (name == "id" and isinstance(value, int)):
        return value
    if isinstance(value, str) and _SHEET_ERROR.fullmatch(value):
        raise InputError(f'"{key}" is the spreadsheet error {value}. Recalculate it, or type the text in.')
    try:
        return _READERS.get(name, as_text)(value)
    except InputError as error:
        raise InputError(f'"{key}" {error}') from None


def _one_or_more(value: Any) -> Any:
    found = written_list(value) if isinstance(value, str) else None
    value = as_text(value) if found is None else found
    if not isinstance(value, list):
        return value
    return texts(value) if len(value) > 1 else texts(value or [""])[0]


def _reference(value: Any) -> Any:
    """RAGAS's old `ground_truths` is a list, whose texts it reads as one."""
    value = _one_or_more(value)
    if isinstance(value, list) and all(isinstance(text, str) for text in value):
        value = "\n".join(value)
    return value.strip() or None if isinstance(value, str) else value


def _terms(value: Any) -> Any:
    with suppress(ValueError, TypeError):
        return RowTerms.model_validate_json(value)
    return value or None


_READERS: dict[str, Callable[[Any], Any]] = {
    "contexts": texts,
    "facts": texts,
    "history": messages,
    "quote": _one_or_more,
    "terms": _terms,
    "reference": _reference,
}
