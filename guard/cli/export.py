"""`guard export`."""

import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from guard.cli.options import ConfigFile
from guard.core.errors import InputError
from guard.files.access import accessing


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def export(
    format: Annotated[
        Format | None, Option(case_sensitive=False, show_default="jsonl, or by --output")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="In place of standard output.")] = None,
    days: Annotated[float | None, Option(min=0, help="Only the last so many days.")] = None,
    profile: Annotated[str | None, Option(help="Only this profile.")] = None,
    audited: Annotated[bool, Option("--audited", help="Only the random audit sample.")] = False,
    labelled: Annotated[bool, Option("--labelled", help="Only what a person has labelled.")] = False,
    golden: Annotated[
        bool, Option("--golden", help="Failures that a person has labelled, as new rows for a golden set.")
    ] = False,
    not_in: Annotated[
        Path | None, Option(metavar="FILE", help="With --golden, leave out the questions of this set.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Write the decision log as JSON Lines or CSV, oldest first."""
    from guard.files.export import exported, write_csv, write_jsonl
    from guard.files.golden import golden_rows, questions_in
    from guard.files.settings import load_settings
    from guard.store.accesses import Access, at_the_terminal, note_access
    from guard.store.database import opened
    from guard.store.selection import Selection, labelled_records

    if not_in and not golden:
        raise InputError("--not-in needs --golden.")
    if output and output.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"{output}: workbooks are not written. Name a .csv file, which Excel opens.")
    if golden and output and output.is_file():
        raise InputError(f"{output} exists, and may be your golden set. Name a new file.")
    known = questions_in(not_in) if not_in else set()
    since = None if days is None else time.time() - days * 86400
    which = Selection(since, None, profile, audited, labelled or golden)
    as_csv = format is Format.CSV if format else bool(output and output.suffix.lower() == ".csv")
    with ExitStack() as stack:
        engine = stack.enter_context(opened(load_settings(config).store.url))
        with accessing(output):
            # Excel reads a CSV file as UTF-8 only after a byte order mark.
            file = output and output.open("w", encoding="utf-8-sig" if as_csv else "utf-8", newline="")
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        note_access(engine, Access(at_the_terminal(), "export", profile or "all profiles"))
        records = labelled_records(engine, which)
        rows: Iterable[dict[str, Any]] = (exported(record, labels) for record, labels in records)
        if golden:
            rows = golden_rows(records, known)
            print(f"New golden rows: {len(rows)}. Fill in each empty reference.", file=sys.stderr)
        (write_csv if as_csv else write_jsonl)(rows, stack.enter_context(file) if file else sys.stdout)
