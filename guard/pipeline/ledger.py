"""Counts each request once, finishes its checks after the reply has left, and logs it."""

import asyncio
import random
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from guard.checks.case import Case
from guard.core.decision import Decision, Outcome, Reason
from guard.core.errors import Overloaded
from guard.core.findings import Check
from guard.core.ports import Log
from guard.core.record import Record
from guard.pipeline.assess import Assessor, Depth, enter
from guard.pipeline.passing import hint_once
from guard.telemetry.metrics import Metrics
from guard.telemetry.tracing import trace_decision


def new_record(assessor: Assessor, dialect: str) -> Record:
    """The audit's draw is made before anything is known of the request."""
    settings = assessor.settings
    return Record(
        assessor.policy,
        settings.mode,
        dialect,
        profile=assessor.name,
        # Until something else is decided, the only way out is the caller's leaving.
        decision=Decision(Reason.CLIENT_LEFT),
        corpus_version=settings.corpus_version,
        audited=random.random() < settings.audit.rate,
        audit_chance=settings.audit.rate,
    )


class Ledger:
    def __init__(self, store: Log, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        """The requests whose reply has left, and whose checks have not ended."""
        return len(self._tasks)

    def later(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self, assessor: Assessor, record: Record, delivered: Sequence[Case] = ()) -> None:
        """`delivered` holds the drafts that reached the user."""
        spoke = record.decision.reason is Reason.SMALL_TALK or record.delivered is not None
        if record.decision.outcome not in (Outcome.ANSWER, Outcome.ABSTAIN) and not spoke:
            record.audited, record.audit_chance = False, 0
        if record.decision.reason is Reason.UNRECOGNISED:
            hint_once(assessor.name)
        relevance = record.findings.relevance
        unverified = delivered if assessor.policy.monitored else ()
        if unverified or (relevance and not relevance.exact):
            self.later(self._finish(assessor, record, unverified))
        else:
            self._write(record)

    async def drain(self, seconds: float) -> None:
        """Checks that cannot finish in time are given up, and their requests logged without them."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        while self._tasks:
            await asyncio.sleep(0)
            for task in self._tasks:
                task.cancel()

    async def _finish(self, assessor: Assessor, record: Record, unverified: Sequence[Case]) -> None:
        assert record.turn and record.terms
        try:
            with suppress(Overloaded):
                # Under load the rest are shed first, which leaves room for the audit's.
                if record.audited or not assessor.is_busy:
                    await self._verify(assessor, record, unverified)
                relevance = record.findings.relevance
                if (
                    relevance
                    and not relevance.exact
                    and (record.audited or not (assessor.lanes.background.load or assessor.is_busy))
                ):
                    again = Case(record.turn, record.terms, done=frozenset({"message"}))
                    exact = (await assessor.assess(again, Depth.MONITORED, live=False)).findings.relevance
                    record.findings = replace(record.findings, relevance=exact or relevance)
        finally:
            found = record.findings
            unchecked = not found.faithfulness and Check.FAITHFULNESS not in found.failed
            if unverified and unchecked and record.decision.outcome is Outcome.ANSWER:
                self._metrics.faithfulness("skipped", record.profile)
            self._write(record)

    @staticmethod
    async def _verify(assessor: Assessor, record: Record, unverified: Sequence[Case]) -> None:
        checked = [await assessor.assess(case, Depth.MONITORED, live=False) for case in unverified]
        if not checked:
            return
        worst = max(checked, key=lambda c: c.findings.faithfulness.risk if c.findings.faithfulness else 0)
        if record.delivered is None:
            enter(worst, record)
        else:
            # The rest of the findings tell why the whole was withheld.
            record.findings = replace(record.findings, faithfulness=worst.findings.faithfulness)

    def _write(self, record: Record) -> None:
        if result := record.findings.faithfulness:
            passed = result.risk <= record.policy.max_risk
            self._metrics.faithfulness("faithful" if passed else "unfaithful", record.profile)
        elif Check.FAITHFULNESS in record.findings.failed:
            self._metrics.faithfulness("error", record.profile)
        self._metrics.observe(record)
        self._store.add(record)
        trace_decision()
