"""`guard prepare`."""

from typing import Annotated

from typer import Argument, echo

from guard.cli.options import ConfigFile


def prepare(
    models: Annotated[list[str] | None, Argument(help="More models, by hub name or folder.")] = None,
    config: ConfigFile = None,
) -> None:
    """Download and export the models now, so that later starts need no network."""
    from guard.files.settings import load_settings
    from guard.runtime import scorers
    from guard.runtime.local_models import prepare_dispensable
    from guard.scoring.hub import cache_folder
    from guard.scoring.models import prepared_name

    settings = load_settings(config)
    scorers.prepare(settings)
    prepare_dispensable(settings)
    for model in models or ():
        prepared_name(model, settings.device)
    echo(f"The models are ready. Exports are kept in {cache_folder()}")
