"""The queue and a decision's page: the two places where a person labels."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Engine

from guard.core.labels import VERDICTS, Label, Source
from guard.core.record import Record
from guard.review import queries
from guard.review.bodies import MAX_NOTE, Form
from guard.review.decisions import find
from guard.review.marks import answer_pieces, evidence_pieces
from guard.review.rendering import page
from guard.store.labels import read_labels, write_labels
from guard.store.records import read_record


def labelling_routes(engine: Engine, since: Callable[[], float], changed: Callable[[], object]) -> APIRouter:
    router = APIRouter()

    async def named(id: str) -> Record:
        return await find(engine, id)

    @router.get("/queue")
    def queue(after: str = "", saved: str = "") -> Response:
        waiting = queries.queue(engine, since(), after)
        record = read_record(engine, waiting[0]) if waiting else None
        values: dict[str, Any] = {
            "after": after,
            "saved": saved,
            "waiting": len(waiting),
            "limit": queries.QUEUE_COUNT_LIMIT,
        }
        return page("queue", record=record, **values, **(_shown(record) if record else {}))

    @router.post("/queue/{id}")
    def save_queued(record: Annotated[Record, Depends(named)], form: Form) -> Response:
        given = _given(form)
        if not record.audited:
            raise HTTPException(422, "The audit did not draw this request. Label it on its own page.")
        # A verdict left open on the hard cases would bias the rate.
        if "answerable" not in given or (_has_answer(record) and "faithful" not in given):
            raise HTTPException(422, "Nothing was saved. Go back and answer each required question.")
        write_labels(engine, [Label(record.id, Source.PERSON, queued=True, **given)])
        changed()
        return RedirectResponse(
            f"/queue?{urlencode({'after': form.get('after', ''), 'saved': record.id})}", 303
        )

    @router.get("/decisions/{id}")
    def decision(record: Annotated[Record, Depends(named)], saved: bool = False) -> Response:
        labels = read_labels(engine, [record.id])[record.id]
        return page("decision", record=record, labels=labels, saved=saved, **_shown(record))

    @router.post("/decisions/{id}")
    def save(record: Annotated[Record, Depends(named)], form: Form) -> Response:
        earlier = read_labels(engine, [record.id])[record.id].get(Source.PERSON)
        given = _given(form)
        if earlier and earlier.note:
            given.setdefault("note", "")
        if not given:
            raise HTTPException(422, "Nothing was saved. Go back and choose an answer or write a note.")
        write_labels(engine, [Label(record.id, Source.PERSON, **given)])
        changed()
        return RedirectResponse(f"/decisions/{quote(record.id, safe='')}?saved=1", 303)

    return router


def _shown(record: Record) -> dict[str, Any]:
    return {
        "evidence": evidence_pieces(record),
        "answer": answer_pieces(record),
        "has_answer": _has_answer(record),
    }


def _has_answer(record: Record) -> bool:
    return bool(record.answer) and not record.findings.declined


def _given(form: dict[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {key: form[key] == "yes" for key in VERDICTS if form.get(key) in ("yes", "no")}
    # A browser counts a line break as one character, and sends two.
    if note := form.get("note", "").replace("\r\n", "\n").strip():
        if len(note) > MAX_NOTE:
            raise HTTPException(422, f"The note is over {MAX_NOTE} characters. Go back and shorten it.")
        given["note"] = note
    return given
