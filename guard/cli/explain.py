"""`guard explain`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from guard.cli.options import ConfigFile
from guard.core.errors import ExchangeError, InputError
from guard.text.terminal import literal


def explain(
    file: Annotated[Path, typer.Argument(metavar="REQUEST.json", help="One request's body.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    config: ConfigFile = None,
) -> None:
    """Show what the guard reads in one request, and what it would do. No upstream is called."""
    from guard.files.access import accessing
    from guard.files.settings import load_settings
    from guard.runtime.explanation import explanation

    settings = load_settings(config)
    with accessing(file):
        body = file.read_bytes()
    try:
        found = explanation(body, settings)
    except ExchangeError as error:
        raise InputError(f"{file}: {error}") from None
    print(json.dumps(found) if as_json else "\n".join(_lines(found)))


def _lines(found: dict[str, Any]) -> list[str]:
    lines = [f"Dialect:    {found['dialect']}", f"Recognised: {'yes' if found['recognised'] else 'no'}"]
    if found["question"]:
        lines.append(f"Question:   {literal(found['question'])}")
    if found["passages"]:
        lines.append(f"Passages:   {len(found['passages'])}; the best must score {found['min_score']:g}")
    for text, score in zip(found["passages"], found["scores"], strict=True):
        lines.append(f"{'-' if score is None else f'{score:.2f}':>10}  {literal(text)}")
    lines += [f"Other fact: {literal(text)}" for text in found["facts"]]
    return [*lines, f"Would:      {literal(found['would'])}"]
