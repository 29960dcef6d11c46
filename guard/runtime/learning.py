"""The requests that `guard learn` reads: those of a file, or those that the log could not recognise."""

import time
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Engine
from starlette.datastructures import Headers

from guard.core.decision import Reason
from guard.core.errors import ExchangeError, InputError
from guard.core.record import Record
from guard.core.settings import Settings
from guard.files.access import accessing
from guard.pipeline.reading import Request, read_body
from guard.runtime.explanation import dialect_of
from guard.store.accesses import Access, at_the_terminal, note_access
from guard.store.database import opened
from guard.store.records import read_records
from guard.store.schema import decisions
from guard.wire.model import ModelDialect
from guard.wire.prompts.inference import Sample

RECENT_DAYS, MOST_RECENT = 7, 100


def file_samples(file: Path, settings: Settings) -> Iterator[Sample]:
    with accessing(file):
        lines = file.read_bytes().splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            body = read_body(Request(Headers(), line), settings)
            dialect = dialect_of(body, settings)
            assert isinstance(dialect, ModelDialect)
            messages = dialect.messages(body)
        except ExchangeError as error:
            raise InputError(
                f"{file}, line {number}: {error} Give one request's body on each line."
            ) from None
        system = "\n\n".join(each.content for each in messages if each.role == "system")
        asked = [each.content for each in messages if each.role == "user"]
        yield Sample(system, asked[-1]) if asked else Sample("", system)


def log_samples(settings: Settings, profile: str) -> list[Sample]:
    with opened(settings.store.url) as engine:
        note_access(engine, Access(at_the_terminal(), "learn", profile))
        turns = [record.turn for record in unrecognised(engine, profile)]
    # Of a request that is not recognised, the question is the whole message and the facts are the system's.
    return [Sample("\n\n".join(turn.facts), turn.question) for turn in turns if turn and turn.question]


def unrecognised(engine: Engine, profile: str) -> list[Record]:
    """The latest first."""
    return read_records(
        engine,
        decisions.c.time >= time.time() - RECENT_DAYS * 86400,
        decisions.c.reason == Reason.UNRECOGNISED.value,
        decisions.c.profile == profile,
        order=[decisions.c.time.desc()],
        limit=MOST_RECENT,
    )
