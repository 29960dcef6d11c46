"""`guard serve`."""

from typing import Annotated

from typer import Option

from guard.cli.options import ConfigFile
from guard.core.errors import InputError


def serve(
    config: ConfigFile = None,
    upstream: Annotated[str | None, Option(metavar="URL", help="The LLM API or app to guard.")] = None,
    host: Annotated[str | None, Option(help="Where to listen.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(help="The users' port.", show_default="8080")] = None,
    workers: Annotated[int | None, Option(help="Serving processes.", show_default="1")] = None,
) -> None:
    """Run the proxy."""
    from guard.runtime.reloading import Source

    given: dict[str, dict[str, object]] = {
        "upstream": {"url": upstream},
        "server": {"host": host, "port": port, "workers": workers},
    }
    overrides = {
        section: chosen
        for section, values in given.items()
        if (chosen := {key: value for key, value in values.items() if value is not None})
    }
    source = Source(config, overrides)
    settings = source.load()
    if not settings.has_upstream:
        raise InputError(
            "upstream.url is not set, so there is nothing to guard. Give your LLM's or app's address, "
            "as in: guard serve --upstream http://localhost:11434/v1"
        )

    from guard.server import supervisor

    supervisor.serve(settings, source)
