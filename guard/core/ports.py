"""What the pipeline needs from the outside."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from starlette.datastructures import Headers

from guard.core.record import Record
from guard.core.turn import Turn


class Reranker(Protocol):
    name: str

    def score(self, question: str, texts: Sequence[str]) -> list[float]: ...


class Reader(Protocol):
    name: str

    def margin(self, question: str, text: str) -> float:
        """How far the best answer in `text` outscores "no answer", in logits."""


class Judge(Protocol):
    name: str

    async def unsupported(self, answer: str, turn: Turn) -> list[str]:
        """The words of the answer that the evidence does not support, as the judge has copied them."""


class Log(Protocol):
    def add(self, record: Record) -> None:
        """Must not block."""


@dataclass(frozen=True, slots=True)
class UpstreamReply:
    status: int
    headers: Headers
    body: AsyncIterator[bytes]
    # Says that nobody acts on the body before its end, so it may come in fewer and larger parts.
    gather: Callable[[], None] = lambda: None


@dataclass(frozen=True, slots=True)
class WholeReply:
    status: int
    headers: Headers
    # Without its content-encoding.
    body: bytes


class Upstream(Protocol):
    # The request's path.
    route: str

    def call(self, body: bytes | None = None, *, read: bool) -> AbstractAsyncContextManager[UpstreamReply]:
        """Send the caller's request, as it came or with another body. Leaving the block cancels it.

        With `read`, the reply is asked for in an encoding that the guard can undo.
        """

    async def aside(self, body: bytes, model: str | None = None) -> WholeReply:
        """Send a request of the guard's own by the same route, with the caller's credentials.

        It works once the caller has had its reply, too. `model` replaces one that the path names.
        """

    async def retrieve(self, url: str) -> bytes:
        """The reply of the app's retrieval URL to a copy of the request."""


class Caller(Protocol):
    async def start(self, status: int, headers: Headers) -> None: ...

    async def write(self, data: bytes, *, last: bool = False) -> None: ...
