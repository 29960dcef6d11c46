"""Errors as JSON for scripts and as pages for people."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from guard.core.errors import InputError
from guard.review.rendering import page
from guard.store.database import cause


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        reply = _reply(request, error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = (
            f"{fault['loc'][-1] if fault['loc'] else 'body'}: {fault['msg']}." for fault in error.errors()
        )
        return _reply(request, 422, " ".join(faults))

    @app.exception_handler(InputError)
    def deleted_meanwhile(request: Request, error: InputError) -> Response:
        return _reply(request, 404, str(error))

    @app.exception_handler(DBAPIError)
    def unavailable(request: Request, error: DBAPIError) -> Response:
        return _reply(request, 503, f"The decision log cannot be used: {cause(error)}.")


def _reply(request: Request, status: int, message: str) -> Response:
    path = request.url.path
    if path.startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    if status == 401:
        target = f"{path}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
        return page("sign_in", status, next=target, wrong=False)
    return page("failure", status, message=message, code=status)
