"""The pages that list decisions: search, the worst answers and the unanswered questions."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BeforeValidator
from sqlalchemy import Engine

from guard.core.decision import REASONS
from guard.review import queries
from guard.review.queries import Listed
from guard.review.rendering import page
from guard.review.topics import MAX_QUESTIONS, group
from guard.store.labels import read_labels
from guard.store.records import read_record

_LAST_PAGE = 400
Day = Annotated[date | None, BeforeValidator(lambda given: given or None)]


def list_routes(engine: Engine, since: Callable[[], float]) -> APIRouter:
    router = APIRouter()

    def listed(rows: Sequence[Listed]) -> dict[str, Any]:
        return {"rows": rows, "labels": read_labels(engine, [row.id for row in rows])}

    @router.get("/search")
    def search(
        q: Annotated[str, Query(max_length=200)] = "", reason: str = "", until: Day = None, after: str = ""
    ) -> Response:
        if record := read_record(engine, q.strip()):
            return RedirectResponse(f"/decisions/{quote(record.id, safe='')}", 303)
        before = datetime.combine(until, time.max, UTC).timestamp() if until else None
        found = queries.search(engine, q, reason, after, before)
        asked = {"q": q, "reason": reason, "until": until or ""}
        return page(
            "search", found=found, asked=asked, reasons=REASONS, scan=queries.SCAN, **listed(found.rows)
        )

    @router.get("/worst")
    def worst(
        of: Literal["answer", "abstain"] = "answer",
        number: Annotated[int, Query(alias="page", ge=1, le=_LAST_PAGE)] = 1,
    ) -> Response:
        rows = queries.worst(engine, of, since(), number)
        more = len(rows) > queries.PAGE and number < _LAST_PAGE
        return page("worst", of=of, number=number, more=more, since=since(), **listed(rows[: queries.PAGE]))

    @router.get("/topics")
    def topics() -> Response:
        rows = queries.unanswered(engine, since(), MAX_QUESTIONS)
        found = group([row.question for row in rows])
        grouped = {at for topic in found for at in topic.members}
        shown = [_topic(topic.name, [rows[at] for at in topic.members]) for topic in found]
        rest = _topic("Asked once", [row for at, row in enumerate(rows) if at not in grouped])
        return page("topics", topics=shown, rest=rest, total=len(rows), since=since())

    return router


def _topic(name: str, rows: Sequence[Listed]) -> dict[str, Any]:
    """Each wording is listed once, linked to its newest decision."""
    newest = {row.question: row.id for row in reversed(rows)}
    asked = Counter(row.question for row in rows).most_common()
    return {
        "name": name,
        "size": len(rows),
        "reasons": Counter(row.reason for row in rows).most_common(),
        "questions": [(newest[question], question, times) for question, times in asked],
    }
