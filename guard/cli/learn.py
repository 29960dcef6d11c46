"""`guard learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from guard.cli.options import ConfigFile, chosen
from guard.core.errors import InputError
from guard.text.terminal import literal, shortened

if TYPE_CHECKING:
    from guard.wire.prompts.inference import Learnt

_SHOWN, _SHOWN_CHARS = 3, 90


def learn(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="One request's body on each line, in place of the log.")
    ] = None,
    write: Annotated[bool, Option("--write", help="Put the template in the settings file.")] = False,
    profile: Annotated[str, Option(help="The bot whose prompt it is.")] = "default",
    config: ConfigFile = None,
) -> None:
    """Find your prompt's template from a dozen requests, so that the guard can read them."""
    from ruamel.yaml.scalarstring import LiteralScalarString

    from guard.files.settings import DEFAULT_FILE, load_settings
    from guard.runtime.learning import RECENT_DAYS, file_samples, log_samples
    from guard.tuning.applying import write_settings
    from guard.wire.prompts.inference import infer

    target = config or DEFAULT_FILE
    bots = load_settings(None if write and not target.exists() else config).bots()
    settings = chosen(bots, profile)
    if not settings.sees_prompts:
        raise InputError("Before an app the guard sees no prompt. Set the paths under `app` instead.")
    samples = list(file_samples(file, settings)) if file else log_samples(settings, profile)
    try:
        learnt = infer(samples)
    except InputError as error:
        raise InputError(f"{file or f'Unrecognised in the last {RECENT_DAYS} days'}: {error}") from None
    echo("\n".join(_lines(learnt, len(samples))))
    if not write:
        return echo("If that is right, run this again with --write.", err=True)
    # A YAML block cannot hold control characters.
    as_block = learnt.template.replace("\n", "").isprintable() and "\n" in learnt.template
    markers = {name: None for name, value in settings.prompts if name.endswith(("_start", "_end")) and value}
    template = LiteralScalarString(learnt.template) if as_block else learnt.template
    write_settings(target, profile, {"prompts": {"template": template} | markers}, bots)
    return echo(f"Wrote {target}. A running guard takes the template by itself.", err=True)


def _lines(learnt: "Learnt", total: int) -> list[str]:
    place = "system" if learnt.in_system else "user"
    lines = [f"This template fits the {place} message of {len(learnt.readings)} of {total} requests:", ""]
    lines += [f"    {literal(line)}".rstrip() for line in learnt.template.split("\n")]
    for reading in learnt.readings[:_SHOWN]:
        lines += ["", f"Question: {_short(reading.question)}"]
        lines += [f"Passage:  {_short(passage.text)}" for passage in reading.passages[:_SHOWN]]
    return lines


def _short(text: str) -> str:
    return literal(shortened(text, _SHOWN_CHARS))
