"""The pages that list decisions: search, the worst answers, the unanswered questions, and who read them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Engine

from guard.core.decision import REASONS
from guard.review import filters, queries, search
from guard.review.access import needs, note
from guard.review.queries import PAGE, Listed
from guard.review.rendering import page
from guard.review.scope import Scope, Scoped, profiles
from guard.review.topics import Topics
from guard.store.accesses import read_accesses
from guard.store.labels import read_labels

_LAST_PAGE = 400
_CHOICES: dict[str, Mapping[str, object]] = {
    "only": filters.ONLY,
    "label": filters.LABELS,
    "by": filters.BY,
    "in": search.PLACES,
}
PageNumber = Annotated[int, Query(alias="page", ge=1, le=_LAST_PAGE)]


def list_routes(engine: Engine, topics: Topics) -> APIRouter:
    router = APIRouter(dependencies=[needs("read")])

    def listing(request: Request, name: str, scope: Scope, rows: Sequence[Listed], **more: Any) -> Response:
        note(request, "list", name)
        labels = read_labels(engine, [row.id for row in rows])
        return page(request, name, scope=scope, profiles=profiles(engine, scope), labels=labels, **more)

    @router.get("/search")
    def found(
        request: Request,
        scope: Scoped,
        q: Annotated[str, Query(max_length=2000)] = "",
        reason: str = "",
        only: str = "",
        label: str = "",
        by: str = "",
        place: Annotated[str, Query(alias="in")] = "",
        after: str = "",
    ) -> Response:
        asked = {"q": q, "reason": reason, "only": only, "label": label, "by": by, "in": place}
        for name, known in _CHOICES.items():
            if asked[name] and asked[name] not in known:
                raise HTTPException(422, f"{name} must be one of {', '.join(filter(None, known))}.")
        if q and (id := search.named(engine, q)):
            return RedirectResponse(f"/decisions/{quote(id, safe='')}", 303)
        scope = scope.all_time()
        total, parts = search.search(engine, filters.Filter(scope, reason, only, label, by), q, place, after)
        shown = {"asked": asked, "choices": _CHOICES, "reasons": REASONS, "scan": search.SCAN}
        rows = [row for part in parts for row in part.rows]
        return listing(request, "search", scope, rows, parts=parts, total=total, **shown)

    @router.get("/worst")
    def worst(
        request: Request, scope: Scoped, of: Literal["answer", "abstain"] = "answer", number: PageNumber = 1
    ) -> Response:
        rows = queries.worst(engine, scope, of, number)
        more = len(rows) > PAGE and number < _LAST_PAGE
        return listing(request, "worst", scope, rows, shown=rows[:PAGE], of=of, number=number, more=more)

    @router.get("/topics")
    def unanswered(request: Request, scope: Scoped) -> Response:
        return listing(request, "topics", scope, [], gaps=topics.read(engine, scope))

    @router.get("/topics/{id}")
    def topic(
        request: Request, scope: Scoped, id: str, wording: bool = False, number: PageNumber = 1
    ) -> Response:
        rows = topics.read(engine, scope).beside(id, wording=wording)
        shown = rows[(number - 1) * PAGE : number * PAGE]
        more = {"number": number, "more": len(rows) > number * PAGE, "total": len(rows), "wording": wording}
        return listing(request, "topic", scope, shown, shown=shown, id=id, **more)

    @router.get("/access", dependencies=[needs("see who read")])
    def access(
        request: Request, target: str = "", before: Annotated[int | None, Query(ge=0, lt=2**31)] = None
    ) -> Response:
        rows = list(read_accesses(engine, target.strip(), before, 2 * PAGE + 1).items())
        return page(request, "access", rows=rows[: 2 * PAGE], more=len(rows) > 2 * PAGE, target=target)

    return router
