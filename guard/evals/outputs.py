"""A report for the terminal, a spreadsheet or a browser."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from guard.evals import tables
from guard.evals.diagnosis import diagnose_row
from guard.evals.report import Report
from guard.evals.run import TARGETS
from guard.files.tables import safe_cell
from guard.review import rendering
from guard.text.terminal import one_line, shortened

_ROWS_SHOWN, _CELL_CHARS, _PIPE_COLUMNS = 50, 100, 150


def show(report: Report) -> None:
    """The verdict comes last, where a terminal and a CI log leave the reader."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_COLUMNS
    for table in (_questions(report), *tables.summaries(report)):
        columns = (
            Column(name, justify="right" if at in table.figures else "left", overflow="fold")
            for at, name in enumerate(table.head)
        )
        drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in table.rows:
            drawn.add_row(*(Text(one_line(shortened(cell, _CELL_CHARS))) for cell in row))
        console.print(Text(table.title, "bold"), drawn, "")
    lines = [
        tables.origin(report),
        *(f"{name}: {method}" for name, method in report.run.methods.items()),
        "",
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Diagnosis: {line}" for line in tables.findings(report)),
        *(f"{'Passed' if gate.passed else 'FAILED'}: {gate.message}" for gate in report.gates),
    ]
    for line in lines:
        console.print(Text(one_line(line)), soft_wrap=True)


def as_csv(report: Report) -> str:
    # The mark tells Excel that this is UTF-8.
    sheet = StringIO()
    sheet.write("\ufeff")
    writer, names = csv.writer(sheet), list(report.run.methods)
    texts = ["id", "question", "answer", "reference", "answerable", "outcome", "reason"]
    writer.writerow([*texts, *names, "diagnosis", "unsupported", "not_retrieved", "unscored"])
    for row in report.worst_first:
        said = ["" if (value := getattr(row, name)) is None else str(value) for name in texts]
        scores = [round(row.scores[name], 4) if name in row.scores else "" for name in names]
        unscored = [f"{name}: {cause}" for name, cause in row.unscored.items()]
        notes = [
            ", ".join(diagnose_row(row)),
            *map("\n".join, (row.unsupported, row.not_retrieved, unscored)),
        ]
        writer.writerow([*map(safe_cell, said), *scores, *map(safe_cell, notes)])
    return sheet.getvalue()


def as_html(report: Report, next: Sequence[tuple[str, str]]) -> str:
    """`next` holds the commands to run, each after its reason."""
    shown = {"tables": tables, "diagnose": diagnose_row, "targets": TARGETS}
    return rendering.report(Path(__file__).with_name("report.html"), report=report, next=next, **shown)


def _questions(report: Report) -> tables.Table:
    names, total = list(report.run.methods), len(report.run.rows)
    rows = [
        [row.id, row.question, *(tables.cell(row, name) for name in names), ", ".join(diagnose_row(row))]
        for row in report.worst_first[:_ROWS_SHOWN]
    ]
    rest = f" ({_ROWS_SHOWN} of {total}; --csv has all)" if total > _ROWS_SHOWN else ""
    head = ["id", "question", *(tables.short(name).removesuffix("fulness") for name in names), "diagnosis"]
    return tables.Table(f"Questions, worst first{rest}", head, rows, range(2, 2 + len(names)))
