"""A Responses reply. A stream gives its text five times over, and every copy must say the same."""

from typing import Any

from guard.wire.bodies import Json
from guard.wire.frames import Frame, Framing
from guard.wire.reply import Reply, Slot

_ENDS = ("response.completed", "response.incomplete")
# Items that the client must answer. The upstream runs its hosted tools itself.
_CALLS = (
    "function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call",
    "apply_patch_call", "mcp_approval_request",
)  # fmt: skip
# Words in the names of events whose deltas are not the answer.
_ASIDES = ("reasoning", "_call", "annotation")


class ResponsesReply(Reply):
    def __init__(self, framing: Framing) -> None:
        super().__init__(framing)
        # Where each part's text lies in the whole, by output and content index.
        self._spans: dict[object, tuple[int, int]] = {}
        self._done = False
        self._number = 0

    def _take(self, frame: Frame) -> None:
        data = frame.data
        if data is None:
            return
        kind = "response.completed" if self.framing is Framing.JSON else data.get("type")
        response = data if self.framing is Framing.JSON else data.get("response") or {}
        place = (data.get("output_index", 0), data.get("content_index", 0))
        if kind in ("error", "response.failed") or data.get("error") or response.get("status") == "failed":
            self.error = frame
            if response:
                response["output"], frame.raw = [], None
                response.pop("output_text", None)
        elif response:
            self._take_response(frame, response)
            self._done = kind in _ENDS and response.get("status") not in ("queued", "in_progress")
        elif kind == "response.output_text.delta":
            self._add(frame, data, "delta", place)
        elif kind == "response.output_text.done":
            self._take_text(frame, data, place)
        elif kind.startswith("response.content_part."):
            self._take_part(frame, data["part"], place)
        elif kind.startswith("response.output_item."):
            for index, part in enumerate(self._parts(data["item"])):
                self._take_part(frame, part, (place[0], index))
        elif kind.startswith("response.refusal."):
            self.choices[0].refused = True
        elif kind not in ("ping", "keepalive") and not any(word in kind for word in (*_ASIDES, "mcp_")):
            raise ValueError(kind)

    def _take_response(self, frame: Frame, response: Json) -> None:
        self.envelope |= {
            key: response[key] for key in ("id", "created_at", "model", "usage") if response.get(key)
        }
        self.cut_off |= response.get("status") == "incomplete"
        # Some servers leave items out of this copy, so its parts are matched by order and not by index.
        known = iter(list(self._spans))
        for part in [part for item in response.get("output") or () for part in self._parts(item)]:
            self._take_part(frame, part, next(known, object()) if part.get("text") else None)
        if response.get("output_text"):
            self.choices[0].repeat(frame, response, "output_text", 0, self.choices[0].length)

    def _parts(self, item: Json) -> list[Json]:
        self.choices[0].calls_tool |= item["type"] in _CALLS
        if item["type"] == "message":
            return list(item.get("content") or ())
        if not any(word in item["type"] for word in (*_ASIDES, "mcp_", "compaction")):
            raise ValueError(item["type"])
        return []

    def _take_part(self, frame: Frame, part: Json, place: object) -> None:
        if part["type"] == "output_text":
            self._take_text(frame, part, place)
        elif part["type"] == "refusal":
            self.choices[0].refused = True
        elif part["type"] != "reasoning_text":
            raise ValueError(part["type"])

    def _take_text(self, frame: Frame, holder: Json, place: object) -> None:
        if place in self._spans and "text" in holder:
            self.choices[0].repeat(frame, holder, "text", *self._spans[place])
        elif holder.get("text"):
            self._add(frame, holder, "text", place)
            # Only a delta can be split in two.
            self.choices[0].stopped = True

    def _add(self, frame: Frame, holder: Json, key: str, place: object) -> None:
        choice = self.choices[0]
        start, end = self._spans.get(place, (choice.length, choice.length))
        if end != choice.length:
            raise ValueError("two parts at once")
        choice.add(frame, holder, key)
        if choice.length > start:
            self._spans[place] = (start, choice.length)

    def _end(self) -> bool:
        return self._done

    def _changed(self, slot: Slot) -> None:
        super()._changed(slot)
        if slot.holder.get("logprobs"):
            slot.holder["logprobs"] = []

    def _encode(self, frame: Frame) -> bytes:
        data: Any = frame.data
        if data and isinstance(number := data.get("sequence_number"), int):
            # A delta that was split in two has used one number twice.
            if number < self._number:
                data["sequence_number"], frame.raw = self._number, None
            self._number = data["sequence_number"] + 1
        return super()._encode(frame)
