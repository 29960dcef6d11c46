"""One guarded bot: its settings, and its checks on their lanes."""

import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import structlog

from guard.checks.conversation.claims import Statement
from guard.checks.gate.relevance import APP_SCORER, given_relevance, stated_facts
from guard.core.decide import decide
from guard.core.decision import Decision, Reason
from guard.core.errors import GuardError, Overloaded
from guard.core.findings import Check, Faithfulness, Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Draft, Turn
from guard.pipeline.examine import Examined, Terms, examine
from guard.pipeline.lanes import BULK_CHARS, Lane, Lanes
from guard.pipeline.scale import GateWatch
from guard.telemetry.metrics import Metrics

log = structlog.get_logger()
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Scorers:
    """The checks that need a model. They block."""

    # Given a score that is enough, it may stop at the first passage to reach it.
    relevance: Callable[[Turn, float | None], Relevance]
    faithfulness: Callable[[str, Sequence[Statement], Turn], Faithfulness]
    # Those that wait for another server, and use no CPU here.
    remote: frozenset[Check] = frozenset()


class Bot:
    def __init__(
        self, name: str, settings: Settings, scorers: Scorers, lanes: Lanes, metrics: Metrics
    ) -> None:
        self.name, self.settings, self.policy = name, settings, settings.policy
        self.lanes, self.metrics = lanes, metrics
        self._scorers = scorers
        self._watch = GateWatch(name, self.policy.min_score)

    def new_record(self, dialect: str) -> Record:
        """The audit's draw is made before anything is known of the request."""
        chance = self.settings.audit.rate
        return Record(
            self.policy,
            self.settings.mode,
            dialect,
            profile=self.name,
            # Until something else is decided, the only way out is the caller's leaving.
            decision=Decision(Reason.CLIENT_LEFT),
            corpus_version=self.settings.corpus_version,
            audited=random.random() < chance,
            audit_chance=chance,
        )

    async def gate(self, turn: Turn, *, exact: bool = False, live: bool = True) -> Findings:
        if not self.settings.gate.enabled or turn.small_talk or not turn.gated:
            return Findings()
        if not turn.passages and not await self.lanes.read(turn.size, partial(stated_facts, turn)):
            return Findings(no_context=True)
        # Without a threshold of the user's own, there is no telling what another scale's scores mean.
        gate = self.settings.gate
        trusted = self.settings.app.scores or (
            gate.min_score is not None and gate.scorer in (None, APP_SCORER)
        )
        if trusted and turn.passages and (given := given_relevance(turn)):
            self._watch.see(given)
            return Findings(relevance=given)
        work = partial(self._scorers.relevance, turn, None if exact else self.policy.min_score)
        relevance = await self._measure(Check.GATE, self.lanes.gate, turn.size, work, live)
        if relevance is None:
            return Findings(failed=(Check.GATE,))
        self._watch.see(relevance)
        if relevance.note:
            self.metrics.fault("gate_language")
        # Retrieval found nothing, and the system prompt's own facts are no help either.
        return Findings(not turn.passages and relevance.score < self.policy.min_score, relevance)

    async def examine(self, draft: Draft, turn: Turn, terms: Terms, found: Findings) -> Examined:
        work, size = partial(examine, draft, turn, terms, found), turn.size + 8 * len(draft.text)
        seconds = self.settings.limits.check_seconds
        examined = await self._guarded(Check.CITATION, self.lanes.read(size, work, seconds), live=True)
        if examined is None:
            # Its statements are unknown, so their faithfulness is too.
            failed = (*found.failed, Check.CITATION, Check.FAITHFULNESS)
            return Examined(draft.text, draft.text, (), (), replace(found, failed=failed))
        if examined.limit:
            self.metrics.limit(examined.limit)
        return examined

    async def enforce(self, draft: Draft, turn: Turn, terms: Terms, found: Findings) -> Examined:
        """Every check that must pass before the draft is delivered."""
        examined = await self.examine(draft, turn, terms, found)
        if Check.FAITHFULNESS in self.policy.enforced and self.would_deliver(examined.findings):
            return await self.verify(examined, turn)
        return examined

    async def verify(self, examined: Examined, turn: Turn, *, live: bool = True) -> Examined:
        """Adds faithfulness to the findings."""
        found = examined.findings
        if not examined.statements and (
            found.small_talk or found.calls_tool or Check.CITATION in found.failed
        ):
            return examined
        if found.citation and not found.citation.located:
            turn = replace(turn, cited=tuple(filter(None, found.citation.spans)))
        work = partial(self._scorers.faithfulness, examined.answer, examined.statements, turn)
        size = turn.size + 4 * len(examined.answer)
        result = await self._measure(Check.FAITHFULNESS, self.lanes.faithfulness, size, work, live)
        failed = found.failed if result else (*found.failed, Check.FAITHFULNESS)
        return replace(examined, findings=replace(found, faithfulness=result, failed=failed))

    def would_deliver(self, found: Findings) -> bool:
        return decide(found, self.policy).delivers

    async def _measure(
        self, check: Check, lane: Lane, size: int, work: Callable[[], T], live: bool
    ) -> T | None:
        if check in self._scorers.remote:
            lane = self.lanes.remote
        elif not live:
            lane = self.lanes.background
        elif size > BULK_CHARS:
            lane = self.lanes.bulk
        # Nobody waits for a background check, so its time in the queue is no fault.
        seconds = self.settings.limits.check_seconds * (1 if live else 10)
        return await self._guarded(check, lane.run(work, seconds), live)

    async def _guarded(self, check: Check, work: Awaitable[T], live: bool) -> T | None:
        """None if the check broke. Raises Overloaded, unless a live request may go on without the check."""
        started = time.perf_counter()
        try:
            result = await work
        except Overloaded:
            if not (live and check in self.policy.fail_open):
                raise
            self.metrics.limit("scoring_queue")
        except TimeoutError:
            self.metrics.limit("check_seconds")
            log.warning("a check passed its deadline", check=check.value, setting="limits.check_seconds")
        except Exception as error:  # Whatever broke it, the policy decides what a broken check means.
            known = isinstance(error, GuardError)
            log.error("a check failed", check=check.value, cause=str(error), exc_info=not known)
        else:
            self.metrics.duration(check, time.perf_counter() - started)
            return result
        self.metrics.fault(f"{check.value}_failed")
        return None
