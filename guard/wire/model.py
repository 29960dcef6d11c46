"""What the dialects of LLM APIs share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from guard.core.decision import Reason
from guard.core.errors import BadRequest
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.text.sentences import well_formed
from guard.wire.bodies import Json
from guard.wire.dialect import Call, Dialect
from guard.wire.prompt import Prompt
from guard.wire.recognise import recognise


class ModelDialect(Dialect):
    @abstractmethod
    def _read(self, call: Call, prompt: Prompt) -> None:
        """Fill both in from `call.body`. An unknown shape may raise any lookup or type error."""

    def read(self, body: Json, settings: Settings) -> Call:
        call = Call(
            body,
            Turn(""),
            changed="guard" in body,
            model=name_in(body, "model"),
            user=name_in(body, "safety_identifier") or name_in(body, "user"),
            stream=bool(body.get("stream")),
            offers_tools=bool(body.get("tools") or body.get("functions")),
        )
        prompt = Prompt(given=body.pop("guard", None))
        try:
            self._read(call, prompt)
        except (LookupError, TypeError, AttributeError):
            if prompt.given is not None:
                raise BadRequest("The request has a guard object, but its messages cannot be read.") from None
            # The upstream's own complaint will be the clearer one.
            call.passes = Reason.UNRECOGNISED
            return call
        found = recognise(prompt, settings)
        call.turn, call.passes = found.turn, found.passes
        if call.turn.evidence and not call.turn.question.strip():
            # The question is in a conversation that the upstream keeps, or in a picture.
            call.turn = replace(call.turn, gated=False)
        call.asks_for_quote, call.phrase = found.asks_for_quote, found.phrase
        return call


def name_in(holder: Any, key: str) -> str | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return well_formed(value[:200]) if isinstance(value, str) else None
