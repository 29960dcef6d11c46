"""The embedder and the checker that a set of settings gets. A guard that cannot fetch them does without."""

from contextlib import suppress
from functools import cache

import structlog

from guard.core.errors import ModelError
from guard.core.roles import Embedder
from guard.core.settings import DEFAULT_CHECKER, STOCK_NLI, Settings
from guard.scoring.hub import EMBEDDER, is_exported
from guard.scoring.models import load_embedder, prepared_name

log = structlog.get_logger()


def embedder_of(settings: Settings) -> Embedder | None:
    return load_embedder() if has_embedder(settings) else None


def has_embedder(settings: Settings) -> bool:
    """What it leaves in doubt goes to the checker, so it is of no use alone."""
    return (
        settings.has_local_models and _is_ready(EMBEDDER) and _is_ready(checker_model(settings, needed=False))
    )


def prepare_dispensable(settings: Settings) -> None:
    """Raises ModelError for a model that a serving guard would do without."""
    for bot in settings.bots().values():
        if bot.has_local_models:
            prepared_name(EMBEDDER)
            if bot.faithfulness.model == DEFAULT_CHECKER:
                prepared_name(DEFAULT_CHECKER)


def checker_model(settings: Settings, *, needed: bool = True) -> str:
    model = settings.faithfulness.model
    if model == DEFAULT_CHECKER and not _is_ready(model) and needed and _has_stock(settings.device):
        return STOCK_NLI
    return model


@cache
def _has_stock(device: str) -> bool:
    """A GPU reads the hub's own files, and has no export."""
    if device == "cpu":
        return is_exported(STOCK_NLI)
    with suppress(ModelError):
        prepared_name(STOCK_NLI, device)
        return True
    return False


@cache
def _is_ready(model: str) -> bool:
    if model not in (EMBEDDER, DEFAULT_CHECKER):
        return True
    try:
        prepared_name(model)
    except ModelError as error:
        log.warning(
            "a model is missing, so the gate is a hard one and every sentence is checked. "
            "Run `guard prepare` where there is a network",
            cause=str(error),
        )
        return False
    return True
