"""`guard export`."""

import sys
import time
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from guard.core.errors import InputError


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
    config: Annotated[Path | None, Option(help="The settings file.", show_default="./guard.yaml")] = None,
) -> None:
    """Write the decision log as JSON Lines or CSV, oldest first."""
    from guard.files.export import exported, write_csv, write_jsonl
    from guard.files.settings import load_settings
    from guard.store.database import opened
    from guard.store.selection import Selection, labelled_records

    which = Selection(None if days is None else time.time() - days * 86400, None, profile, audited, labelled)
    as_csv = format is Format.CSV if format else bool(output and output.suffix.lower() == ".csv")
    with ExitStack() as stack:
        engine = stack.enter_context(opened(load_settings(config).store.url))
        try:
            # Excel reads a CSV file as UTF-8 only after a byte order mark.
            file = output and output.open("w", encoding="utf-8-sig" if as_csv else "utf-8", newline="")
        except OSError as error:
            raise InputError(f"{output}: {error.strerror}.") from None
        rows = (exported(record, labels) for record, labels in labelled_records(engine, which))
        (write_csv if as_csv else write_jsonl)(rows, stack.enter_context(file) if file else sys.stdout)
