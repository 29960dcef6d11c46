"""`guard prepare`."""

from typing import Annotated

from typer import Argument, echo

from guard.cli.options import ConfigFile


def prepare(
    models: Annotated[list[str] | None, Argument(help="More models, by hub name or folder.")] = None,
    config: ConfigFile = None,
) -> None:
    """Download and export the models now, so that later starts need no network."""
    from guard.core.settings import DEFAULT_CHECKER
    from guard.files.settings import load_settings
    from guard.runtime import scorers
    from guard.scoring.hub import EMBEDDER, cache_folder
    from guard.scoring.models import prepared_name

    settings = load_settings(config)
    scorers.prepare(settings)
    # `guard serve` does without these two if it cannot fetch them. Here that must not pass for success.
    for bot in settings.bots().values():
        if bot.has_local_models:
            prepared_name(EMBEDDER)
            if bot.faithfulness.model == DEFAULT_CHECKER:
                prepared_name(DEFAULT_CHECKER)
    for model in models or ():
        prepared_name(model, settings.device)
    echo(f"The models are ready. Exports are kept in {cache_folder()}")
