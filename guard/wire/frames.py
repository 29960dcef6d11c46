"""A reply as frames: one JSON document, server-sent events, or JSON lines."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from guard.core.errors import UnreadableReply
from guard.wire.bodies import dump, parse

_LINE_END = re.compile(rb"\r\n|\r|\n")
_PLAIN_EVENT = re.compile(rb"data: (\{[^\r\n]*\})\n\n")


class Framing(Enum):
    JSON = "application/json"
    SSE = "text/event-stream"
    NDJSON = "application/x-ndjson"

    @staticmethod
    def of(content_type: str, *, streamed: bool) -> "Framing":
        kind = content_type.lower()
        if "event-stream" in kind:
            return Framing.SSE
        if "ndjson" in kind or "jsonl" in kind or "json-lines" in kind:
            return Framing.NDJSON
        return Framing.SSE if streamed and "json" not in kind else Framing.JSON


@dataclass(slots=True, eq=False)
class Frame:
    """`data` is None for a comment or an end mark. `raw` is None once `data` has been changed."""

    data: Any
    raw: bytes | None = None
    # An event's lines other than its data.
    fields: bytes = b""

    @staticmethod
    def named(data: dict[str, Any]) -> "Frame":
        return Frame(data, fields=b"event: %s\n" % data["type"].encode())

    @property
    def is_done(self) -> bool:
        return self.data is None and b"[DONE]" in (self.raw or b"")

    def encode(self, framing: Framing) -> bytes:
        if self.raw is not None:
            return self.raw
        if framing is Framing.SSE:
            return b"%sdata: %s\n\n" % (self.fields, dump(self.data))
        return dump(self.data) + (b"\n" if framing is Framing.NDJSON else b"")


DONE = Frame(None, b"data: [DONE]\n\n")


class FrameReader:
    """Gives the same frames wherever the bytes are cut."""

    def __init__(self, framing: Framing) -> None:
        self._framing = framing
        self._tail: list[bytes] = []
        self._event: list[bytes] = []
        self._after_return = False

    def feed(self, data: bytes) -> list[Frame]:
        if self._framing is Framing.JSON:
            self._tail.append(data)
            return []
        if not data:
            return []
        # Nearly every read is whole events of one line each.
        between = self._framing is Framing.SSE and not (self._event or any(self._tail))
        frames, at = [], 0
        while between and (whole := _PLAIN_EVENT.match(data, at)):
            frames.append(Frame(_json(whole[1]), whole[0]))
            at, self._after_return = whole.end(), False
        return frames if at == len(data) else frames + self._by_lines(data[at:])

    def _by_lines(self, data: bytes) -> list[Frame]:
        # The two bytes of one line end may come apart.
        skip = self._after_return and data.startswith(b"\n")
        self._after_return = data.endswith(b"\r")
        *lines, rest = _LINE_END.split(data[skip:])
        if lines:
            lines[0] = b"".join([*self._tail, lines[0]])
            self._tail.clear()
        self._tail.append(rest)
        return [frame for line in lines if (frame := self._line(line))]

    def close(self) -> list[Frame]:
        rest = b"".join(self._tail)
        if self._framing is Framing.JSON:
            return [Frame(_json(rest), rest)]
        return [frame for line in (rest, b"") if (frame := self._line(line))]

    def _line(self, line: bytes) -> Frame | None:
        if self._framing is Framing.NDJSON:
            return Frame(_json(line), line + b"\n") if line.strip() else None
        if line:
            self._event.append(line.removeprefix(b"\xef\xbb\xbf") + b"\n")
            return None
        lines, self._event = self._event, []
        if not lines:
            return None
        data = b"".join(line[5:] for line in lines if line.startswith(b"data:")).strip()
        others = [line for line in lines if not line.startswith(b"data:")]
        if not all(line.startswith((b":", b"event:", b"id:", b"retry:", b"message:")) for line in others):
            raise UnreadableReply("The upstream's stream is not server-sent events, so it was withheld.")
        value = None if data in (b"", b"[DONE]") else _json(data)
        return Frame(value, b"".join(lines) + b"\n", b"".join(others))


def with_fields(framing: Framing, data: bytes, fields: dict[str, Any]) -> bytes:
    """Adds them to a reply's JSON, or to a stream's last object. `data` is frames as they are encoded."""
    gap = {Framing.JSON: b"", Framing.SSE: b"\n\n", Framing.NDJSON: b"\n"}[framing]
    end = len(data)
    while end:
        before = data.rfind(gap, 0, end - len(gap)) if gap else -1
        start, reader = before + len(gap) if before >= 0 else 0, FrameReader(framing)
        for frame in (*reader.feed(data[start:end]), *reader.close()):
            if isinstance(frame.data, dict):
                return (
                    data[:start]
                    + Frame(frame.data | fields, fields=frame.fields).encode(framing)
                    + data[end:]
                )
        end = start
    return data


def _json(data: bytes) -> Any:
    try:
        return parse(data)
    except ValueError:
        raise UnreadableReply("The upstream's reply is not whole JSON, so it was withheld.") from None
