"""What the pipeline needs from the outside."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from starlette.datastructures import Headers

from guard.core.record import Record


class Reranker(Protocol):
    name: str

    def score(self, question: str, texts: Sequence[str]) -> list[float]: ...


class Reader(Protocol):
    name: str

    def margin(self, question: str, text: str) -> float:
        """How far the best answer in `text` outscores "no answer", in logits."""


class Judge(Protocol):
    name: str

    def supported(self, question: str, passages: Sequence[str], claims: Sequence[str]) -> list[bool]: ...


class Log(Protocol):
    def add(self, record: Record) -> None:
        """Must not block."""


@dataclass(frozen=True, slots=True)
class UpstreamReply:
    status: int
    headers: Headers
    body: AsyncIterator[bytes]


class Upstream(Protocol):
    def call(self, body: bytes | None = None, *, read: bool) -> AbstractAsyncContextManager[UpstreamReply]:
        """Send the caller's request, as it came or with another body. Leaving the block cancels it.

        With `read`, the reply is asked for in an encoding that the guard can undo.
        """

    async def retrieve(self, url: str) -> bytes:
        """The reply of the app's retrieval URL to a copy of the request."""


class Caller(Protocol):
    async def start(self, status: int, headers: Headers) -> None: ...

    async def write(self, data: bytes, *, last: bool = False) -> None: ...
