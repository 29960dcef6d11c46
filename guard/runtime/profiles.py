"""The assessors of one guard: the default one, and one for each profile."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from guard.core.errors import ExchangeError
from guard.core.settings import DEFAULT_PROFILE, Settings
from guard.pipeline.assess import Assessor
from guard.pipeline.lanes import Lanes
from guard.pipeline.reading import Request, read_body
from guard.proxy.routes import canonical
from guard.runtime.scorers import scorers_for
from guard.telemetry.metrics import Metrics

_SEGMENT = re.compile(r"[^/]+")


def lanes_for(settings: Settings) -> Lanes:
    return Lanes(max((os.cpu_count() or 1) // settings.server.workers, 1), settings.limits.scoring_queue)


class Profiles:
    def __init__(self, settings: Settings, lanes: Lanes, metrics: Metrics) -> None:
        assessors = {
            name: Assessor(name, own, scorers_for(own), lanes, metrics)
            for name, own in settings.bots().items()
        }
        for assessor in assessors.values():
            metrics.prime(assessor.settings.mode, assessor.name)
            metrics.policy(assessor.name, assessor.policy)
        self._all = list(assessors.values())
        profiles = settings.profiles.items()
        self._default = assessors[DEFAULT_PROFILE]
        self._by_prefix = {
            canonical(profile.prefix): assessors[name] for name, profile in profiles if profile.prefix
        }
        self._depth = max((prefix.count("/") for prefix in self._by_prefix), default=0)
        self._by_model = [
            (pattern, assessors[name]) for name, profile in profiles for pattern in profile.models
        ]

    def mark(self, *, used: bool) -> None:
        for assessor in self._all:
            assessor.metrics.in_use(assessor.name, assessor.settings.mode, assessor.policy, used)

    def at(self, path: str) -> tuple[Assessor, str]:
        ends = [
            segment.end() for _, segment in zip(range(self._depth), _SEGMENT.finditer(path), strict=False)
        ]
        for end in reversed(ends):
            if assessor := self._by_prefix.get(canonical(path[:end])):
                return assessor, path[end:] or "/"
        return self._default, path

    def surely_enforces(self, assessor: Assessor) -> bool:
        others = [own for _, own in self._by_model] if self._body_chooses(assessor) else []
        return all(each.settings.mode == "enforce" for each in (assessor, *others))

    def _body_chooses(self, assessor: Assessor) -> bool:
        # Before an app, the body is the end user's, and must not choose the policy.
        return bool(self._by_model) and assessor is self._default and assessor.settings.sees_prompts

    async def for_body(self, assessor: Assessor, request: Request) -> Assessor:
        if not self._body_chooses(assessor):
            return assessor
        with suppress(ExchangeError):
            body = await assessor.lanes.read(request.size, partial(read_body, request, assessor.settings))
            model = str(body.get("model"))[:200]
            return next((own for pattern, own in self._by_model if fnmatchcase(model, pattern)), assessor)
        return assessor
