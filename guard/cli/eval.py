"""`guard eval`."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, echo

from guard.cli.again import again, flags
from guard.cli.options import ConfigFile, chosen
from guard.cli.outputs import check_outputs, write_output
from guard.core.errors import InputError, ModelError

if TYPE_CHECKING:
    from guard.evals.report import Report


def eval_set(
    context: Context,
    file: Annotated[
        str, Argument(metavar="FILE", help="A golden set (CSV, xlsx, JSON, JSONL), or a saved run.")
    ],
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Gate on this metric. Repeat it, each with a --min-score."),
    ] = None,
    min_score: Annotated[list[float] | None, Option(metavar="X", help="The least mean that passes.")] = None,
    baseline: Annotated[Path | None, Option(metavar="RUN", help="Compare with this saved run.")] = None,
    margin: Annotated[
        float | None, Option(help="Fail if a score falls this far below the baseline's.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Score only this metric, and any that is gated.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="URL", help="Ask this live bot: an app, or an OpenAI-compatible server.")
    ] = None,
    model: Annotated[str | None, Option(help="The bot's model.")] = None,
    max_tokens: Annotated[int | None, Option(min=1, help="The longest reply to ask that model for.")] = None,
    header: Annotated[list[str] | None, Option(help='Sent to the bot: "Authorization: Bearer KEY".')] = None,
    concurrency: Annotated[int, Option(min=1, max=256, help="Rows in progress at once.")] = 4,
    cache: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keeps the judge's verdicts.", show_default="~/.cache/guard"),
    ] = None,
    save: Annotated[Path | None, Option(metavar="RUN", help="Save the run, as JSON.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write each question's scores.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML report.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    profile: Annotated[str, Option(help="The bot whose settings apply.")] = "default",
    config: ConfigFile = None,
) -> None:
    """Score a bot on a golden set, say which part to fix, and gate a release."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

    from guard.evals.evaluate import evaluate
    from guard.evals.gates import check_limits
    from guard.evals.outputs import as_csv, as_html, show
    from guard.evals.report import report_on
    from guard.evals.run import METRICS, is_run, load_run
    from guard.evals.targets import Target
    from guard.files.settings import load_settings

    metric, min_score, only = metric or [], min_score or [], only or []
    if len(metric) != len(min_score):
        raise InputError("Give each --metric its own --min-score: --metric faithfulness --min-score 0.9.")
    minimums = list(zip(metric, min_score, strict=True))
    check_limits([*minimums, *((name, 0) for name in only)], margin, baseline is not None)
    check_outputs(file, save, csv, report)
    earlier = load_run(baseline) if baseline else None
    settings = chosen(load_settings(config).bots(), profile)

    if is_run(Path(file)):
        if target:
            raise InputError(f"{file} is a saved run. With --target, give the golden set.")
        run = load_run(Path(file))
    else:
        bot = Target(target, settings, model, max_tokens, header or ()) if target else None
        console, columns = Console(stderr=True), (SpinnerColumn(), "Scoring", MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=None)
            run = evaluate(
                file,
                settings,
                metrics=[*only, *metric] if only else METRICS,
                target=bot,
                model=model,
                cache=cache,
                concurrency=concurrency,
                progress=lambda done, total: bar.update(task, completed=done, total=total),
            )

    found = report_on(run, minimums, earlier, margin)
    document = json.dumps(found.as_json())
    if as_json:
        echo(document)
        for line in (*found.warnings, *(gate.message for gate in found.gates if not gate.passed)):
            echo(line, err=True)
    else:
        show(found)
    if save and baseline and not found.passed and save.resolve() == baseline.resolve():
        echo(f"{save} stays as it was: a run that failed does not replace its baseline.", err=True)
    elif save:
        write_output(save, document + "\n")
    if csv:
        write_output(csv, as_csv(found))
    if report:
        write_output(report, as_html(found, list(_next(context, found))))
    if not found.passed:
        raise Exit(1)
    if all(row.outcome == "error" for row in run.rows):
        raise ModelError(f"No question got a reply. {run.rows[0].reason}")
    if not any(row.scores for row in run.rows):
        raise InputError(f"{file}: no row could be scored. The warnings say why.")


def _next(context: Context, found: "Report") -> Iterator[tuple[str, str]]:
    given, run = context.params, found.run
    # The run's own target has no password in it, and a header may hold a key.
    same = {"file": run.set, "target": run.target, "model": run.model, "header": None}
    if {"false abstention", "missed abstention"} & set(found.diagnosis):
        words = ["guard", "tune", *flags(context, "profile", "config")]
        yield "Find the threshold that the labels on your traffic support:", shlex.join(words)
    if earlier := given["baseline"] or given["save"] or (given["file"] != run.set and given["file"]):
        when = (
            "After a change, see whether it helped"
            if found.diagnosis
            else "Gate each release on the saved run"
        )
    else:
        earlier, when = "baseline.json", "After a change, compare with it"
        yield "Keep a run to compare with:", again(context, **same, save=earlier)
    margin = 0.05 if given["margin"] is None else given["margin"]
    yield f"{when}:", again(context, **same, save=None, baseline=earlier, margin=margin)
