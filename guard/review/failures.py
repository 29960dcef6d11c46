"""Errors as JSON for scripts and as pages for people. A label that could not be saved is held on the page."""

from collections.abc import Callable
from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from guard.core.errors import GuardError, InputError
from guard.core.labels import VERDICTS
from guard.review.access import OtherSite
from guard.review.bodies import read_form
from guard.review.rendering import page
from guard.store.database import cause

_LABEL_FIELDS = (*VERDICTS, "note", "seen", "after")


def explain_failures(app: FastAPI, on_fault: Callable[[], object]) -> None:
    """`on_fault` is called when a write is refused because the log cannot be used."""

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        reply = await _reply(request, error.status_code, error.detail, hold=not isinstance(error, OtherSite))
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = (
            f"{fault['loc'][-1] if fault['loc'] else 'body'}: {fault['msg']}." for fault in error.errors()
        )
        return await _reply(request, 422, " ".join(faults))

    @app.exception_handler(GuardError)
    async def failed(request: Request, error: GuardError) -> Response:
        # The only bad input that gets this far is a decision that was deleted meanwhile.
        return await _reply(request, 404 if isinstance(error, InputError) else 503, str(error))

    @app.exception_handler(DBAPIError)
    async def unavailable(request: Request, error: DBAPIError) -> Response:
        if request.method != "GET":
            on_fault()
        return await _reply(request, 503, f"The decision log cannot be used: {cause(error)}.")


async def _reply(request: Request, status: int, message: str, *, hold: bool = True) -> Response:
    path = request.url.path
    if path.startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    held = {}
    if hold and request.method == "POST" and status in (401, 403, 503):
        with suppress(HTTPException):
            held = {key: value for key, value in (await read_form(request)).items() if key in _LABEL_FIELDS}
    if status == 401:
        target = f"{path}?{request.url.query}".rstrip("?") if request.method == "GET" or held else "/"
        return page(request, "sign_in", status, next=target, held=held, name="", wrong=False)
    return page(request, "failure", status, message=message, code=status, held=held)
