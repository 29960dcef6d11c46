"""Bytes to JSON and back, within limits."""

import json
import zlib
from collections.abc import AsyncIterator
from typing import Any

from guard.core.errors import UnreadableReply

Json = dict[str, Any]
_NESTS = (dict, list)
_SPOKEN = ("text", "delta", "content", "transcript", "audio", "data")
_WHOLE_BYTES = 4 * 2**20


class TooDeep(ValueError):
    """Such JSON would overflow the stack of whatever walks it."""


def parse(data: bytes, depth: int = 256) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        value = json.loads(data)
    except RecursionError:
        raise TooDeep from None
    if data.count(b"[") + data.count(b"{") > depth:
        level = [value]
        for _ in range(depth):
            inner = (each.values() if type(each) is dict else each for each in level if type(each) in _NESTS)
            level = [item for items in inner for item in items if type(item) in _NESTS]
            if not level:
                return value
        raise TooDeep
    return value


def dump(value: Any) -> bytes:
    # Half an emoji, which JavaScript leaves when it cuts a string, goes out as the escape that it came as.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def may_speak(value: Any) -> bool:
    """Whether JSON of an unknown type could hold words for the user, and not only names and numbers."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str) and (" " in each or not each.isascii()):
            return True
        if isinstance(each, dict) and any(each.get(key) and isinstance(each[key], str) for key in _SPOKEN):
            return True
        pending += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
    return False


class Inflater:
    """Undoes a content-encoding. Raises ValueError for a bad body, and OverflowError past `limit` bytes."""

    def __init__(self, encoding: str, limit: int) -> None:
        encoding = encoding.strip().lower()
        if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
            raise ValueError("its content-encoding is neither gzip nor deflate")
        self._zlib = None if encoding in ("", "identity") else zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._room = self._raw_room = limit

    def feed(self, data: bytes) -> bytes:
        self._raw_room -= len(data)
        if self._zlib:
            try:
                data = self._zlib.decompress(data, self._room + 1)
            except zlib.error as error:
                raise ValueError("it does not decompress") from error
            if self._zlib.unused_data:
                raise ValueError("it goes on after its compressed part")
        self._room -= len(data)
        if min(self._room, self._raw_room) < 0:
            raise OverflowError
        return data


async def read_whole(chunks: AsyncIterator[bytes], encoding: str) -> bytes:
    """A reply to a request of the guard's own."""
    try:
        inflater = Inflater(encoding, _WHOLE_BYTES)
        return b"".join([inflater.feed(chunk) async for chunk in chunks])
    except (ValueError, OverflowError):
        raise UnreadableReply("The reply is too large, or does not decompress.") from None
