"""CSV and xlsx sheets as people save them, and CSV that is safe to open."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from guard.core.errors import InputError

# Says whether a row's names, made plain, are those of the header.
IsHeader = Callable[[Sequence[str]], bool]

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
    try:
        sheets = _workbook(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _separated(path)
        for rows in sheets:
            numbered = enumerate(rows, 1)
            for number, row in islice(numbered, _ROWS_ABOVE_HEADER):
                names = [plain_name(cell) for cell in row]
                if is_header(names):
                    yield from _cells(f"{path}, row", number, names, numbered)
                    return
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path}: not UTF-8. Save it as "CSV UTF-8", or as xlsx.') from None
    except (csv.Error, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read as a spreadsheet ({error}). Save it again.") from None
    raise InputError(f"{path}: no header row in its first {_ROWS_ABOVE_HEADER} rows. It needs {wanted}.")


def _cells(
    place: str, header: int, names: list[str], rows: Iterable[tuple[int, Sequence[Any]]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f'{place} {header}: two columns are named "{twice[0]}". Rename one.')
    for number, row in rows:
        if any(str(cell or "").strip() for cell in row[len(names) :]):
            raise InputError(
                f"{place} {number}: more cells than columns. Put text with a separator in quotes."
            )
        cells = {name: _value(cell) for name, cell in zip(names, row, strict=False) if name}
        filled = {name: value for name, value in cells.items() if value not in (None, "")}
        if filled and [plain_name(cell) for cell in row] != names:
            yield number, filled


def _value(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell).strip()


def _separated(path: Path) -> Iterator[Iterator[Sequence[Any]]]:
    """The file as read with each separator. The right one is the one that shows the header."""
    csv.field_size_limit(_LONGEST_CELL)
    for separator in _SEPARATORS:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield csv.reader(stream, delimiter=separator, skipinitialspace=True)


def _workbook(path: Path) -> Iterator[Iterator[Sequence[Any]]]:
    from openpyxl import load_workbook

    for sheet in load_workbook(path, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.iter_rows(values_only=True)
