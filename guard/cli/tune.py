"""`guard tune`."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, echo

from guard.cli.again import again
from guard.cli.options import ConfigFile, chosen
from guard.cli.outputs import check_outputs, write_output
from guard.core.errors import InputError

if TYPE_CHECKING:
    from guard.store.selection import Selection
    from guard.tuning.measuring import Measurer
    from guard.tuning.sample import Sample
    from guard.tuning.search import Goal


def tune(
    context: Context,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="Labelled rows, in place of the log.")
    ] = None,
    max_false_abstention: Annotated[
        float | None, Option(help="The share of answerable questions to refuse at most.", show_default="0.05")
    ] = None,
    joint: Annotated[
        bool, Option("--joint", help="Tune faithfulness.max_risk too, and count every abstention.")
    ] = False,
    max_hallucination: Annotated[
        float | None, Option(help="Instead, bound the share of delivered answers that are unfaithful.")
    ] = None,
    confidence: Annotated[float, Option(help="How sure the bound is.")] = 0.95,
    days: Annotated[float | None, Option(min=0, help="Only the log's last so many days.")] = None,
    since: Annotated[datetime | None, Option(metavar="DATE", help="From this date or time, in UTC.")] = None,
    until: Annotated[datetime | None, Option(metavar="DATE", help="Before this one.")] = None,
    profile: Annotated[str, Option(help="The bot to tune.")] = "default",
    rescore: Annotated[bool, Option("--rescore", help="Score the rows again, with today's models.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML report.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    write: Annotated[bool, Option("--write", help="Put the thresholds in the settings file.")] = False,
    force: Annotated[bool, Option("--force", help="With --write: even if they are not certified.")] = False,
    config: ConfigFile = None,
) -> None:
    """Find the strictest thresholds that keep within a budget, from the log or from labelled rows."""
    from guard.files.settings import DEFAULT_FILE, load_settings
    from guard.store.selection import Selection
    from guard.tuning.applying import changes_for, write_settings
    from guard.tuning.measuring import Measurer
    from guard.tuning.proposal import propose
    from guard.tuning.wording import describe

    goal = _goal(max_false_abstention, max_hallucination, joint, confidence)
    if file and (days is not None or since or until):
        raise InputError("--days, --since and --until choose from the log. Leave them out with a file.")
    check_outputs(file, report)
    target = config or DEFAULT_FILE
    bots = load_settings(None if write and not target.exists() else config).bots()
    settings = chosen(bots, profile)
    start, end = (at.replace(tzinfo=UTC).timestamp() if at else None for at in (since, until))
    if days is not None:
        start = max(start or 0, time.time() - days * 86400)
    with Measurer(settings, rescore=rescore, risks=goal.kind != "gate") as measurer:
        sample = _sample(file, Selection(start, end, profile), measurer)
    if measurer.risks and sample.cases and not sample.checker:
        raise InputError(f"{sample.source}: no labelled row has an answer to check. Tune the gate alone.")

    proposal = propose(sample, goal, settings.policy)
    echo(json.dumps(proposal.as_json()) if as_json else describe(proposal))
    if report:
        from guard.tuning.page import render

        write_output(report, render(proposal, _next(context, certified=proposal.choice.certified)))
    if write:
        write_settings(target, profile, changes_for(proposal, settings, force=force), bots)
        echo(f"Wrote {target}. A running guard takes the thresholds by itself.", err=True)
        after = load_settings(target).bots()
        if others := [name for name in bots if name != profile and after[name].policy != bots[name].policy]:
            echo(f"These profiles inherit them, and were not tuned: {', '.join(others)}.", err=True)


def _next(context: Context, *, certified: bool) -> list[tuple[str, str]]:
    if not certified:
        where = "more rows in the file" if context.params["file"] else "the queue on the review page"
        return [(f"Label {where}, then tune again:", again(context, write=None, force=None))]
    why = "Read the questions that would flip. If you accept them, put the thresholds in the settings:"
    return [(why, again(context, write=True, report=None, as_json=None))]


def _goal(abstention: float | None, hallucination: float | None, joint: bool, confidence: float) -> "Goal":
    from guard.tuning.search import Goal

    rates = {"--max-false-abstention": abstention, "--max-hallucination": hallucination}
    for name, value in (rates | {"--confidence": confidence}).items():
        if value is not None and not 1e-5 <= value < 1:
            example = "0.95 for 95%" if name == "--confidence" else "0.05 for 5%"
            raise InputError(f"{name} is {value:g}. Give a share from 0.00001 to below 1, such as {example}.")
    if hallucination and abstention:
        raise InputError(f"Give one budget: {' or '.join(rates)}.")
    if hallucination:
        return Goal("hallucination", hallucination, confidence)
    return Goal("joint" if joint else "gate", abstention or 0.05, confidence)


def _sample(file: str | None, which: "Selection", measurer: "Measurer") -> "Sample":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

    from guard.files.rows import good_rows
    from guard.store.database import opened
    from guard.tuning.from_file import file_sample
    from guard.tuning.from_log import log_sample

    console = Console(stderr=True)
    columns = SpinnerColumn(), "Reading and scoring", MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        if file is None:
            with opened(measurer.settings.store.url) as engine:
                return log_sample(engine, which, measurer, progress.track)
        # A bad last row should not cost minutes of scoring. A pipe can be read only once.
        total = sum(1 for _ in good_rows(file)) if Path(file).is_file() else None
        return file_sample(file, progress.track(good_rows(file), total), measurer)
