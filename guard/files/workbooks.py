"""An xlsx file's cells, as its reader sees them on the screen."""

import warnings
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
    # A cell merged downwards belongs to each of its rows.
    tops = {
        (row, merged.min_col): sheet.cell(merged.min_row, merged.min_col)
        for merged in sheet.merged_cells.ranges
        for row in range(merged.min_row, merged.max_row + 1)
    }
    for row in sheet.iter_rows():
        yield [_shown(tops.get((cell.row, cell.column), cell), formulas) for cell in row]


def _shown(cell: Any, formulas: Any) -> Any:
    if cell.data_type != "n":
        return cell.value
    if cell.value is None:
        # A script can write a formula, but only a spreadsheet program stores its result.
        return "#UNCALCULATED!" if formulas.cell(cell.row, cell.column).data_type == "f" else None
    # Typing 15% stores 0.15.
    return f"{cell.value * 100:.12g}%" if cell.number_format.endswith("%") else cell.value
