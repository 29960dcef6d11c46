"""Decides whether a request would wait too long. It has no clock and no I/O of its own."""

import math

from guard.pipeline.lanes import Mean

# A burst may wait this many times `limits.wait_seconds`, and may last as long.
BURST = 4


class Shedding:
    """As in CoDel, a burst is let in, and a queue that stands is held to the target.

    A request's costliest check comes after the upstream has replied, when it is too late to refuse those
    behind it. So the work that has been let in counts as a queue from the start.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._cost = Mean()
        # When the work that has been let in would be done, were all of it ready to run.
        self._clear_at = 0.0
        self._queued_since: float | None = None
        self._refused_at = -math.inf

    def is_late(self, now: float, waiting: float, target: float) -> bool:
        """`waiting` is how long the real queues are, in seconds."""
        wait, burst = max(waiting, self._clear_at - now), BURST * target
        # Refusals empty the queue too. Taken for calm, that would let in one burst after another.
        if wait < target / 2 and now - self._refused_at > burst:
            self._queued_since = None
        elif wait > target and self._queued_since is None:
            self._queued_since = now
        stands = self._queued_since is not None and now - self._queued_since > burst
        if late := wait > (target if stands else burst):
            self._refused_at = now
        return late

    def admitted(self, now: float, under_way: int) -> None:
        """`under_way` counts this request too. No more can be owed than those can cost."""
        each = self._cost.value / self._cores
        self._clear_at = min(max(self._clear_at, now) + each, now + under_way * each)

    def finished(self, core_seconds: float) -> None:
        self._cost.add(core_seconds)
