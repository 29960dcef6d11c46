"""`guard delete`."""

from typing import Annotated

from typer import Option

from guard.cli.options import ConfigFile
from guard.core.errors import InputError


def delete(
    id: Annotated[str | None, Option(help="One decision, by its x-guard-id.")] = None,
    user: Annotated[str | None, Option(help="Every decision of this end user.")] = None,
    config: ConfigFile = None,
) -> None:
    """Delete decisions from the log, with their text and labels."""
    from guard.files.settings import load_settings
    from guard.store.accesses import Access, at_the_terminal, note_access
    from guard.store.database import opened
    from guard.store.erasure import delete_record, delete_user
    from guard.store.users import digest

    if bool(id) == bool(user):
        raise InputError("Give either --id or --user.")
    with opened(load_settings(config).store.url) as engine:
        what = ("delete", id) if id else ("delete user", digest(user or ""))
        note_access(engine, Access(at_the_terminal(), *what))
        count = delete_record(engine, id) if id else delete_user(engine, user or "")
    print(f"Deleted {count} decisions.")
