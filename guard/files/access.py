"""A file that cannot be read or written, as an error for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guard.core.errors import InputError


@contextmanager
def accessing(path: Path | str | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
