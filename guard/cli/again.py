"""The command that was run, for a report to name with a change."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from typer import Context


def again(context: Context, **changed: Any) -> str:
    """`changed` gives parameters new values, and None leaves one out."""
    return shlex.join(["guard", str(context.info_name), *_words(context, context.params | changed)])


def flags(context: Context, *names: str) -> Iterator[str]:
    """Some of its options, for another command that has them too."""
    return _words(context, {name: context.params[name] for name in names})


def _words(context: Context, values: dict[str, Any]) -> Iterator[str]:
    for parameter in context.command.params:
        given = values.get(str(parameter.name))
        if given is None or given == parameter.default:
            continue
        flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
        for value in given if isinstance(given, list | tuple) else [given]:
            text = value.isoformat() if isinstance(value, datetime) else str(value)
            yield from flag if value is True else [*flag, text]
