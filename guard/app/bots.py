"""The bots that one guard serves."""

import os

from guard.app.scorers import scorers_for
from guard.core.settings import Settings
from guard.pipeline.bot import Bot
from guard.pipeline.lanes import Lanes
from guard.pipeline.reading import Request
from guard.telemetry.metrics import Metrics


def lanes_for(settings: Settings) -> Lanes:
    return Lanes(max((os.cpu_count() or 1) // settings.server.workers, 1), settings.limits.scoring_queue)


class Bots:
    def __init__(self, settings: Settings, lanes: Lanes, metrics: Metrics) -> None:
        self._default = Bot("default", settings, scorers_for(settings), lanes, metrics)
        metrics.prime(settings.mode, "default")

    def at(self, path: str) -> tuple[Bot, str]:
        return self._default, path

    async def for_body(self, bot: Bot, request: Request) -> Bot:
        return bot
