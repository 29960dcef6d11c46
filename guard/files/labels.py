"""People's labels, from a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from guard.core.errors import InputError
from guard.core.labels import VERDICTS, Label, Source
from guard.files.tables import read_table, yes_or_no

_WANTED = f'"id" and at least one of {", ".join(VERDICTS)}'


def read_label_sheet(path: Path) -> dict[int, Label]:
    """By row. One bad row refuses the file, and the error names each."""
    found: dict[int, Label] = {}
    first: dict[str, int] = {}
    problems = []
    for number, cells in read_table(path, _is_header, _WANTED):
        try:
            said: dict[str, Any] = {name: yes_or_no(cells.get(name), name) for name in VERDICTS}
            said["note"] = str(cells["note"]) if "note" in cells else None
            if all(value is None for value in said.values()):
                continue
            if "id" not in cells:
                raise InputError('"id" is empty.')
            id = str(cells["id"]).lower()
            label = Label(id, Source.PERSON, **said)
            earlier = found.get(first.setdefault(id, number), label)
            if any(getattr(earlier, name) != value for name, value in said.items()):
                raise InputError(f"row {first[id]} labels the same id differently. Keep one.")
            found[first[id]] = label
        except InputError as error:
            problems.append(f"{path}, row {number}: {error}")
    if problems:
        raise InputError("\n".join([*problems, "Nothing was imported."]))
    return found


def _is_header(names: Sequence[str]) -> bool:
    return "id" in names and any(name in names for name in VERDICTS)
