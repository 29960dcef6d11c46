"""`guard check`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from guard.cli.options import ConfigFile
from guard.core.decision import Outcome
from guard.core.errors import GuardError, ModelError
from guard.core.findings import Check


def check(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help='CSV, xlsx, JSON or JSON Lines; "-" is standard input.')
    ],
    only: Annotated[
        Check | None, typer.Option(help="Run this check alone, whatever the others would say.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Run the checks on recorded rows, and print one JSON decision a line."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from guard import Guard
    from guard.files.rows import BadRow, place, read_rows
    from guard.files.settings import load_settings
    from guard.runtime.replay import case_of_row

    settings = load_settings(config)
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        redirect_stdout=False,
        # On a terminal the decisions show the progress themselves, and a bar would garble them.
        disable=sys.stdout.isatty(),
    )
    # A pipe can be read only once, so it has no total.
    total = sum(1 for _ in read_rows(file)) if file != "-" and Path(file).is_file() else None
    faults = textless = 0
    with Guard(settings) as guard, progress:
        for row in progress.track(read_rows(file), total, description="Checking"):
            if isinstance(row, BadRow):
                faults += 1
                console.print(row.message)
                continue
            if row.textless:
                textless += 1
                continue
            try:
                decision = guard.record(case_of_row(row, settings), only).result().describe()
            except ModelError:
                raise  # No fault of this row, and every other row would meet it too.
            except GuardError as error:
                faults += 1
                console.print(f"{place(file, row.line)}: {error}")
            else:
                print(json.dumps(decision | {"id": str(row.line) if row.id is None else row.id}), flush=True)
                if decision["decision"] == Outcome.ERROR:
                    faults += 1
                    console.print(
                        f"{place(file, row.line)}: not checked ({decision['reason']}). See the log above."
                    )
    if textless:
        console.print(f"Rows skipped because the log holds no text for them: {textless}.")
    if faults:
        raise typer.Exit(2)
