"""A Responses reply. A stream gives its text five times over, and every copy must say the same."""

from collections import deque
from typing import Any

from guard.core.turn import Passage
from guard.wire.bodies import Json, may_speak
from guard.wire.frames import Frame, Framing
from guard.wire.prompt import passage_of
from guard.wire.reply import Reply, Slot

_ENDS = ("response.completed", "response.incomplete")
# Items that the client must answer. The upstream runs its hosted tools itself.
_CALLS = (
    "function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call",
    "apply_patch_call", "mcp_approval_request",
)  # fmt: skip
# Words in the names of items and events whose text is not the answer.
_ASIDES = (
    "reasoning",
    "_call",
    "annotation",
    "mcp_",
    "compaction",
    "tool",
    "program",
    "configuration",
    "reminder",
)

# A part's item, and its index there.
Place = tuple[object, int]


def found_by(search: Json) -> list[Passage]:
    found = []
    for each in search.get("results") or ():
        given = each.get("attributes") or {}
        title = given.get("title") or each.get("filename")
        found.append(passage_of(each.get("text"), id=each.get("file_id"), title=title, url=given.get("url")))
    return [passage for passage in found if passage.text]


def _refuse_unknown(kind: str, data: Json) -> None:
    if not any(word in kind for word in _ASIDES) and may_speak(data):
        raise ValueError(kind)


def _empty(frame: Frame, response: Json) -> None:
    if response:
        response["output"], frame.raw = [], None
        response.pop("output_text", None)


class ResponsesReply(Reply):
    def __init__(self, framing: Framing) -> None:
        super().__init__(framing)
        # Where each part's text lies in the whole.
        self._spans: dict[Place, tuple[int, int]] = {}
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
            _empty(frame, response)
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
            for index, part in enumerate(self._parts(frame, data["item"])):
                self._take_part(frame, part, (place[0], index))
        elif kind.startswith("response.refusal."):
            self.choices[0].refused = True
        elif kind == "response.output_text.annotation.added":
            self._annotate(frame, [data.get("annotation")], place)
        elif kind not in ("ping", "keepalive"):
            _refuse_unknown(kind, data)

    def _take_response(self, frame: Frame, response: Json) -> None:
        self.envelope |= {
            key: response[key] for key in ("id", "created_at", "model", "usage") if response.get(key)
        }
        self.cut_off |= response.get("status") == "incomplete"
        why = (response.get("incomplete_details") or {}).get("reason")
        if why == "content_filter" or response.get("status") == "cancelled":
            self.choices[0].failed = True
        # Some servers leave items out of this copy, so its parts are matched by order and not by index.
        known = iter(list(self._spans))
        for item in response.get("output") or ():
            unseen = object()
            for index, part in enumerate(self._parts(frame, item)):
                place = (unseen, index)
                self._take_part(frame, part, next(known, place) if part.get("text") else place)
        if response.get("output_text"):
            self.choices[0].repeat(frame, response, "output_text", 0, self.choices[0].length)

    def _parts(self, frame: Frame, item: Json) -> list[Json]:
        kind = item["type"]
        is_clients = kind.endswith("_call") and item.get("execution") == "client"
        self.choices[0].calls_tool |= kind in _CALLS or is_clients
        if kind == "message":
            return list(item.get("content") or ())
        if kind == "file_search_call" and item.get("results"):
            self.passages = tuple(dict.fromkeys((*(self.passages or ()), *found_by(item))))
            if self.hides_passages:
                item["results"], frame.raw = None, None
        _refuse_unknown(kind, item)
        return []

    def _take_part(self, frame: Frame, part: Json, place: Place) -> None:
        if part["type"] == "output_text":
            self._take_text(frame, part, place)
        elif part["type"] == "refusal":
            self.choices[0].refused = True
        else:
            _refuse_unknown(part["type"], part)

    def _take_text(self, frame: Frame, holder: Json, place: Place) -> None:
        if place in self._spans and "text" in holder:
            self.choices[0].repeat(frame, holder, "text", *self._spans[place])
        elif holder.get("text"):
            self._add(frame, holder, "text", place)
            # Only a delta can be split in two.
            self.choices[0].stopped = True
        self._annotate(frame, holder.get("annotations") or [], place)

    def _annotate(self, frame: Frame, annotations: list[Any], place: Place) -> None:
        if place in self._spans:
            self.choices[0].annotate(frame, annotations, self._spans[place][0])

    def _add(self, frame: Frame, holder: Json, key: str, place: Place) -> None:
        choice = self.choices[0]
        start, end = self._spans.get(place, (choice.length, choice.length))
        if end != choice.length:
            raise ValueError("two parts at once")
        last = next(reversed(self._spans), place)
        choice.add(frame, holder, key, new_line=last[0] != place[0])
        if choice.length > start:
            self._spans[place] = (start, choice.length)

    def _end(self) -> bool:
        return self._done

    def _drop_drafts(self) -> None:
        whole = self.framing is Framing.JSON
        self._held = deque(frame for frame in self._held if whole or (frame.data or {}).get("response"))
        for frame in self._held:
            _empty(frame, frame.data if whole else frame.data["response"])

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
