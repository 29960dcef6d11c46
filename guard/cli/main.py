"""The `guard` command."""

import sys
from typing import Annotated

import typer

from guard.cli.check import check
from guard.cli.delete import delete
from guard.cli.demo import demo
from guard.cli.doctor import doctor
from guard.cli.eval import eval_set
from guard.cli.explain import explain
from guard.cli.export import export
from guard.cli.init import init
from guard.cli.label import label
from guard.cli.learn import learn
from guard.cli.prepare import prepare
from guard.cli.report import report
from guard.cli.serve import serve
from guard.cli.tune import tune
from guard.core.errors import GuardError
from guard.core.version import VERSION
from guard.telemetry.logs import configure_logging

app = typer.Typer(
    help='Makes a RAG chatbot answer from its documents or say "I don\'t know".',
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks print local variables, which may be keys.
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(init)
app.command()(doctor)
app.command()(serve)
app.command()(check)
app.command()(explain)
app.command()(learn)
app.command()(report)
app.command()(tune)
app.command("eval")(eval_set)
app.command()(export)
app.command()(label)
app.command()(delete)
app.command()(prepare)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"guard {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    configure_logging()
    try:
        app(prog_name="guard")
    except GuardError as error:
        typer.echo(error, err=True)
        sys.exit(2)
