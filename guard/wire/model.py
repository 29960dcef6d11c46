"""What the dialects of LLM APIs share."""

import re
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from guard.core.decision import Reason
from guard.core.errors import BadRequest
from guard.core.record import user_name
from guard.core.settings import Settings
from guard.core.turn import Message, Turn
from guard.text.sentences import well_formed
from guard.wire.bodies import Json
from guard.wire.dialect import Call, Dialect
from guard.wire.prompt import Prompt
from guard.wire.recognise import recognise

# They say which model answers, where it may run, whom to bill, and whether it thinks first.
_ROUTING = (
    "model", "provider", "inference_geo", "workspace_id", "user", "safety_identifier", "chat_template_kwargs",
)  # fmt: skip
_AZURE_DEPLOYMENT = re.compile(rb"(?<=/openai/deployments/)[^/]+")


@dataclass(frozen=True, slots=True)
class Query:
    """A question of the guard's own to a model. A part that is None is not sent."""

    instruction: str
    material: str
    schema: Json | None
    temperature: float | None

    @property
    def sampling(self) -> Json:
        return {} if self.temperature is None else {"temperature": self.temperature}

    @property
    def named_schema(self) -> Json:
        """As OpenAI takes it."""
        assert self.schema
        return {"name": self.schema["title"].lower(), "strict": True, "schema": self.schema}


class ModelDialect(Dialect):
    @abstractmethod
    def query(self, query: Query) -> Json:
        """A request's body, but for its `routing`."""

    def routing(self, body: Json) -> Json:
        """The fields of a caller's request that a query by the same route must have too."""
        return {key: body[key] for key in _ROUTING if key in body}

    @abstractmethod
    def _read(self, call: Call, prompt: Prompt) -> None:
        """Fill both in from `call.body`. An unknown shape may raise any lookup or type error."""

    def read(self, body: Json, settings: Settings) -> Call:
        user, alias, *_ = *_users(body), None, None
        call = Call(
            body,
            Turn(""),
            changed="guard" in body,
            model=name_in(body, "model"),
            user=user,
            user_alias=alias,
            stream=bool(body.get("stream")),
            offers_tools=bool(body.get("tools") or body.get("functions")),
        )
        prompt = Prompt(given=body.pop("guard", None), offers_tools=call.offers_tools)
        try:
            self._read(call, prompt)
        except (LookupError, TypeError, AttributeError):
            if prompt.given is not None:
                raise BadRequest("The request has a guard object, but its messages cannot be read.") from None
            # The upstream's own complaint will be the clearer one.
            call.passes = Reason.UNRECOGNISED
            return call
        found = recognise(prompt, settings)
        call.turn, call.passes = found.turn, None if call.retrieves else found.passes
        if call.turn.evidence and not call.turn.question.strip():
            # The question is in a conversation that the upstream keeps, or in a picture.
            call.turn = replace(call.turn, gated=False)
        call.asks_for_quote, call.phrase = found.asks_for_quote, found.phrase
        self._prepare(call, prompt, settings)
        return call

    def messages(self, body: Json) -> list[Message]:
        try:
            self._read(Call(body, Turn("")), prompt := Prompt())
        except (LookupError, TypeError, AttributeError):
            raise BadRequest("The request has no messages that can be read.") from None
        return prompt.messages

    def _prepare(self, call: Call, prompt: Prompt, settings: Settings) -> None:
        """What is left to do once the request is recognised."""


def with_model(target: bytes, model: str) -> bytes:
    """Azure takes the model from the path, whatever the body says."""
    return _AZURE_DEPLOYMENT.sub(quote(model, safe="").encode(), target, count=1)


def name_in(holder: Any, key: str) -> str | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return well_formed(value[:200]) if isinstance(value, str) else None


def _users(body: Json) -> list[str]:
    metadata = body.get("metadata")
    given = [
        body.get("safety_identifier"),
        body.get("user"),
        isinstance(metadata, dict) and metadata.get("user_id"),
    ]
    return list(dict.fromkeys(filter(None, map(user_name, given))))
