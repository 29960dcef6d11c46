"""The queue and a decision's page: the two places where a person labels."""

import secrets
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Engine

from guard.core.decide import required
from guard.core.labels import VERDICTS, Label, Source
from guard.core.record import Record
from guard.rates.shares import QUESTIONS
from guard.review import queries
from guard.review.access import needs, note
from guard.review.bodies import MAX_NOTE, Form
from guard.review.decisions import find
from guard.review.marks import answer_pieces, evidence_pieces
from guard.review.rendering import page
from guard.review.scope import Scope, Scoped
from guard.review.stories import story
from guard.store.labels import read_history, read_labels, write_unless_changed
from guard.store.leases import lease_one
from guard.store.masking import masked_note
from guard.store.records import read_record
from guard.store.tallies import delivered

# Tells apart labellers who have no name.
_BROWSER = "guard_browser"


def labelling_routes(engine: Engine) -> APIRouter:
    router = APIRouter()

    async def named(id: str) -> Record:
        return await find(engine, id)

    def save(request: Request, label: Label, seen: float | None) -> bool:
        stands = write_unless_changed(engine, label, request.state.person.author, seen)
        request.app.state.gauges.refresh()
        return stands

    @router.get("/queue", dependencies=[needs("label")])
    def queue(
        request: Request, scope: Scoped, after: str = "", saved: str = "", share: bool = False
    ) -> Response:
        waiting = queries.queue(engine, scope, after)
        browser = request.cookies.get(_BROWSER, "")[:32] or secrets.token_hex(8)
        holder = f"{request.state.person.author or ''} {browser.encode().hex()}"
        id = lease_one(engine, waiting, holder) or (waiting[0] if waiting and share else None)
        record = read_record(engine, id) if id else None
        reply = _case(request, scope, record, {}, after=after, saved=saved, waiting=len(waiting))
        reply.set_cookie(_BROWSER, browser, httponly=True, samesite="lax")
        return reply

    @router.post("/queue/{id}", dependencies=[needs("label")])
    def save_queued(
        request: Request, scope: Scoped, record: Annotated[Record, Depends(named)], form: Form
    ) -> Response:
        given, after = _given(request, form), form.get("after", "")
        if not record.audited:
            raise HTTPException(422, "The audit did not draw this request. Label it on its own page.")
        # A verdict left open on the hard cases would bias the rate.
        if any(verdict not in given for verdict in _required(record)):
            return _case(request, scope, record, given, after=after, saved="", waiting=None)
        if not save(request, Label(record.id, Source.PERSON, queued=True, **given), None):
            return RedirectResponse(f"{_path(record)}?second=queue", 303)
        return RedirectResponse(scope.link("/queue", after=after, saved=record.id), 303)

    @router.get("/decisions/{id}", dependencies=[needs("read")])
    def decision(
        request: Request, record: Annotated[Record, Depends(named)], saved: bool = False, second: str = ""
    ) -> Response:
        note(request, "read", record.id)
        labels, history = read_labels(engine, [record.id])[record.id], read_history(engine, record.id)
        own = [entry for entry in history if entry.author == request.state.person.author]
        last = next((entry for entry in reversed(history) if not entry.stands), None) if second else None
        values = {
            "labels": labels,
            "history": history,
            # What the form starts with: after a clash, the label that did not stand.
            "start": (own[-1] if own else last) if second else labels.get(Source.PERSON),
            "own_note": next((entry.note for entry in reversed(own) if entry.note is not None), ""),
            "story": story(record),
            "asked": _asked(record),
            "checks": record.describe(),
            "enforced": required(record.findings, record.policy),
        }
        return page(
            request, "decision", record=record, saved=saved, second=second, **values, **_shown(record)
        )

    @router.post("/decisions/{id}", dependencies=[needs("label")])
    def save_picked(request: Request, record: Annotated[Record, Depends(named)], form: Form) -> Response:
        given = _given(request, form)
        noted = [
            entry for entry in read_history(engine, record.id) if entry.stands and entry.note is not None
        ]
        if noted and noted[-1].note and noted[-1].author == request.state.person.author:
            # They have emptied their own note.
            given.setdefault("note", "")
        if not given:
            raise HTTPException(422, "Nothing was saved. Go back and choose an answer or write a note.")
        stands = save(request, Label(record.id, Source.PERSON, **given), _number(form.get("seen", "")))
        return RedirectResponse(f"{_path(record)}?{'saved=1' if stands else 'second=page'}", 303)

    return router


def _case(
    request: Request, scope: Scope, record: Record | None, given: dict[str, Any], **more: Any
) -> Response:
    """First the question and its passages alone: a reply, or none, would give the gate's verdict away."""
    values: dict[str, Any] = {"scope": scope, "limit": queries.QUEUE_COUNT_LIMIT, "given": given, **more}
    if record:
        note(request, "read", record.id)
        values |= {"step": next(verdict for verdict in _required(record) if verdict not in given)}
        values |= _shown(record) | {"reply": record.answer if record.delivered is None else record.delivered}
    return page(request, "queue", record=record, **values)


def _shown(record: Record) -> dict[str, Any]:
    return {"evidence": evidence_pieces(record), "answer": answer_pieces(record)}


def _asked(record: Record) -> list[str]:
    """The verdicts that mean something for this request."""
    decision, declined = record.decision, record.findings.declined
    got = delivered(
        record.mode,
        decision.outcome,
        decision.reason,
        declined=declined,
        partial=record.delivered is not None,
    )
    of_reply = ["faithful"] if got or (record.answer and not declined) else []
    if decision.outcome not in QUESTIONS and of_reply:
        return of_reply
    return ["answerable", "in_documents", *of_reply]


def _required(record: Record) -> list[str]:
    return [verdict for verdict in _asked(record) if verdict != "in_documents"]


def _given(request: Request, form: dict[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {key: form[key] == "yes" for key in VERDICTS if form.get(key) in ("yes", "no")}
    # A browser counts a line break as one character, and sends two.
    if text := form.get("note", "").replace("\r\n", "\n").strip():
        if len(text) > MAX_NOTE:
            raise HTTPException(422, f"The note is over {MAX_NOTE} characters. Go back and shorten it.")
        given["note"] = masked_note(text, request.state.settings.store)
    return given


def _path(record: Record) -> str:
    return f"/decisions/{quote(record.id, safe='')}"


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
