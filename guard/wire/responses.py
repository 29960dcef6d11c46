"""OpenAI's Responses API."""

import json
import secrets
import time
from typing import Any

from guard.core.decision import Reason
from guard.core.errors import ExchangeError
from guard.core.settings import Settings
from guard.wire.bodies import Json
from guard.wire.dialect import Call, Position, rendered
from guard.wire.frames import Frame, Framing
from guard.wire.model import ModelDialect, Query
from guard.wire.prompt import Prompt, appended, listed, text_of
from guard.wire.reply import Reply
from guard.wire.responses_reply import ResponsesReply, found_by

# The upstream has never seen the ids of an abstention, and would refuse a later turn that names them.
_OWN_RESPONSE, _OWN_MESSAGE = "resp_guard", "msg_guard"
_RESULTS = "file_search_call.results"
_NO_USAGE = {
    "input_tokens": 0,
    "input_tokens_details": {"cached_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 0,
}


class Responses(ModelDialect):
    name = "responses"

    def _read(self, call: Call, prompt: Prompt) -> None:
        body = call.body
        previous = body.get("previous_response_id") or ""
        if previous.startswith(_OWN_RESPONSE):
            body["previous_response_id"], call.changed = previous.partition("-")[2] or None, True
        if body.get("instructions"):
            prompt.say("system", text_of(body["instructions"]))
        items = body["input"]
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else listed(items):
            if (item.get("id") or "").startswith(_OWN_MESSAGE):
                del item["id"]
                call.changed = True
            if "role" in item and item.get("type", "message") == "message":
                prompt.say(item["role"], text_of(item["content"]))
            elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
                prompt.say("tool", text_of(item["output"]))
            elif item.get("type") == "file_search_call" and item.get("results"):
                prompt.say("tool", json.dumps([passage.text for passage in found_by(item)]))
        call.retrieves = any(tool.get("type") == "file_search" for tool in body.get("tools") or ())
        form = (body.get("text") or {}).get("format") or {}
        call.structured = form.get("type") in ("json_object", "json_schema")

    def _prepare(self, call: Call, prompt: Prompt, settings: Settings) -> None:
        included = call.body.get("include") or []
        if not call.retrieves or not isinstance(included, list) or _RESULTS in included:
            return
        if settings.mode == "enforce":
            call.body["include"], call.changed, call.hides_passages = [*included, _RESULTS], True, True
        else:
            # The request may not be changed, so what the search finds is never seen.
            call.passes = Reason.UNRECOGNISED

    def instruct(self, body: Json, text: str, at: Position = "system") -> None:
        body["instructions"] = appended(body.get("instructions"), text, "input_text")

    def follow_up(self, body: Json, draft: str, text: str) -> None:
        said = (
            [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        )
        body["input"] = [*said, {"role": "assistant", "content": draft}, {"role": "user", "content": text}]

    def query(self, query: Query) -> Json:
        said = [{"role": "user", "content": query.material}]
        body = {"instructions": query.instruction, "input": said, "store": False} | query.sampling
        if query.schema:
            body["text"] = {"format": {"type": "json_schema"} | query.named_schema}
        return body

    def reply(self, framing: Framing) -> Reply:
        return ResponsesReply(framing)

    def abstention(self, call: Call, phrase: str, reply: Reply | None) -> tuple[Framing, bytes]:
        # Text would break the caller's schema.
        kind, key = ("refusal", "refusal") if call.structured else ("output_text", "text")
        part: Json = {"type": kind, key: phrase} | ({} if call.structured else {"annotations": []})
        item: Json = {"id": _OWN_MESSAGE + secrets.token_hex(12), "type": "message", "role": "assistant"}
        done = item | {"status": "completed", "content": [part]}
        whole = (
            _envelope(call) | (reply.envelope if reply else {}) | {"status": "completed", "output": [done]}
        )
        if not call.stream:
            return rendered([Frame(whole)], stream=False)
        begun: Json = whole | {"status": "in_progress", "output": [], "usage": None}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        text = place if call.structured else place | {"logprobs": []}
        events: dict[str, dict[str, Any]] = {
            "created": {"response": begun},
            "in_progress": {"response": begun},
            "output_item.added": {"output_index": 0, "item": item | {"status": "in_progress", "content": []}},
            "content_part.added": place | {"part": part | {key: ""}},
            f"{kind}.delta": text | {"delta": phrase},
            f"{kind}.done": text | {key: phrase},
            "content_part.done": place | {"part": part},
            "output_item.done": {"output_index": 0, "item": done},
            "completed": {"response": whole},
        }
        frames = [
            Frame.named({"type": f"response.{name}", "sequence_number": number, **fields})
            for number, (name, fields) in enumerate(events.items())
        ]
        return rendered(frames, stream=True)

    def stream_error(self, error: ExchangeError) -> Frame:
        # The API's own event is flat, but the SDK raises only on an `error` key.
        body = self.error(error)
        return Frame.named(body["error"] | body | {"type": "error", "sequence_number": 0})


def _envelope(call: Call) -> Json:
    previous = call.body.get("previous_response_id")
    return {
        "id": f"{_OWN_RESPONSE}{secrets.token_hex(6)}-{previous or ''}".rstrip("-"),
        "object": "response",
        "created_at": int(time.time()),
        "model": call.model or "",
        "error": None,
        "incomplete_details": None,
        "previous_response_id": previous,
        "parallel_tool_calls": call.body.get("parallel_tool_calls", True),
        "tool_choice": call.body.get("tool_choice", "auto"),
        "tools": call.body.get("tools") or [],
        "usage": _NO_USAGE,
    }
