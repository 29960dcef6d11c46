"""The decisions API."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Self

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Engine

from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.review.bodies import MAX_NOTE, read_json
from guard.store.erasure import delete_record, delete_user
from guard.store.labels import read_labels, write_labels
from guard.store.records import read_record

_WAIT_SECONDS = 2
# An id is made when its request arrives, and the record is written after the reply and its checks.
_RECENT_SECONDS = 900


class Verdicts(BaseModel, strict=True, extra="forbid"):
    answerable: bool | None = None
    in_documents: bool | None = None
    faithful: bool | None = None
    note: Annotated[str, Field(max_length=MAX_NOTE)] | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give at least one of answerable, in_documents, faithful and note")
        return self


class Thumb(BaseModel, strict=True, extra="forbid"):
    helpful: bool


def decision_routes(engine: Engine, changed: Callable[[], object]) -> APIRouter:
    """`changed` is called after a write that can move a rate."""
    router = APIRouter(prefix="/api")

    @router.get("/decisions/{id}")
    async def decision(id: str) -> dict[str, Any]:
        return await run_sync(_detail, engine, await find(engine, id))

    @router.post("/decisions/{id}/label")
    async def label(id: str, request: Request) -> dict[str, Any]:
        given = await read_json(request, Verdicts)
        record = await find(engine, id)
        await run_sync(write_labels, engine, [Label(record.id, Source.PERSON, **given.model_dump())])
        await run_sync(changed)
        return await run_sync(_detail, engine, record)

    @router.post("/decisions/{id}/feedback")
    async def feedback(id: str, request: Request) -> dict[str, Any]:
        given = await read_json(request, Thumb)
        record = await find(engine, id)
        await run_sync(write_labels, engine, [Label(record.id, Source.FEEDBACK, helpful=given.helpful)])
        # An app may relay this reply to its user, so it holds no withheld draft.
        return {"id": record.id, "helpful": given.helpful}

    @router.delete("/decisions/{id}")
    async def forget_decision(id: str) -> dict[str, int]:
        deleted = await run_sync(delete_record, engine, (await find(engine, id)).id)
        await run_sync(changed)
        return {"deleted": deleted}

    @router.delete("/users/{user:path}")
    def forget_user(user: str) -> dict[str, int]:
        deleted = delete_user(engine, user)
        changed()
        return {"deleted": deleted}

    return router


async def find(engine: Engine, id: str) -> Record:
    deadline = time.monotonic() + (_WAIT_SECONDS if _is_recent(id) else 0)
    while not (record := await run_sync(read_record, engine, id)):
        if time.monotonic() >= deadline:
            raise HTTPException(404, "No decision has this id. One is logged once all its checks are over.")
        await anyio.sleep(0.05)
    return record


def _is_recent(id: str) -> bool:
    try:
        return abs(time.time() - int(id[:12], 16) / 1000) < _RECENT_SECONDS
    except ValueError:
        return False


def _detail(engine: Engine, record: Record) -> dict[str, Any]:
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
        "facts": turn.facts if turn else [],
        "draft": record.draft,
        "answer": record.answer,
        "quotes": found.citation.quotes if found.citation else [],
        "thresholds": {"min_score": record.policy.min_score, "max_risk": record.policy.max_risk},
        "models": {
            "upstream": record.model,
            "gate": found.relevance and found.relevance.scorer,
            "faithfulness": found.faithfulness and found.faithfulness.checker,
        },
        "versions": {"policy": record.policy.version, "corpus": record.corpus_version},
        "audited": record.audited,
        "audit_chance": record.audit_chance,
        "labels": [asdict(label) for label in read_labels(engine, [record.id])[record.id].values()],
    }
