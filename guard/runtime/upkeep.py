"""The log's chores: migration, retention, the judge's labels, and the count of waiting requests."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import structlog
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from guard.core.errors import DatabaseDown, InputError
from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.core.settings import Settings
from guard.judging.judge import LlmJudge
from guard.judging.judges import Judges
from guard.store.audit import claim_for_judge
from guard.store.database import cause, connect, migrate
from guard.store.erasure import expire
from guard.store.labels import write_labels
from guard.store.records import read_record
from guard.store.waiting import NOTE_SECONDS, WaitingNote

log = structlog.get_logger()

_MIGRATION_SECONDS = 2
_AUDIT_SECONDS = 3
_RETENTION_SECONDS = 3600
_AFTER_FAULT_SECONDS = 120
_ENOUGH = (
    "You are given a question, the conversation before it, and passages. Decide whether the passages hold "
    "enough to answer the question. Being on its topic is not enough, and what you know yourself does not "
    'count. Reply in JSON: {"enough": <true or false>}.'
)


class Sufficiency(BaseModel):
    model_config = ConfigDict(strict=True, json_schema_extra={"additionalProperties": False})
    enough: bool


def migrate_when_up(url: str) -> None:
    """A guard starts without its database, and the log keeps the decisions until the tables are there."""

    def keep_trying(told: str) -> None:
        while True:
            time.sleep(_MIGRATION_SECONDS)
            try:
                return migrate(url)
            except InputError as error:
                if str(error) != told:
                    log.error("the database cannot be used yet", cause=(told := str(error)))

    try:
        migrate(url)
    except DatabaseDown as error:
        log.warning("starting without the database; will retry", cause=str(error))
        threading.Thread(target=keep_trying, args=(str(error),), name="guard-migration", daemon=True).start()


@contextmanager
def upkeep(settings: Settings) -> Iterator[None]:
    """Safe to run in every replica."""
    engine, stop = connect(settings.store.url), threading.Event()
    days = settings.store.text_days, settings.store.labelled_text_days
    chores: list[tuple[str, Callable[[], object], float]] = [
        ("retention", lambda: expire(engine, *days, time.time()), _RETENTION_SECONDS)
    ]
    if settings.judge.model and settings.audit.judge_per_day:
        audit = partial(label_sample, engine, Judges(settings).own, settings.audit.judge_per_day, stop)
        chores.append(("audit", audit, _AUDIT_SECONDS))
    for chore in chores:
        threading.Thread(target=_repeat, args=(*chore, stop), name=f"guard-{chore[0]}", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        engine.dispose()


@contextmanager
def noting_waits(settings: Settings, waiting: Callable[[], int]) -> Iterator[None]:
    """Runs in every worker."""
    engine, stop = connect(settings.store.url), threading.Event()
    note = WaitingNote(engine)

    def run() -> None:
        stopped = False
        while not stopped:
            stopped = stop.wait(NOTE_SECONDS)
            # The log's own writer reports a database that is away.
            with suppress(DBAPIError, sqlite3.Error):
                note.write(0 if stopped else waiting())
        engine.dispose()

    thread = threading.Thread(target=run, name="guard-waiting", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(NOTE_SECONDS)


def label_sample(engine: Engine, judge: LlmJudge, per_day: int, stop: threading.Event) -> None:
    while not stop.is_set() and (id := claim_for_judge(engine, per_day, time.time())):
        if (record := read_record(engine, id)) and record.turn:
            write_labels(engine, [asyncio.run(_judged(record, judge))])


async def _judged(record: Record, judge: LlmJudge) -> Label:
    """Two calls, so that a fluent answer cannot sway the verdict on the passages."""
    turn = record.turn
    assert turn
    material = {"earlier": turn.earlier_questions[-3:], "question": turn.question, "passages": turn.evidence}
    enough = bool(turn.evidence) and (await judge.llm.ask(_ENOUGH, material, Sufficiency)).enough
    faithful = None
    if answer := record.delivered or (not record.findings.declined and record.answer):
        faithful = not await judge.unsupported(answer, turn)
    return Label(record.id, Source.JUDGE, answerable=enough, faithful=faithful, queued=True)


def _repeat(name: str, chore: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    pause = 0.0
    while not stop.wait(pause):
        try:
            chore()
            pause = seconds
        except Exception as error:  # The database or the judge may come back.
            log.warning("a chore failed and will be tried again", chore=name, cause=cause(error))
            pause = _AFTER_FAULT_SECONDS
