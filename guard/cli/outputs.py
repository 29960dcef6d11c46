"""The files that a command writes beside what it prints."""

from pathlib import Path

from guard.core.errors import InputError
from guard.files.access import accessing


def check_outputs(given: str | None, *outputs: Path | None) -> None:
    """Call it before the work on the file that was `given`, which may take minutes and cost money."""
    taken = {Path(given).resolve()} if given else set()
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: it is the input or another output. Give it a name of its own.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written. Name a file in a folder that exists.")
        taken.add(path.resolve())


def write_output(path: Path, text: str) -> None:
    with accessing(path):
        path.write_text(text, encoding="utf-8", errors="replace", newline="")
