"""Counts each request once, finishes its checks after the reply has left, and logs it."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from guard.core.decision import Outcome, Reason
from guard.core.errors import Overloaded
from guard.core.findings import Check
from guard.core.ports import Log
from guard.core.record import Record
from guard.pipeline.bot import Bot
from guard.pipeline.examine import Examined
from guard.pipeline.passing import hint_once
from guard.telemetry.metrics import Metrics


class Ledger:
    def __init__(self, store: Log, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._tasks: set[asyncio.Task[None]] = set()

    def later(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self, bot: Bot, record: Record, delivered: Sequence[Examined] = ()) -> None:
        """`delivered` holds the drafts that reached the user."""
        if record.decision.outcome not in (Outcome.ANSWER, Outcome.ABSTAIN):
            record.audited, record.audit_chance = False, 0
        if record.decision.reason is Reason.UNRECOGNISED:
            hint_once(bot.name)
        relevance = record.findings.relevance
        unverified = delivered if bot.settings.faithfulness.mode == "monitor" else ()
        if unverified or (relevance and not relevance.exact):
            self.later(self._finish(bot, record, unverified))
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

    async def _finish(self, bot: Bot, record: Record, unverified: Sequence[Examined]) -> None:
        assert record.turn
        try:
            with suppress(Overloaded):
                # Under load the rest are shed first, which leaves room for the audit's.
                if record.audited or not bot.lanes.background.is_crowded:
                    await self._verify(bot, record, unverified)
                relevance = record.findings.relevance
                if relevance and not relevance.exact and (record.audited or not bot.lanes.background.load):
                    exact = (await bot.gate(record.turn, exact=True, live=False)).relevance
                    record.findings = replace(record.findings, relevance=exact or relevance)
        finally:
            found = record.findings
            unchecked = not found.faithfulness and Check.FAITHFULNESS not in found.failed
            if unverified and unchecked and record.decision.outcome is Outcome.ANSWER:
                self._metrics.faithfulness("skipped", record.profile)
            self._write(record)

    @staticmethod
    async def _verify(bot: Bot, record: Record, unverified: Sequence[Examined]) -> None:
        assert record.turn
        checked = [await bot.verify(examined, record.turn, live=False) for examined in unverified]
        if checked:
            worst = max(checked, key=lambda e: e.findings.faithfulness.risk if e.findings.faithfulness else 0)
            record.draft, record.answer, record.findings = worst.draft, worst.answer, worst.findings

    def _write(self, record: Record) -> None:
        if result := record.findings.faithfulness:
            passed = result.risk <= record.policy.max_risk
            self._metrics.faithfulness("faithful" if passed else "unfaithful", record.profile)
        elif Check.FAITHFULNESS in record.findings.failed:
            self._metrics.faithfulness("error", record.profile)
        self._metrics.observe(record)
        self._store.add(record)
