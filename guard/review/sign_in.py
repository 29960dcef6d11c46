"""Trades the admin token for a cookie, since a browser cannot send a Bearer header."""

import re
import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from guard.core.settings import Admin
from guard.review.access import COOKIE, SESSION_SECONDS, is_token, session
from guard.review.bodies import Form
from guard.review.rendering import page

_OWN_PATH = re.compile(r"/(?:\w[\w/?&=%+.*-]*)?", re.ASCII)


def sign_in_routes(admin: Admin) -> APIRouter:
    router = APIRouter()

    @router.post("/sign-in")
    def sign_in(request: Request, form: Form) -> Response:
        target = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
        if not is_token(admin, form.get("token", "").encode()):
            return page("sign_in", 401, next=target, wrong=True)
        reply = RedirectResponse(target, 303)
        value = session(admin, str(int(time.time()) + SESSION_SECONDS))
        secure = request.headers.get("origin", "").startswith("https:")
        # Lax, so that a link from a dashboard opens without signing in again.
        reply.set_cookie(COOKIE, value, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
        return reply

    return router
