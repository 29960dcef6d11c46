"""The decisions API."""

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any, Self

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Engine

from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.review.access import needs, note
from guard.review.bodies import MAX_NOTE, read_json
from guard.review.stories import story
from guard.store.erasure import delete_record, delete_user
from guard.store.labels import read_history, read_labels, write_labels
from guard.store.masking import masked_note
from guard.store.records import read_record
from guard.store.users import digest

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


def decision_routes(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    async def named(id: str) -> Record:
        return await find(engine, id)

    async def verdicts(request: Request) -> Verdicts:
        return await read_json(request, Verdicts)

    async def thumb(request: Request) -> Thumb:
        return await read_json(request, Thumb)

    @router.get("/decisions/{id}", dependencies=[needs("read")])
    def decision(request: Request, record: Annotated[Record, Depends(named)]) -> dict[str, Any]:
        note(request, "read", record.id)
        return _detail(engine, record)

    @router.post("/decisions/{id}/label", dependencies=[needs("label")])
    def label(
        request: Request,
        given: Annotated[Verdicts, Depends(verdicts)],
        record: Annotated[Record, Depends(named)],
    ) -> dict[str, Any]:
        # The reply holds the decision's text.
        note(request, "read", record.id)
        said = given.model_dump()
        said["note"] = given.note and masked_note(given.note, request.state.settings.store)
        write_labels(engine, [Label(record.id, Source.PERSON, **said)], request.state.person.author)
        request.app.state.gauges.refresh()
        return _detail(engine, record)

    @router.post("/decisions/{id}/feedback", dependencies=[needs("send feedback")])
    def feedback(
        given: Annotated[Thumb, Depends(thumb)], record: Annotated[Record, Depends(named)]
    ) -> dict[str, Any]:
        write_labels(engine, [Label(record.id, Source.FEEDBACK, helpful=given.helpful)])
        # An app may relay this reply to its user, so it holds no withheld draft.
        return {"id": record.id, "helpful": given.helpful}

    @router.delete("/decisions/{id}", dependencies=[needs("delete")])
    async def forget_decision(request: Request, id: str) -> dict[str, int]:
        # One that is not there yet is kept from being written, but the caller is better told that it was.
        with suppress(HTTPException):
            await find(engine, id)
        await run_sync(note, request, "delete", id)
        deleted = await run_sync(delete_record, engine, id)
        request.app.state.gauges.refresh()
        if not deleted:
            raise HTTPException(
                404, "No decision has this id. One that is still under way will not be logged."
            )
        return {"deleted": deleted}

    @router.delete("/users/{user:path}", dependencies=[needs("delete")])
    def forget_user(request: Request, user: str) -> dict[str, int]:
        note(request, "delete user", digest(user))
        deleted = delete_user(engine, user)
        request.app.state.gauges.refresh()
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
    history = read_history(engine, record.id)
    authors = {Source.PERSON: next((entry.author for entry in reversed(history) if entry.stands), None)}
    labels = read_labels(engine, [record.id])[record.id].values()
    return {
        **record.describe(),
        "time": record.time,
        "mode": record.mode,
        "profile": record.profile,
        "summary": story(record),
        "upstream_status": record.upstream_status,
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
        "trace_id": record.trace_id,
        "versions": {"policy": record.policy.version, "corpus": record.corpus_version},
        "audited": record.audited,
        "audit_chance": record.audit_chance,
        "labels": [asdict(label) | {"author": authors.get(label.source)} for label in labels],
        "label_history": [asdict(entry) for entry in history],
    }
