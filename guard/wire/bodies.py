"""Bytes to JSON and back, within limits."""

import json
import math
import re
import zlib
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from guard.core.errors import UnreadableReply

Json = dict[str, Any]
_NESTS = (dict, list)
_SPOKEN = ("text", "delta", "content", "transcript", "audio", "data")
_WHOLE_BYTES = 4 * 2**20
# zlib copies all that follows a member, so many small ones would take quadratic time in one piece.
_INFLATED_AT_ONCE = 2**14
_STRING_OR_INFINITY = re.compile(r"""("(?:[^"\\]++|\\.)*+")|Infinity""")


class TooDeep(ValueError):
    """Such JSON would overflow the stack of whatever walks it."""


class _NotFinite(float):
    """msgspec would write a plain one as null. It refuses a subclass."""


def _number(text: str) -> float:
    return value if math.isfinite(value := float(text)) else _NotFinite(value)


def _loads(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # The slower parser also takes half an emoji, 1e999, NaN and a byte order mark, and words the errors.
        return json.loads(data, parse_float=_number, parse_constant=_number)


def parse(data: bytes, depth: int = 256) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        value = _loads(data)
    except RecursionError:
        raise TooDeep from None
    if len(data) > 2 * depth and data.count(b"[") + data.count(b"{") > depth:
        level = [value]
        for _ in range(depth):
            inner = (each.values() if type(each) is dict else each for each in level if type(each) in _NESTS)
            level = [item for items in inner for item in items if type(item) in _NESTS]
            if not level:
                return value
        raise TooDeep
    return value


def dump(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (TypeError, UnicodeEncodeError):
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if "Infinity" in text:
        # That word is not JSON, and a number past the range of a float is.
        text = _STRING_OR_INFINITY.sub(lambda found: found[1] or "1e999", text)
    # Half an emoji, which JavaScript leaves when it cuts a string, goes out as the escape that it came as.
    return text.encode(errors="backslashreplace")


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
            starts = range(0, len(data), _INFLATED_AT_ONCE)
            data = b"".join([self._inflate(data[at : at + _INFLATED_AT_ONCE]) for at in starts])
        if self._raw_room < 0:
            raise OverflowError
        return data

    def _inflate(self, data: bytes) -> bytes:
        parts = []
        while data:
            # A gzip body may be several members, one after another.
            if not self._zlib or self._zlib.eof:
                self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 32)
            try:
                parts.append(self._zlib.decompress(data, max(self._room, 0) + 1))
            except zlib.error as error:
                raise ValueError("it does not decompress") from error
            self._room -= len(parts[-1])
            if self._room < 0:
                raise OverflowError
            data = self._zlib.unused_data
        return b"".join(parts)


async def read_whole(chunks: AsyncIterator[bytes], encoding: str) -> bytes:
    """A reply to a request of the guard's own."""
    try:
        inflater = Inflater(encoding, _WHOLE_BYTES)
        return b"".join([inflater.feed(chunk) async for chunk in chunks])
    except (ValueError, OverflowError):
        raise UnreadableReply("The reply is too large, or does not decompress.") from None
