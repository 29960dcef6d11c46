"""`Guard`: the checks as a function call."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from guard.core.errors import InputError
from guard.core.findings import Check
from guard.core.record import Record
from guard.core.settings import Settings, merged
from guard.core.turn import Draft, Message, Passage, Turn
from guard.files.settings import load_settings
from guard.pipeline.bot import Bot
from guard.pipeline.rows import check_only, check_row
from guard.runtime.bots import lanes_for
from guard.runtime.scorers import load_models, scorers_for
from guard.telemetry.metrics import Metrics
from guard.text.sentences import well_formed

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
        self._bots: dict[tuple[Check | None, bool], Bot] = {}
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
        return _described(self.record(question, contexts, answer, quote, history, only, facts).result(), id)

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
        pending = self.record(question, contexts, answer, quote, history, only, facts)
        return _described(await asyncio.wrap_future(pending), id)

    def record(
        self,
        question: str,
        contexts: Sequence[str],
        answer: str | None = None,
        quote: str | Sequence[str] | None = None,
        history: Sequence[Mapping[str, str]] = (),
        only: str | None = None,
        facts: Sequence[str] = (),
    ) -> Future[Record]:
        """The full findings, for this package's own commands."""
        if isinstance(contexts, str) or not all(isinstance(text, str) for text in (question, *contexts)):
            raise InputError("question should be a string, and contexts a list of strings.")
        if only is not None and only not in tuple(Check):
            raise InputError(f'only is "{only}". Use one of {", ".join(Check)}.')
        said = tuple(Message(message["role"], well_formed(message["content"])) for message in history)
        passages = (
            tuple(Passage(well_formed(text)) for text in contexts) if any(map(str.strip, contexts)) else ()
        )
        turn = Turn(well_formed(question), passages, said, tuple(map(well_formed, facts)))
        quotes = (
            None if quote is None else tuple(map(well_formed, [quote] if isinstance(quote, str) else quote))
        )
        has_draft = answer is not None or (only == Check.CITATION and quotes is not None)
        draft = Draft(well_formed(answer or ""), quotes) if has_draft else None
        return asyncio.run_coroutine_threadsafe(
            self._check(turn, draft, Check(only) if only else None), self._loop
        )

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

    async def _check(self, turn: Turn, draft: Draft | None, only: Check | None) -> Record:
        key = (only, draft is not None)
        if key not in self._bots:
            settings = _narrowed(self.settings, *key)
            # Here, so that a first download does not count against a check's deadline.
            await asyncio.to_thread(load_models, settings)
            self._bots[key] = Bot("default", settings, scorers_for(settings), self._lanes, Metrics())
        bot = self._bots[key]
        return await (check_only(bot, turn, draft, only) if only else check_row(bot, turn, draft))


def _narrowed(settings: Settings, only: Check | None, answered: bool) -> Settings:
    """The settings with just the checks that will run, so that no other model is loaded."""
    changes: dict[str, Any] = {"app": {"scores": None}}
    if only:
        changes["gate"] = {"enabled": only is Check.GATE}
        changes["faithfulness"] = {"mode": "enforce" if only is Check.FAITHFULNESS else "off"}
    elif not answered:
        changes["faithfulness"] = {"mode": "off"}
    return settings.changed(changes)


def _described(record: Record, id: Any) -> dict[str, Any]:
    return record.describe() | ({} if id is None else {"id": id})
