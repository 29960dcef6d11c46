"""`guard report`."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from typer import Option

from guard.cli.options import ConfigFile
from guard.core.errors import InputError


class Mode(StrEnum):
    ENFORCE = "enforce"
    SHADOW = "shadow"


def report(
    days: Annotated[float | None, Option(help="The window.", show_default="audit.window_days")] = None,
    profile: Annotated[str | None, Option(help="Only this profile.")] = None,
    mode: Annotated[Mode | None, Option(help="Only this mode.")] = None,
    as_json: Annotated[bool, Option("--json", help="A list, with one item a profile and mode.")] = False,
    config: ConfigFile = None,
) -> None:
    """Show the hallucination and abstention rates, with their 95% intervals."""
    from guard.files.settings import load_settings
    from guard.rates.report import read_rates
    from guard.rates.wording import describe
    from guard.store.database import opened
    from guard.store.waiting import count_waiting

    settings = load_settings(config)
    days = settings.audit.window_days if days is None else days
    if not 0 < days <= 36500:
        raise InputError(f"--days is {days:g}. Use a number above 0 and up to 36500.")
    with opened(settings.store.url) as engine:
        found = read_rates(engine, days=days, profile=profile, mode=mode)
        waiting = count_waiting(engine)
    if as_json:
        print(json.dumps([asdict(rates) for rates in found], indent=2))
    elif found:
        print("\n\n".join(describe(rates) for rates in found))
    else:
        which = (f' for the profile "{profile}"' if profile else "") + (f" in {mode} mode" if mode else "")
        print(f"No requests{which} in the last {days:g} days, so the rates are unknown.")
    if waiting:
        print(
            f"\nNot counted yet, as their checks are still waiting: {waiting:,} "
            f"request{'s' * (waiting > 1)}, over all profiles. Run this again shortly.",
            file=sys.stderr if as_json else sys.stdout,
        )
