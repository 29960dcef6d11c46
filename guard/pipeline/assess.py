"""The one way through the checks. It measures; `core/decide.py` decides."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import TypeVar

import structlog

from guard.checks.case import Bench, Case, Scorers, Step, Work
from guard.checks.citation.quote_lines import SplitReply
from guard.checks.mending.check import with_mend
from guard.checks.order import CHECKS
from guard.checks.reading import read_draft, read_message
from guard.core.decide import decide, fault, remedy, required
from guard.core.decision import MENDS, Remedy
from guard.core.errors import Overloaded
from guard.core.findings import Check, Findings
from guard.core.record import Record
from guard.core.settings import Settings
from guard.judging.judges import Judges
from guard.pipeline.lanes import Lane, Lanes
from guard.pipeline.scale import GateWatch
from guard.telemetry.logs import plain_traceback
from guard.telemetry.metrics import Metrics
from guard.telemetry.tracing import trace_check
from guard.text.sentences import edited

log = structlog.get_logger()
T = TypeVar("T")

# A check that nobody waits for has this many times `limits.check_seconds`.
_BACKGROUND_DEADLINE = 10


class Depth(IntEnum):
    # Only what delivery waits for. The gate may stop at a score that is enough.
    REQUIRED = 0
    # The monitored checks too, and exact scores.
    MONITORED = 1
    # All of those even on a reply that is withheld, so that other thresholds can be replayed.
    EVERYTHING = 2


class Assessor:
    """One profile's settings, with the models and lanes to check by them."""

    def __init__(
        self, name: str, settings: Settings, scorers: Scorers, lanes: Lanes, metrics: Metrics
    ) -> None:
        self.name, self.settings, self.policy = name, settings, settings.policy
        self.lanes, self.metrics = lanes, metrics
        self.judges = Judges(settings, partial(metrics.judge_tokens, name))
        # Under load such a profile drops its models' checks, where another refuses requests.
        enforced = {
            Check.GATE: settings.gate.enabled,
            Check.FAITHFULNESS: settings.faithfulness.mode == "enforce",
        }
        costly = {check for check, on in enforced.items() if on}
        self.fails_open = bool(costly) and costly.issubset(self.policy.fail_open)
        self._has_models = settings.has_local_models
        self._scorers, self._watch = scorers, GateWatch(name, self.policy.min_score, metrics)

    async def assess(
        self, case: Case, depth: Depth = Depth.REQUIRED, *, live: bool = True, only: Check | None = None
    ) -> Case:
        """Does what is due and not yet done, so a case may come back with a draft, or to go deeper.

        `live`: somebody is waiting. `only`: that check alone, whatever the message and the draft say.
        """
        # The gate's second opinion goes by what the message is.
        if "message" not in case.done and only in (None, Check.GATE):
            case = await self._read("message", read_message, case, [Check.GATE], live)
            case = replace(case, turn=replace(case.turn, small_talk=False)) if only else case
        if "draft" not in case.done and case.draft:
            # Should the reading break, the draft is its own answer.
            case = replace(case, split=SplitReply((), (), case.draft.text))
            after = [step.check for step in CHECKS if step.needs_draft]
            case = await self._read("draft", read_draft, case, after, live)
        if only:
            case = replace(case, findings=Findings(failed=case.findings.failed))
        for step in CHECKS:
            if step.check not in case.done and (case.draft or not step.needs_draft):
                due = step.check is only if only else self._is_due(step, case, depth)
                case = await self._measure(step, case, depth, live) if due else case
        kind = None if only or "mend" in case.done else self._mending(case)
        return await self._mend(case, kind, live) if kind else case

    async def rehearse(self, case: Case) -> None:
        """Runs the local models on the start of a draft, for what they remember. Nothing is counted."""

        def work() -> None:
            read = read_draft(case, self.settings, self._scorers)
            if read.statements:
                self._scorers.faithfulness(read.answer, read.statements, read.turn)

        await self.lanes.ahead.run(work)

    @property
    def is_busy(self) -> bool:
        """Only the audit's requests are worth a check that nobody waits for."""
        lanes = self.lanes
        return lanes.background.is_crowded or lanes.wait() > self.settings.limits.wait_seconds / 2

    def delivers(self, case: Case) -> bool:
        return decide(case.findings, self.policy).delivers

    def _mending(self, case: Case) -> Remedy | None:
        kind = remedy(case.findings, self.policy)
        return kind if kind in MENDS and case.terms.may_mend else None

    def _is_due(self, step: Step, case: Case, depth: Depth) -> bool:
        monitored = self.policy.monitored if depth >= Depth.MONITORED else ()
        if step.check not in (*required(case.findings, self.policy), *monitored):
            return False
        # What is found of a draft cannot settle a check that comes before it.
        may_skip = step.costly and step.needs_draft and depth < Depth.EVERYTHING
        return not may_skip or self.delivers(case) or bool(self._mending(case))

    async def _read(
        self,
        name: str,
        reading: Callable[[Case, Settings, Scorers], Case],
        case: Case,
        checks: Sequence[Check],
        live: bool,
    ) -> Case:
        """If it breaks, so have the `checks` that build on it."""
        task, size = partial(reading, case, self.settings, self._scorers), case.size
        work = self.lanes.reader(size).run(task, size) if self._has_models else self.lanes.read(size, task)
        read = await self._guarded(checks[0], work, live) or self._failed(case, checks)
        return replace(read, done=read.done | {name})

    async def _mend(self, case: Case, kind: Remedy, live: bool) -> Case:
        """If it breaks, so has the check whose fault it was to mend."""
        reason = decide(case.findings, self.policy).reason
        check = next(each for each in Check if fault(each, case.findings, self.policy) is reason)
        bench = self._bench(Check.FAITHFULNESS, case, Depth.REQUIRED, live)
        work = with_mend(case, kind, bench, partial(self.assess, live=live))
        mended = await self._guarded(check, work, live) or self._failed(case, [check])
        return replace(mended, done=mended.done | {"mend"})

    def _bench(self, check: Check, case: Case, depth: Depth, live: bool) -> Bench:
        async def run(kind: Work, work: Callable[[], T]) -> T:
            if kind == "text":
                return await self.lanes.read(case.size, work)
            lane = self.lanes.remote if kind == "remote" else self.lanes.scorer(check, case.size, live)
            if live and self.fails_open and check in self.policy.fail_open:
                _refuse_if_late(lane, case.size, self.settings.limits.wait_seconds, "wait_seconds")
            elif not live:
                # It is better skipped now than given up as broken at its deadline.
                patience = self.settings.limits.check_seconds * _BACKGROUND_DEADLINE / 2
                _refuse_if_late(lane, case.size, patience, "check_seconds")
            return await lane.run(work, case.size)

        return Bench(
            self.settings,
            self._scorers,
            run,
            self.metrics.limit,
            exact=depth >= Depth.MONITORED,
            judge=lambda: self.judges.own,
            waiting=self.lanes.judging[live].waiting,
        )

    async def _measure(self, step: Step, case: Case, depth: Depth, live: bool) -> Case:
        started, bench = time.perf_counter(), self._bench(step.check, case, depth, live)
        found = await self._guarded(step.check, step.measure(case, bench), live)
        if found is not case.findings:
            trace_check(step.check, time.perf_counter() - started, found)
        if found is None:
            return self._failed(case, [step.check])
        if found is not case.findings:
            self.metrics.duration(step.check, time.perf_counter() - started)
        if found.relevance and found.relevance is not case.findings.relevance:
            self._watch.see(found.relevance)
        return replace(case, findings=found, done=case.done | {step.check})

    def _failed(self, case: Case, checks: Sequence[Check]) -> Case:
        found = replace(case.findings, failed=(*case.findings.failed, *checks))
        return replace(case, findings=found, done=case.done.union(checks))

    async def _guarded(self, check: Check, work: Awaitable[T], live: bool) -> T | None:
        """None if the check broke. Raises Overloaded, unless a live request may go on without the check."""
        try:
            # Nobody waits for a background check, so its time in the queue is no fault.
            async with asyncio.timeout(
                self.settings.limits.check_seconds * (1 if live else _BACKGROUND_DEADLINE)
            ):
                return await work
        except Overloaded as busy:
            if not (live and check in self.policy.fail_open):
                raise
            self.metrics.limit(busy.limit or "scoring_queue")
        except TimeoutError:
            self.metrics.limit("check_seconds")
            log.warning("a check passed its deadline", check=check.value, setting="limits.check_seconds")
        except Exception as error:  # Whatever broke it, the policy decides what a broken check means.
            log.error("a check failed", check=check.value, cause=str(error), **plain_traceback(error))
        self.metrics.fault(f"{check.value}_failed")
        return None


def _refuse_if_late(lane: Lane, size: int, seconds: float, limit: str) -> None:
    if lane.wait(size) > seconds:
        raise Overloaded("The check would wait too long.", limit=limit)


def enter(case: Case, record: Record) -> None:
    """Makes the record tell of this case, with all that a replay needs."""
    record.turn, record.terms, record.findings = case.turn, case.terms, case.findings
    if draft := case.draft:
        record.draft, record.answer, record.quotes = draft.text, case.answer, case.quotes
        record.refused = draft.refused
        record.mended_answer = edited(case.answer, case.mends) if case.mends else None
