"""Anthropic's Messages API."""

import secrets
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import Any

from guard.core.errors import ExchangeError
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.text.sentences import Edit
from guard.wire.bodies import Json, may_speak
from guard.wire.dialect import Call, Position, rendered
from guard.wire.frames import Frame, Framing
from guard.wire.model import ModelDialect, Query, name_in
from guard.wire.prompt import Prompt, appended, listed, passage_of, text_of
from guard.wire.recognise import recognise
from guard.wire.reply import Reply

_ERRORS = {400: "invalid_request_error", 413: "request_too_large", 504: "timeout_error"}
_DOCUMENTS = ("document", "search_result")
# Words in the types of blocks and deltas that are not the answer.
_ASIDES = ("thinking", "tool_", "signature", "input_json", "compaction", "container", "fallback")
_FAILURES = ("server_timeout", "schema_enforcement_failed")
# The client is to send the reply back, for the model to go on.
_PAUSES = ("pause_turn", "compaction")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")
# The API insists on a limit, and this is the highest that all its models take.
_QUERY_TOKENS = 4096


class Anthropic(ModelDialect):
    name = "anthropic"

    def _read(self, call: Call, prompt: Prompt) -> None:
        body = call.body
        if body.get("system"):
            prompt.say("system", text_of(body["system"]))
        for message in listed(body["messages"]):
            _read_message(message["role"], message["content"], call, prompt)
            # A reply that the app has begun for the model cannot open with a quote.
            call.prefilled = message["role"] == "assistant"
        call.structured = bool(body.get("output_format") or (body.get("output_config") or {}).get("format"))

    def _prepare(self, call: Call, prompt: Prompt, settings: Settings) -> None:
        """A changed prefix voids the thinking blocks that follow it, and the cache.

        So the instruction stands where the passages first came in, and stands there on every later step.
        """
        messages = call.body["messages"]
        first = next((at for at, each in enumerate(messages) if each["role"] == "assistant"), len(messages))
        call.keeps_instruction = True
        if (
            call.passes
            or first == len(messages)
            or _takes_passages(call, messages[:first], prompt.given, settings)
        ):
            return
        later = (at for at in range(first, len(messages)) if _brings_passages(messages[at], settings))
        call.instruct_at = next(later, None)

    def instruct(self, body: Json, text: str, at: Position = "system") -> None:
        if isinstance(at, int):
            message = body["messages"][at]
            message["content"] = appended(message["content"], text)
        else:
            body["system"] = appended(body.get("system"), text)

    def query(self, query: Query) -> Json:
        said = [{"role": "user", "content": query.material}]
        body = {"system": query.instruction, "messages": said, "max_tokens": _QUERY_TOKENS} | query.sampling
        if query.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": query.schema}}
        return body

    def reply(self, framing: Framing) -> Reply:
        return AnthropicReply(framing)

    def abstention(self, call: Call, phrase: str, reply: Reply | None) -> tuple[Framing, bytes]:
        known = reply.envelope if reply else {}
        used = known.get("usage")
        usage = {"input_tokens": 0, "output_tokens": 0} | (used if isinstance(used, dict) else {})
        head: Json = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "model": call.model or ""}
        head |= known | {"role": "assistant", "usage": usage, "stop_sequence": None}
        blocks = [{"type": "text", "text": phrase}]
        stop: Json = {"stop_reason": "end_turn", "stop_sequence": None}
        if call.structured:
            # Text would break the caller's schema.
            blocks = []
            stop |= {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": phrase}}
        if not call.stream:
            return rendered([Frame(head | stop | {"content": blocks})], stream=False)
        events: list[Json] = [
            {"type": "message_start", "message": head | {"content": [], "stop_reason": None}}
        ]
        if blocks:
            events += [
                {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": phrase}},
                {"type": "content_block_stop", "index": 0},
            ]
        events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
        return rendered(list(map(Frame.named, events)), stream=True)

    def error(self, error: ExchangeError) -> Json:
        detail = {"type": _ERRORS.get(error.status, "api_error"), "message": str(error), "code": error.reason}
        return {"type": "error", "error": detail}

    def stream_error(self, error: ExchangeError) -> Frame:
        return Frame.named(self.error(error))


def _takes_passages(call: Call, opening: list[Json], given: Any, settings: Settings) -> bool:
    """Whether the conversation's first request was one to answer from documents."""
    prompt = Prompt(given=given, offers_tools=call.offers_tools)
    prompt.say("system", text_of(call.body.get("system")))
    for message in opening:
        _read_message(message["role"], message["content"], call, prompt)
    return recognise(prompt, settings).passes is None


def _brings_passages(message: Json, settings: Settings) -> bool:
    if message["role"] != "user":
        return False
    _read_message("user", message["content"], Call({}, Turn("")), prompt := Prompt())
    # Text beside a tool's result would make that an earlier turn's.
    prompt.messages.sort(key=lambda each: each.role == "tool")
    return bool(recognise(prompt, settings).turn.passages)


def _read_message(role: str, content: Any, call: Call, prompt: Prompt) -> None:
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    documents = [block for block in blocks if block["type"] in _DOCUMENTS]
    for block in documents:
        prompt.documents = [*(prompt.documents or ()), *_passages(block)]
        call.cites |= bool((block.get("citations") or {}).get("enabled"))
    results = [block for block in blocks if block["type"] == "tool_result"]
    for block in results:
        _read_message("tool", block.get("content"), call, prompt)
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if texts or not (results or documents):
        prompt.say(role, texts[-1] if documents else "\n".join(texts))


def _passages(block: Json) -> list[Passage]:
    """A PDF or a file's id has neither key, which leaves the request unrecognised."""
    source = block if block["type"] == "search_result" else block["source"]
    text = text_of(source["data" if source["type"] == "text" else "content"])
    passage = passage_of(text, id=name_in(block, "title"), title=block.get("title"), url=block.get("source"))
    return [passage] if passage.text else []


class AnthropicReply(Reply):
    def __init__(self, framing: Framing) -> None:
        super().__init__(framing)
        self._done = framing is Framing.JSON
        # Another kind of block has come since the last text. Cited text is cut into blocks within a line.
        self._interrupted = False

    def _take(self, frame: Frame) -> None:
        data = frame.data
        if data is None:
            return
        kind = data.get("type")
        if data.get("error"):
            self.error = frame
            if data.keys() & {"content", "content_block", "delta", "message"}:
                frame.data, frame.raw = {"type": "error", "error": data["error"]}, None
        elif self.framing is Framing.JSON or kind == "message_start":
            message = data if self.framing is Framing.JSON else data["message"]
            self.envelope = {key: message[key] for key in ("id", "model", "usage") if message.get(key)}
            self._stop(message.get("stop_reason"))
            for block in message["content"]:
                self._take_block(frame, block)
        elif kind == "content_block_start":
            self._take_block(frame, data["content_block"])
        elif kind == "content_block_delta":
            self._take_block(frame, data["delta"])
        elif kind == "message_delta":
            counted = {key: value for key, value in (data.get("usage") or {}).items() if value is not None}
            self.envelope["usage"] = self.envelope.get("usage", {}) | counted
            self._stop(data["delta"].get("stop_reason"))
        elif kind == "message_stop":
            self._done = True
        elif kind not in ("content_block_stop", "ping") and may_speak(data):
            raise ValueError(kind)

    def _stop(self, reason: str | None) -> None:
        choice = self.choices[0]
        choice.refused |= reason == "refusal"
        choice.calls_tool |= reason in _PAUSES
        choice.failed |= reason in _FAILURES
        self.cut_off |= choice.failed or reason in _CUT_OFF

    def _take_block(self, frame: Frame, block: Json) -> None:
        kind, choice = block["type"], self.choices[0]
        if kind in ("text", "text_delta"):
            if block["text"]:
                choice.add(frame, block, "text", new_line=self._interrupted)
                self._interrupted = False
                # Only a delta can be split in two.
                choice.stopped |= kind == "text"
        elif kind != "citations_delta":
            self._interrupted = True
            if not any(word in kind for word in _ASIDES) and may_speak(block):
                raise ValueError(kind)
        choice.calls_tool |= kind == "tool_use"
        for citation in [block["citation"]] if kind == "citations_delta" else block.get("citations") or ():
            choice.quotes = [*(choice.quotes or ()), str(citation["cited_text"])]

    def _end(self) -> bool:
        return self._done

    def _drop_drafts(self) -> None:
        kept = [each for each in self._held if "index" not in (each.data or {})]
        self._held.clear()
        self._held.extend(kept)
        for frame in kept:
            if (message := (frame.data or {}).get("message", frame.data)) and message.get("content"):
                message["content"], frame.raw = [], None

    def edit(self, index: int, edits: Sequence[Edit]) -> None:
        super().edit(index, edits)
        if self.framing is Framing.JSON:
            # The API refuses an empty block when the client sends it back as history.
            message = self._held[0].data
            message["content"] = [block for block in message["content"] if block.get("text") != ""]

    def mend(self, index: int, edits: Sequence[Edit]) -> None:
        """A stream loses its emptied blocks too. The SDKs take a block's index for its place in a list."""
        self.edit(index, edits)
        placed = [frame for frame in self._held if isinstance((frame.data or {}).get("index"), int)]
        parts = [(f.data["index"], f.data.get("content_block") or f.data.get("delta") or {}) for f in placed]
        begun = {at for at, part in parts if part.get("type") == "text"}
        empty = sorted(begun - {at for at, part in parts if part.get("text")})
        gone = {id(frame) for frame in placed if frame.data["index"] in empty}
        self._held = deque(frame for frame in self._held if id(frame) not in gone)
        for frame in placed:
            if earlier := bisect_left(empty, frame.data["index"]):
                frame.data["index"], frame.raw = frame.data["index"] - earlier, None
