"""Says so, once, when the gate's scores show that it cannot do its job."""

import structlog

from guard.core.findings import Relevance
from guard.telemetry.metrics import Metrics

log = structlog.get_logger()

# A logit falls between 0 and 1 about one time in twenty, so this many in a row are no accident.
_CONVINCING = 5


class GateWatch:
    def __init__(self, profile: str, min_score: float, metrics: Metrics) -> None:
        self._profile, self._min_score, self._metrics = profile, min_score, metrics
        self._watching = not 0 < min_score <= 1
        self._seen: set[float] = set()
        self._noted = False

    def see(self, relevance: Relevance) -> None:
        if relevance.note:
            self._metrics.fault("gate_language")
        if relevance.note and not self._noted:
            self._noted = True
            log.warning(relevance.note, profile=self._profile)
        if not self._watching:
            return
        self._seen.update(score for score in (relevance.score, *relevance.scores) if score is not None)
        if not all(0 <= score <= 1 for score in self._seen):
            self._watching = False
        elif len(self._seen) >= _CONVINCING:
            self._watching = False
            effect = "close" if self._min_score <= 0 else "open"
            log.warning(
                f"The gate cannot {effect}: its scores lie between 0 and 1, and gate.min_score is "
                f"{self._min_score:g}. Set one in that scale; `guard tune` finds it.",
                profile=self._profile,
                scorer=relevance.scorer,
            )
