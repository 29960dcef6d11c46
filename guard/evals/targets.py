"""Gets each row's reply: the recorded one, or a live bot's."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import httpx

from guard.core.errors import GuardError, InputError, ModelError
from guard.core.settings import Settings
from guard.demo.chat import SYSTEM, prompt
from guard.files.rows import Row
from guard.wire.paths import build, list_path, passages_in, places, values
from guard.wire.presets import WHOLE_REPLY, with_preset

_COMPLETIONS = "/chat/completions"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str | None = None
    passages: tuple[str, ...] = ()
    # Why the passages are not known. Knowing that there were none is different.
    unseen: str = ""
    decision: str = ""
    reason: str = ""


def recorded(row: Row) -> Reply:
    reason = "The guard recorded an error." if row.decision == "error" else ""
    trimmed = row.delivered if row.decision == "answer" else None
    return Reply(trimmed or row.answer, row.contexts, decision=row.decision or "", reason=reason)


class Target:
    """An OpenAI-compatible server, or an app that the `app` settings describe. Either may be guarded."""

    def __init__(
        self,
        url: str,
        settings: Settings,
        model: str | None = None,
        max_tokens: int | None = None,
        headers: Sequence[str] = (),
    ) -> None:
        where, self._app, self.model = _parsed(url), with_preset(settings.app), model
        path = where.path.rstrip("/")
        self._is_model = path.endswith(("/v1", _COMPLETIONS)) or bool(model and settings.sees_prompts)
        if self._is_model:
            if not model:
                raise InputError("--target is an OpenAI-compatible server, so name its model with --model.")
            where = where.copy_with(path=(path.removesuffix(_COMPLETIONS) or "/v1") + _COMPLETIONS)
        elif not path:
            route = next((each for each in self._app.routes if not set(each) & set("*{")), None)
            if route is None:
                raise InputError("--target: give the app's whole URL, with the route that takes a question.")
            where = where.copy_with(path=route)
        # A preset may read the question in several places; the last is the plain one.
        self._question = self._app.question.rpartition("|")[2].strip()
        if not self._is_model and build({self._question: ""}) is None:
            raise InputError(
                "app.question: to ask an app, it must be a chain of names, such as $.input.query."
            )
        self._url, self.name = where, str(where.copy_with(userinfo=b"", query=None))
        self._options = {"model": model} | ({"max_tokens": max_tokens} if max_tokens else {})
        key = os.environ.get("OPENAI_API_KEY") if where.host == "api.openai.com" else None
        self.http = httpx.Client(
            headers=({"authorization": f"Bearer {key}"} if key else {}) | dict(map(_header, headers)),
            timeout=httpx.Timeout(settings.limits.upstream_seconds, connect=10),
            # A company's HTTP_PROXY cannot reach this machine's own ports.
            trust_env=where.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def ask(self, row: Row) -> Reply:
        known = Reply(unseen="The bot's passages are not known. Give the row its contexts.")
        if self._is_model and row.contexts:
            known = Reply(passages=row.contexts)
        try:
            return self._ask_model(row, known) if self._is_model else self._ask_app(row)
        except GuardError as error:
            return replace(known, unseen=known.unseen and str(error), decision="error", reason=str(error))

    def _ask_model(self, row: Row, known: Reply) -> Reply:
        system = [{"role": "system", "content": SYSTEM}] if row.contexts else []
        asked = prompt(row.question, row.contexts) if row.contexts else row.question
        messages = [*system, *(each.model_dump() for each in row.history), {"role": "user", "content": asked}]
        data, decision, reason = self._post(self._url, self._options | {"messages": messages})
        if any(values("$.choices[0].message.refusal", data)):
            return replace(known, decision="abstain", reason=reason)
        text = self._text(data, "$.choices[0].message.content", "Does the URL end in /v1?")
        return replace(known, text=text, decision=decision, reason=reason)

    def _ask_app(self, row: Row) -> Reply:
        app = self._app
        fields: dict[str, Any] = {self._question: row.question}
        if row.history:
            if not app.history or build({app.history: []}) is None:
                raise ModelError("The row has a history. Set app.history to where the app takes it.")
            fields[app.history] = [each.model_dump() for each in row.history]
        if app.user and build({app.user: ""}):
            fields[app.user] = "guard-eval"
        body = WHOLE_REPLY.get(app.preset or "", {}) | (build(fields) or {})
        data, decision, reason = self._post(self._url, body)
        if app.error and places(app.error, data):
            raise ModelError(f"{self.name} reported a failure (app.error).")
        reply = Reply(self._text(data, app.answer, "Check app.answer."), decision=decision, reason=reason)
        try:
            return replace(reply, passages=self._passages(data, body, reply))
        except GuardError as error:
            return replace(reply, unseen=str(error))

    def _passages(self, data: Any, body: Any, reply: Reply) -> tuple[str, ...]:
        path = self._app.passages
        if reply.decision == "abstain":
            if reply.reason == "no_context":
                return ()
            if not self._app.retrieval_url:
                raise ModelError(
                    "The guard empties the sources when it abstains. Set app.retrieval_url, or "
                    "evaluate retrieval on the unguarded app."
                )
            path = self._app.retrieval_passages or path
            data = self._post(httpx.URL(self._app.retrieval_url), body)[0]
        if not (places(list_path(path), data) or places(path, data)):
            raise ModelError(f"The reply has nothing at {path}. Check app.passages.")
        return tuple(passage.text for passage in passages_in(data, path, None))

    def _post(self, url: httpx.URL, body: Any) -> tuple[Any, str, str]:
        """The reply's JSON, and the guard's decision and reason if one stands in between."""
        name = url.copy_with(userinfo=b"", query=None)
        try:
            reply = self.http.post(
                url, content=json.dumps(body), headers={"content-type": "application/json"}
            )
        except httpx.HTTPError as error:
            raise ModelError(f"No reply from {name} ({type(error).__name__}). Is it running?") from None
        decision, reason = (reply.headers.get(f"x-guard-{key}", "") for key in ("decision", "reason"))
        if not reply.is_success or decision == "error":
            hint = " Give its key with --header." if reply.status_code in (401, 403) else ""
            raise ModelError(f"{name} replied {reply.status_code}{f' ({reason})' if reason else ''}.{hint}")
        try:
            return reply.json(), decision, reason
        except (ValueError, RecursionError):
            raise ModelError(f"{name} did not reply in JSON. Use a route that does not stream.") from None

    def _text(self, data: Any, path: str, way_out: str) -> str:
        found = values(path, data)
        if len(found) != 1 or not isinstance(found[0], str) or not found[0].strip():
            raise ModelError(f"{self.name} sent no answer at {path}. {way_out}")
        return found[0]


def _parsed(url: str) -> httpx.URL:
    try:
        if (where := httpx.URL(url)).scheme in ("http", "https") and where.host:
            return where
    except httpx.InvalidURL:
        pass
    raise InputError("--target needs a full URL, such as http://localhost:8080/v1.")


def _header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not (colon and name.strip() and line.isascii() and line.isprintable()):
        raise InputError('--header needs a name and a value in ASCII, such as "Authorization: Bearer KEY".')
    return name.strip().lower(), value.strip()
