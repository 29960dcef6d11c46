"""CSV and xlsx sheets as people save them, and CSV that is safe to open."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from guard.core.errors import InputError

# Says whether a row's names, made plain, are those of the header.
IsHeader = Callable[[Sequence[str]], bool]
Scanned = tuple[int, dict[str, Any] | InputError]
_Row = Sequence[Any] | InputError

_WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv", *_WORKBOOKS)
# A cell's way to say "empty text", since an empty cell says "not given".
EMPTY_TEXT = '""'

_ONE = "Join the sheets, or hide one."
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_LONGEST_CELL = 32 * 2**20
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_YES = ("true", "yes", "y", "t", "1", "1.0")
_NO = ("false", "no", "n", "f", "0", "0.0")


def plain_name(name: object) -> str:
    return re.sub(r"[\W_]+", "_", str(name or "").casefold()).strip("_")


def safe_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula. `read_table` removes the mark again."""
    return f"'{text}" if _FORMULA.match(text) else text


def yes_or_no(value: object, name: str) -> bool | None:
    said = "" if value is None else str(value).strip().casefold()
    if said and said not in (*_YES, *_NO):
        raise InputError(f'"{name}" is "{str(value)[:40]}". Use yes or no.')
    return said in _YES if said else None


def read_table(path: Path, is_header: IsHeader, wanted: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number, and its filled cells by plain column name. `wanted` describes the header."""
    for number, cells in scan_table(path, is_header, wanted):
        if isinstance(cells, InputError):
            raise InputError(f"{path}, row {number}: {cells}")
        trimmed = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in cells.items()}
        yield number, {name: cell for name, cell in trimmed.items() if cell not in (None, "")}


def scan_table(path: Path, is_header: IsHeader, wanted: str) -> Iterator[Scanned]:
    """As `read_table`, but with every cell untrimmed, and a bad row's fault in place of its cells."""
    is_workbook, read = path.suffix.lower() in _WORKBOOKS, False
    try:
        for title, rows in _workbook(path) if is_workbook else _separated(path):
            numbered = enumerate(rows, 1)
            top = list(islice(numbered, _ROWS_ABOVE_HEADER))
            if not (header := _header(top, is_header)):
                continue
            number, names = header
            if read:
                yield number, InputError(f'the sheet "{title}" has rows too, which were not read. {_ONE}')
                continue
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InputError(f'{path}, row {number}: two columns are named "{twice[0]}". Rename one.')
            yield from _cells(names, chain(top[number:], numbered))
            if not is_workbook:
                return
            read = True
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path}: not UTF-8. Save it as "CSV UTF-8", or as xlsx.') from None
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a spreadsheet ({error}). Save it again.") from None
    if not read:
        raise InputError(f"{path}: no header row in its first {_ROWS_ABOVE_HEADER} rows. It needs {wanted}.")


def _header(rows: Iterable[tuple[int, _Row]], is_header: IsHeader) -> tuple[int, list[str]] | None:
    named = ((number, list(map(plain_name, row))) for number, row in rows if not isinstance(row, InputError))
    found = [(number, names) for number, names in named if is_header(names)]
    # A lone "Questions" above a wider header is a title.
    return min(found, key=lambda header: sum(map(bool, header[1])) == 1, default=None)


def _cells(names: list[str], rows: Iterable[tuple[int, _Row]]) -> Iterator[Scanned]:
    for number, row in rows:
        if isinstance(row, InputError):
            yield number, row
        elif any(map(_filled, row[len(names) :])):
            yield number, InputError("more cells than columns. Put text with a separator in quotes.")
        elif row and [plain_name(cell) for cell in row] != names:
            cells = {name: _unmarked(cell) for name, cell in zip_longest(names, row) if name}
            if any(map(_filled, cells.values())):
                yield number, cells


def _filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _unmarked(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def _separated(path: Path) -> Iterator[tuple[str, Iterator[_Row]]]:
    """The file as read with each separator. The right one is the one that shows the header."""
    csv.field_size_limit(_LONGEST_CELL)
    for separator in "\t" * (path.suffix.lower() == ".tsv") + _SEPARATORS:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            # Unless strict, an unclosed quote swallows the rows below it in silence.
            yield "", _each(csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True))


def _each(reader: Iterator[list[str]]) -> Iterator[_Row]:
    while True:
        try:
            yield from reader
            return
        except csv.Error as error:
            yield InputError(f'not valid CSV ({error}). Close each quote, and write one inside a cell as "".')


def _workbook(path: Path) -> Iterator[tuple[str, Iterator[_Row]]]:
    from guard.files.workbooks import sheets

    return sheets(path)
