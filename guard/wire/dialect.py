"""What the pipeline needs of a dialect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from starlette.datastructures import Headers

from guard.core.decision import Reason
from guard.core.errors import ExchangeError
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.wire.bodies import Json
from guard.wire.frames import Frame, Framing
from guard.wire.reply import Reply

Position = int | Literal["system"] | None


@dataclass(slots=True)
class Call:
    """One request, read."""

    body: Json
    turn: Turn
    # Why it goes through unchecked, if it does.
    passes: Reason | None = None
    # `body` is no longer what the caller sent.
    changed: bool = False
    model: str | None = None
    user: str | None = None
    user_alias: str | None = None
    stream: bool = False
    choices: int = 1
    structured: bool = False
    offers_tools: bool = False
    # The app has begun the reply itself.
    prefilled: bool = False
    # The API gives citations beside the text.
    cites: bool = False
    # The app's own prompt asks for a quote, and may name a phrase of its own.
    asks_for_quote: bool = False
    phrase: str | None = None
    # The prompt is out of reach: the body is the end user's, and the passages come with the reply.
    sealed: bool = False
    # The provider searches, and its reply lists what it found.
    retrieves: bool = False
    # The guard has asked for that list, and the caller has not.
    hides_passages: bool = False
    # The index of the message that takes the guard's instruction. None: the request has no place for one.
    instruct_at: Position = "system"
    # Earlier steps had the instruction there, and the API wants their prefix unchanged.
    keeps_instruction: bool = False

    @property
    def passages_follow(self) -> bool:
        return self.sealed or self.retrieves

    @property
    def takes_instruction(self) -> bool:
        return self.instruct_at is not None and not (self.sealed or self.asks_for_quote or self.structured)

    @property
    def may_instruct(self) -> bool:
        return self.takes_instruction and self.turn.gated and not self.prefilled

    @property
    def may_add_text(self) -> bool:
        """A schema has no room for more, and an app that looks for its own quote parses the reply."""
        return not (self.structured or self.asks_for_quote)

    @property
    def may_retry(self) -> bool:
        """An app would keep both turns in its history, and a provider would search for our complaint."""
        return not (self.passages_follow or self.prefilled)

    @property
    def may_release(self) -> bool:
        """An app's sources and an API's own citations may come last; a part of JSON is of no use."""
        return not (self.passages_follow or self.cites or self.structured or self.choices > 1)


class Dialect(ABC):
    name: str

    @abstractmethod
    def read(self, body: Json, settings: Settings) -> Call: ...

    def has_question(self, query: Json) -> bool:
        """Whether a URL's query can stand for the body."""
        return False

    def may_hold_guard_object(self, body: bytes) -> bool:
        return b'"guard"' in body

    def retrieval_url(self, call: Call, headers: Headers) -> str | None:
        """Where to get the passages before the upstream is called."""
        return None

    def retrieved(self, body: bytes) -> tuple[Passage, ...]:
        """The passages in that URL's reply."""
        raise NotImplementedError

    def framing(self, call: Call, content_type: str) -> Framing:
        return Framing.of(content_type, streamed=call.stream)

    def instruct(self, body: Json, text: str, at: Position = "system") -> None:
        """Add `text` to the system prompt, or to the message that `Call.instruct_at` names."""
        raise NotImplementedError

    def follow_up(self, body: Json, draft: str, text: str) -> None:
        """Add the model's `draft`, and `text` in reply to it, to the conversation."""
        body["messages"] += [{"role": "assistant", "content": draft}, {"role": "user", "content": text}]

    @abstractmethod
    def reply(self, framing: Framing) -> Reply: ...

    @abstractmethod
    def abstention(self, call: Call, phrase: str, reply: Reply | None) -> tuple[Framing, bytes]:
        """A whole reply that says `phrase`, in the place of `reply` if the upstream was called."""

    def error(self, error: ExchangeError) -> Json:
        return openai_error(error)

    def stream_error(self, error: ExchangeError) -> Frame:
        return Frame(self.error(error))


def openai_error(error: ExchangeError) -> Json:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.reason.value}}


def rendered(frames: list[Frame], *, stream: bool) -> tuple[Framing, bytes]:
    framing = Framing.SSE if stream else Framing.JSON
    return framing, b"".join(frame.encode(framing) for frame in frames)
