"""The options that several commands take."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

from guard.core.errors import InputError

T = TypeVar("T")

ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="The settings file.", show_default="./guard.yaml")
]


def chosen(bots: Mapping[str, T], profile: str) -> T:
    if profile not in bots:
        raise InputError(f'--profile: there is no "{profile}". Use one of {", ".join(bots)}.')
    return bots[profile]
