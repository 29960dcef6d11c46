"""`guard label`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from guard.cli.options import ConfigFile
from guard.core.errors import InputError


def label(
    file: Annotated[Path, Argument(help="CSV or xlsx, with id and answerable, in_documents or faithful.")],
    config: ConfigFile = None,
) -> None:
    """Import people's labels from a spreadsheet, such as a filled-in `guard export`."""
    from guard.files.labels import read_label_sheet
    from guard.files.settings import load_settings
    from guard.store.accesses import at_the_terminal
    from guard.store.database import opened
    from guard.store.labels import unknown_ids, write_labels
    from guard.store.masking import masked_note

    found, store = read_label_sheet(file), load_settings(config).store
    with opened(store.url) as engine:
        if unknown := unknown_ids(engine, [each.id for each in found.values()]):
            rows = ", ".join(str(number) for number, each in found.items() if each.id in unknown)
            raise InputError(f"{file}, row {rows}: no decision in the log has this id. Nothing was imported.")
        given = [replace(each, note=each.note and masked_note(each.note, store)) for each in found.values()]
        write_labels(engine, given, at_the_terminal())
    print(f"Imported the labels of {len(found)} decisions.")
