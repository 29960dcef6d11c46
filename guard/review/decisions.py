"""The decisions API."""

import time
from dataclasses import asdict
from typing import Any

import anyio
from fastapi import APIRouter, HTTPException
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from guard.core.record import Record
from guard.store.database import cause
from guard.store.records import read_record

_WAIT_SECONDS = 2
# An id is made when its request arrives, and the record is written after the reply and its checks.
_RECENT_SECONDS = 900


def decision_routes(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/api/decisions/{id}")
    async def decision(id: str) -> dict[str, Any]:
        return _detail(await _find(engine, id))

    return router


async def _find(engine: Engine, id: str) -> Record:
    deadline = time.monotonic() + (_WAIT_SECONDS if _is_recent(id) else 0)
    try:
        while not (record := await anyio.to_thread.run_sync(read_record, engine, id)):
            if time.monotonic() >= deadline:
                raise HTTPException(
                    404, "No decision has this id. One is logged once all its checks are over."
                )
            await anyio.sleep(0.05)
    except DBAPIError as error:
        raise HTTPException(503, f"The decision log cannot be read: {cause(error)}.") from None
    return record


def _is_recent(id: str) -> bool:
    try:
        return abs(time.time() - int(id[:12], 16) / 1000) < _RECENT_SECONDS
    except ValueError:
        return False


def _detail(record: Record) -> dict[str, Any]:
    turn, found = record.turn, record.findings
    return {
        **record.describe(),
        "time": record.time,
        "mode": record.mode,
        "profile": record.profile,
        "user": record.user,
        "question": turn and turn.question,
        "history": [asdict(message) for message in turn.history] if turn else [],
        "passages": [asdict(passage) for passage in turn.passages] if turn else [],
        "draft": record.draft,
        "answer": record.answer,
        "quotes": found.citation.quotes if found.citation else [],
        "thresholds": {"min_score": record.policy.min_score, "max_risk": record.policy.max_risk},
        "models": {
            "upstream": record.model,
            "gate": found.relevance and found.relevance.scorer,
            "faithfulness": found.faithfulness and found.faithfulness.checker,
        },
        "labels": [],
    }
