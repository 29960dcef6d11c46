"""Trades the admin token for a cookie, since a browser cannot send a Bearer header."""

import re

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from guard.review.access import MAX_NAME, Person, is_token, needs, note, refuse_other_sites
from guard.review.bodies import Form
from guard.review.rendering import page
from guard.review.sessions import COOKIE, SESSION_SECONDS, SIGN_OUT, Session, cookie_for

_OWN_PATH = re.compile(r"/(?:\w[\w/?&=%+.*:~-]*)?", re.ASCII)
_OWN_FIELDS = ("token", "name", "next")

router = APIRouter()


@router.post("/sign-in", dependencies=[Depends(refuse_other_sites)])
def sign_in(request: Request, form: Form) -> Response:
    admin, name = request.state.settings.admin, form.get("name", "").strip()[:MAX_NAME]
    target = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
    # A label that was sent after the last sign-in had ended.
    held = {key: value for key, value in form.items() if key not in _OWN_FIELDS}
    if not is_token(admin.token, form.get("token", "").encode()):
        return page(request, "sign_in", 401, next=target, held=held, name=name, wrong=True)
    session = Session(name)
    request.state.person = Person(name or None, "admin", "token", session)
    note(request, "sign in", session.id)
    # On a 307 the browser sends the form again, to where the label was going.
    reply = RedirectResponse(target, 307 if held and target.startswith(("/queue/", "/decisions/")) else 303)
    secure = request.headers.get("origin", "").startswith("https:")
    # Lax, so that a link from a dashboard opens without signing in again.
    value = cookie_for(admin, session)
    reply.set_cookie(COOKIE, value, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
    return reply


@router.post("/sign-out", dependencies=[needs("read")])
def sign_out(request: Request) -> Response:
    if session := request.state.person.session:
        note(request, SIGN_OUT, session.id)
    reply = RedirectResponse("/", 303)
    reply.delete_cookie(COOKIE)
    return reply
