"""Checks a held stream's sentences while it arrives, so that little is left to do after its last token.

The verdicts are thrown away. The local checker remembers what it has encoded, and a claim's verdict never
depends on later ones, so the real check of the whole answer finds most of its work done.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from guard.checks.case import Case
from guard.core.decide import required
from guard.core.findings import Check
from guard.core.turn import Draft
from guard.pipeline.assess import Assessor
from guard.pipeline.lanes import BULK_CHARS
from guard.pipeline.release import LONGEST_END, SENTENCE_END
from guard.text.sentences import well_formed
from guard.wire.reply import Reply

# Each look reads all the text so far. Waiting for it to grow by this share keeps the total linear.
_GROWTH = 0.04


class Warming:
    def __init__(self, assessor: Assessor, case: Case) -> None:
        self._assessor, self._case = assessor, case
        self._scanned = self._end = self._tried = 0
        self.task: asyncio.Task[None] | None = None

    async def advance(self, reply: Reply) -> bytes:
        """Nothing may leave, and the stream never waits."""
        if set(reply.choices) != {0} or reply.choices[0].stopped or reply.choices[0].length > BULK_CHARS:
            return b""
        text = reply.choices[0].text
        for found in SENTENCE_END.finditer(text, self._scanned):
            self._end = found.end()
        self._scanned = max(self._end, len(text) - LONGEST_END)
        if self._end - self._tried > self._end * _GROWTH and (not self.task or self.task.done()):
            self._tried = self._end
            self.task = asyncio.create_task(self._warm(well_formed(text[: self._end])))
        return b""

    async def _warm(self, text: str) -> None:
        # With requests queueing, there is no idle time to use. Whatever breaks, the real check will tell.
        with suppress(Exception):
            if not self._assessor.lanes.wait():
                await self._assessor.rehearse(replace(self._case, draft=Draft(text)))


@contextmanager
def warming(assessor: Assessor, case: Case) -> Iterator[Warming | None]:
    """None where the reply will not wait for the local checker, or enough streams are being warmed."""
    waits = Check.FAITHFULNESS in required(case.findings, assessor.policy)
    places = assessor.lanes.warming
    if not (waits and assessor.settings.checker in ("local", "cascade") and places.acquire(blocking=False)):
        yield None
        return
    own = Warming(assessor, case)
    try:
        yield own
    finally:
        places.release()
        if own.task:
            own.task.cancel()
