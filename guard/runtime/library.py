"""`Guard`: the checks as a function call."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import structlog

from guard.checks.case import Case
from guard.core.decide import decide
from guard.core.errors import InputError, ModelError
from guard.core.findings import Check
from guard.core.record import Record
from guard.core.settings import Settings, merged
from guard.core.turn import Draft, Message, Passage, Terms, Turn
from guard.files.settings import load_settings
from guard.pipeline.assess import Assessor, Depth, enter
from guard.runtime.profiles import lanes_for
from guard.runtime.scorers import load_models, scorers_for, stand_in_note
from guard.telemetry.metrics import Metrics
from guard.text.language import phrase_for
from guard.text.sentences import well_formed

log = structlog.get_logger()

Config = Settings | Mapping[str, Any] | Path | str | None


def settings_from(config: Config, changes: Mapping[str, Any]) -> Settings:
    if isinstance(config, Settings):
        return config.changed(changes) if changes else config
    if isinstance(config, Mapping):
        return load_settings(None, merged(config, changes))
    return load_settings(config, changes)


class Guard:
    """Takes a settings file, or sections as keywords: `Guard(faithfulness={"mode": "enforce"})`."""

    def __init__(self, config: Config = None, **sections: Any) -> None:
        self.settings = settings_from(config, sections)
        self._lanes = lanes_for(self.settings)
        self._assessors: dict[tuple[Check | None, bool, bool], Assessor] = {}
        # A loop of its own lets `check` be called from anywhere, a running loop included.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="guard", daemon=True)
        self._thread.start()

    def check(
        self,
        question: str,
        contexts: Sequence[str],
        answer: str | None = None,
        quote: str | Sequence[str] | None = None,
        history: Sequence[Mapping[str, str]] = (),
        only: str | None = None,
        id: Any = None,
        facts: Sequence[str] = (),
    ) -> dict[str, Any]:
        """The decision, as `guard check` prints it. Without an answer, only the gate runs."""
        case = case_of(self.settings, question, contexts, answer, quote, history, facts)
        return _described(self.record(case, only).result(), id)

    async def acheck(
        self,
        question: str,
        contexts: Sequence[str],
        answer: str | None = None,
        quote: str | Sequence[str] | None = None,
        history: Sequence[Mapping[str, str]] = (),
        only: str | None = None,
        id: Any = None,
        facts: Sequence[str] = (),
    ) -> dict[str, Any]:
        """`check`, without blocking the caller's loop."""
        case = case_of(self.settings, question, contexts, answer, quote, history, facts)
        return _described(await asyncio.wrap_future(self.record(case, only)), id)

    def record(self, case: Case, only: str | None = None) -> Future[Record]:
        """The full findings, for this package's own commands."""
        if only is not None and only not in tuple(Check):
            raise InputError(f'only is "{only}". Use one of {", ".join(Check)}.')
        return asyncio.run_coroutine_threadsafe(self._record(case, Check(only) if only else None), self._loop)

    def assess(self, case: Case, only: Check | None = None, depth: Depth = Depth.MONITORED) -> Case:
        """For a command that cannot go on without the result, so a broken check raises ModelError."""
        case = asyncio.run_coroutine_threadsafe(self._assess(case, only, depth), self._loop).result()
        if failed := case.findings.failed:
            raise ModelError(f"The {failed[0]} check failed. See the log above.")
        return case

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._lanes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _record(self, case: Case, only: Check | None) -> Record:
        policy = replace(self.settings.policy, enforced=(only,)) if only else self.settings.policy
        record = Record(policy, self.settings.mode, "row")
        enter(await self._assess(case, only, Depth.MONITORED), record)
        record.decision = decide(record.findings, policy)
        return record

    async def _assess(self, case: Case, only: Check | None, depth: Depth) -> Case:
        if case.draft is None and only is Check.CITATION and case.quotes is not None:
            case = replace(case, draft=Draft("", case.quotes))
        scored = all(passage.score is not None for passage in case.turn.passages)
        key = (only, case.draft is not None, scored)
        if key not in self._assessors:
            settings = _narrowed(self.settings, *key)
            # Here, so that a first download does not count against a check's deadline.
            await asyncio.to_thread(load_models, settings)
            self._assessors[key] = Assessor(
                "default", settings, scorers_for(settings), self._lanes, Metrics()
            )
        return await self._assessors[key].assess(case, depth, only=only)


def case_of(
    settings: Settings,
    question: str,
    contexts: Sequence[str],
    answer: str | None = None,
    quote: str | Sequence[str] | None = None,
    history: Sequence[Mapping[str, str]] = (),
    facts: Sequence[str] = (),
) -> Case:
    if isinstance(contexts, str) or not all(isinstance(text, str) for text in (question, *contexts)):
        raise InputError("question should be a string, and contexts a list of strings.")
    said = tuple(Message(message["role"], well_formed(message["content"])) for message in history)
    passages = tuple(Passage(well_formed(text)) for text in contexts) if any(map(str.strip, contexts)) else ()
    turn = Turn(well_formed(question), passages, said, tuple(map(well_formed, facts)))
    quotes = None if quote is None else tuple(map(well_formed, [quote] if isinstance(quote, str) else quote))
    draft = None if answer is None else Draft(well_formed(answer), quotes)
    return Case(turn, Terms(phrase_for(turn, settings.abstain)), draft, quotes=quotes)


def _narrowed(settings: Settings, only: Check | None, answered: bool, scored: bool) -> Settings:
    """The settings with just the checks that will run, so that no other model is loaded."""
    changes: dict[str, Any] = {} if scored else {"app": {"scores": None}}
    if only:
        changes["gate"] = {"enabled": only is Check.GATE}
        changes["citation"] = {"enabled": True}
        changes["faithfulness"] = {"mode": "enforce" if only is Check.FAITHFULNESS else "off"}
    elif not answered:
        changes["faithfulness"] = {"mode": "off"}
    settings = settings.narrowed(changes)
    if settings.faithfulness.mode != "off" and settings.stand_in:
        log.warning(stand_in_note(settings, "on recorded rows"))
        return settings.narrowed({"faithfulness": {"checker": settings.stand_in}})
    return settings


def _described(record: Record, id: Any) -> dict[str, Any]:
    return record.describe() | ({} if id is None else {"id": id})
