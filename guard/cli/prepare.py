"""`guard prepare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def prepare(
    models: Annotated[list[str] | None, Argument(help="More models, by hub name or folder.")] = None,
    config: Annotated[Path | None, Option(help="The settings file.", show_default="./guard.yaml")] = None,
) -> None:
    """Download and export the models now, so that later starts need no network."""
    from guard.files.settings import load_settings
    from guard.runtime import scorers
    from guard.scoring.hub import cache_folder
    from guard.scoring.models import prepared_name

    settings = load_settings(config)
    scorers.prepare(settings)
    for model in models or ():
        prepared_name(model, settings.device)
    echo(f"The models are ready. Exports are kept in {cache_folder()}")
