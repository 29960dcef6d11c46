"""An xlsx file's cells, as its reader sees them on the screen."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from openpyxl import load_workbook


def sheets(path: Path) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    # openpyxl warns of styles and drop-down lists that it would not save again.
    with warnings.catch_warnings(action="ignore"):
        values, formulas = load_workbook(path, data_only=True), load_workbook(path)
    for sheet in values.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(sheet, formulas[sheet.title])


def _rows(sheet: Any, formulas: Any) -> Iterator[Sequence[Any]]:
    filled: dict[int, dict[int, Any]] = defaultdict(dict)
    # Only the cells that the file holds. `iter_rows` makes every one up to the last that has a style.
    for (row, column), cell in sheet._cells.items():
        if (shown := _shown(cell, formulas)) is not None:
            filled[row][column] = shown
    # A cell merged downwards belongs to each of its rows.
    for merged in sheet.merged_cells.ranges:
        if (top := filled.get(merged.min_row, {}).get(merged.min_col)) is not None:
            for row in filter(filled.__contains__, range(merged.min_row, merged.max_row + 1)):
                filled[row][merged.min_col] = top
    # One width, so that a last column with no header is not taken for a stray cell.
    width = max(map(max, filled.values()), default=0)
    for row in range(1, max(filled, default=0) + 1):
        yield [filled[row].get(column) for column in range(1, width + 1)] if row in filled else ()


def _shown(cell: Any, formulas: Any) -> Any:
    if cell.data_type != "n":
        return cell.value
    if cell.value is None:
        # A script can write a formula, but only a spreadsheet program stores its result.
        return "#UNCALCULATED!" if formulas.cell(cell.row, cell.column).data_type == "f" else None
    # Typing 15% stores 0.15.
    return f"{cell.value * 100:.12g}%" if cell.number_format.endswith("%") else cell.value
