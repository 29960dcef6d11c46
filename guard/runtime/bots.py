"""The bots that one guard serves: the default one, and one for each profile."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from guard.core.errors import ExchangeError
from guard.core.settings import DEFAULT_PROFILE, Settings
from guard.pipeline.bot import Bot
from guard.pipeline.lanes import Lanes
from guard.pipeline.reading import Request, read_body
from guard.proxy.routes import canonical
from guard.runtime.scorers import scorers_for
from guard.telemetry.metrics import Metrics

_SEGMENT = re.compile(r"[^/]+")


def lanes_for(settings: Settings) -> Lanes:
    return Lanes(max((os.cpu_count() or 1) // settings.server.workers, 1), settings.limits.scoring_queue)


class Bots:
    def __init__(self, settings: Settings, lanes: Lanes, metrics: Metrics) -> None:
        bots = {
            name: Bot(name, own, scorers_for(own), lanes, metrics) for name, own in settings.bots().items()
        }
        for bot in bots.values():
            metrics.prime(bot.settings.mode, bot.name)
            metrics.policy(bot.name, bot.policy)
        self._all = list(bots.values())
        profiles = settings.profiles.items()
        self._default = bots[DEFAULT_PROFILE]
        self._by_prefix = {
            canonical(profile.prefix): bots[name] for name, profile in profiles if profile.prefix
        }
        self._depth = max((prefix.count("/") for prefix in self._by_prefix), default=0)
        self._by_model = [(pattern, bots[name]) for name, profile in profiles for pattern in profile.models]

    def mark(self, *, used: bool) -> None:
        for bot in self._all:
            bot.metrics.in_use(bot.name, bot.settings.mode, bot.policy, used)

    def at(self, path: str) -> tuple[Bot, str]:
        ends = [
            segment.end() for _, segment in zip(range(self._depth), _SEGMENT.finditer(path), strict=False)
        ]
        for end in reversed(ends):
            if bot := self._by_prefix.get(canonical(path[:end])):
                return bot, path[end:] or "/"
        return self._default, path

    async def for_body(self, bot: Bot, request: Request) -> Bot:
        # Before an app, the body is the end user's, and must not choose the policy.
        if not self._by_model or bot is not self._default or bot.settings.upstream.kind == "app":
            return bot
        with suppress(ExchangeError):
            body = await bot.lanes.read(request.size, partial(read_body, request, bot.settings))
            model = str(body.get("model"))[:200]
            return next((own for pattern, own in self._by_model if fnmatchcase(model, pattern)), bot)
        return bot
