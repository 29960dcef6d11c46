"""OpenAI's chat completions."""

import secrets
import time
from typing import Any

from guard.core.turn import Passage
from guard.text.sentences import Edit
from guard.wire.bodies import Json
from guard.wire.dialect import Call, Position, rendered
from guard.wire.frames import DONE, Frame, Framing
from guard.wire.model import ModelDialect, Query, name_in
from guard.wire.prompt import Prompt, appended, listed, passage_of, text_of
from guard.wire.reply import Reply, Slot

_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
_MAX_CHOICES = 128
_FAILURES = ("error", "abort", "content_filter")


class Chat(ModelDialect):
    name = "chat"

    def _read(self, call: Call, prompt: Prompt) -> None:
        body = call.body
        for message in listed(body["messages"]):
            role = message["role"]
            prompt.say("tool" if role == "function" else role, text_of(message.get("content")))
        if body.get("documents") is not None:
            prompt.documents = [passage for entry in body["documents"] if (passage := _document(entry)).text]
        if body.get("data_sources"):
            # Azure writes the prompt itself, and marks its sources in its own way.
            call.retrieves, call.instruct_at = True, None
        call.prefilled = bool(body.get("continue_final_message"))
        call.structured = (body.get("response_format") or {}).get("type") in ("json_object", "json_schema")
        call.choices = min(max(body["n"], 1), _MAX_CHOICES) if isinstance(body.get("n"), int) else 1

    def instruct(self, body: Json, text: str, at: Position = "system") -> None:
        messages = body["messages"]
        # Many chat templates allow only one system message, at the start.
        if messages and messages[0]["role"] in ("system", "developer"):
            messages[0]["content"] = appended(messages[0].get("content"), text)
        else:
            messages.insert(0, {"role": "system", "content": text})

    def query(self, query: Query) -> Json:
        said = [{"role": "system", "content": query.instruction}, {"role": "user", "content": query.material}]
        body = {"messages": said} | query.sampling
        if query.schema:
            body["response_format"] = {"type": "json_schema", "json_schema": query.named_schema}
        return body

    def reply(self, framing: Framing) -> Reply:
        return ChatReply(framing)

    def abstention(self, call: Call, phrase: str, reply: Reply | None) -> tuple[Framing, bytes]:
        known = dict(reply.envelope) if reply else {}
        usage = {"usage": known.pop("usage", _NO_USAGE)}
        fresh = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": call.model or "",
        }
        head = fresh | known | {"object": "chat.completion.chunk" if call.stream else "chat.completion"}
        # Text would break the caller's schema.
        content, refusal = (None, phrase) if call.structured else (phrase, None)
        message = {"role": "assistant", "content": content, "refusal": refusal}

        def each(**fields: Any) -> Json:
            return head | {"choices": [{"index": i, "logprobs": None, **fields} for i in range(call.choices)]}

        if not call.stream:
            return rendered([Frame(each(message=message, finish_reason="stop") | usage)], stream=False)
        chunks = [each(delta=message, finish_reason=None), each(delta={}, finish_reason="stop")]
        options = call.body.get("stream_options")
        if isinstance(options, dict) and options.get("include_usage"):
            chunks.append(head | {"choices": []} | usage)
        return rendered([*map(Frame, chunks), DONE], stream=True)


def _document(entry: Any) -> Passage:
    """As Cohere and vLLM take them: text, fields of text, or either under `data`."""
    data = entry.get("data", entry) if isinstance(entry, dict) else entry
    fields = [data] if isinstance(data, str) else [value for key, value in data.items() if key != "id"]
    text = "\n".join(value for value in fields if isinstance(value, str))
    named = data if isinstance(data, dict) else {}
    return passage_of(text, id=name_in(entry, "id"), title=named.get("title"), url=named.get("url"))


def _cited(context: Json) -> list[Passage]:
    """What Azure retrieved from its `data_sources`."""
    found = (
        passage_of(each["content"], id=each.get("filepath"), title=each.get("title"), url=each.get("url"))
        for each in context.get("citations") or ()
    )
    return [passage for passage in found if passage.text]


class ChatReply(Reply):
    def __init__(self, framing: Framing) -> None:
        super().__init__(framing)
        self._part = "message" if framing is Framing.JSON else "delta"
        self._done = framing is Framing.JSON

    def _take(self, frame: Frame) -> None:
        data = frame.data
        if data is None:
            self._done |= frame.is_done
            return
        if data.get("error"):
            self.error = frame
            if data.get("choices"):
                kept = (entry for entry in data["choices"] if isinstance(entry, dict))
                data["choices"], frame.raw = [self._silenced(entry) for entry in kept], None
            return
        for key in ("id", "created", "model", "system_fingerprint", "usage"):
            if data.get(key):
                self.envelope[key] = data[key]
        # Some servers send the usage, or a ping, with no list of choices at all.
        bare = self._part == "delta" and ("usage" in data or data.get("type") == "ping")
        for entry in (data.get("choices") or ()) if bare else data["choices"]:
            self._take_choice(frame, entry)

    def _take_choice(self, frame: Frame, entry: Json) -> None:
        choice = self.choices[int(entry.get("index") or 0)]
        other = entry.get("delta" if self._part == "message" else "message")
        message = entry["message"] if self._part == "message" else entry.get("delta") or {}
        if entry.get("text") or message.get("audio") or (other and other.get("content")):
            raise ValueError("an answer in a place that is not read")
        content = message.get("content")
        if isinstance(content, list):
            for part in content:
                if part["type"] in ("text", "output_text"):
                    choice.add(frame, part, "text")
                elif part["type"] not in ("refusal", "thinking", "reasoning", "reference"):
                    raise ValueError(part["type"])
                choice.refused |= part["type"] == "refusal"
        elif content is not None:
            choice.add(frame, message, "content")
        if notes := message.get("annotations"):
            cited = (each.get("url_citation") or {} for each in notes if isinstance(each, dict))
            choice.annotate(frame, cited)
        if isinstance(context := message.get("context"), dict):
            self.passages = (*(self.passages or ()), *_cited(context))
        choice.refused |= bool(message.get("refusal"))
        choice.calls_tool |= bool(message.get("tool_calls") or message.get("function_call"))
        choice.stopped |= bool(entry.get("finish_reason"))
        choice.failed |= entry.get("finish_reason") in _FAILURES or bool(entry.get("error"))
        self.cut_off |= choice.failed or entry.get("finish_reason") == "length"

    def _end(self) -> bool:
        unstopped = [index for index, choice in self.choices.items() if not choice.stopped]
        if unstopped and self._done and self.framing is Framing.SSE:
            # The SDK's stream helper waits for a finish_reason.
            endings = [{"index": index, "delta": {}, "finish_reason": "stop"} for index in unstopped]
            last = Frame(self.envelope | {"object": "chat.completion.chunk", "choices": endings})
            self._held.insert(next(at for at, frame in enumerate(self._held) if frame.is_done), last)
        if not self.failed:
            self._silence([index for index, choice in self.choices.items() if choice.failed])
        return self._done or not unstopped

    def _drop_drafts(self) -> None:
        self._silence(list(self.choices))

    def _silence(self, indexes: list[int]) -> None:
        for frame in self._held if indexes else ():
            for entry in (frame.data or {}).get("choices") or ():
                if int(entry.get("index") or 0) in indexes:
                    frame.raw = None
                    self._silenced(entry)

    def _silenced(self, entry: Json) -> Json:
        """Only the reason why it stopped is left."""
        for key in ("text", "delta" if self._part == "message" else "message"):
            entry.pop(key, None)
        entry |= {self._part: _only(entry.get(self._part) or {}, "role") | {"content": ""}, "logprobs": None}
        return entry

    def _changed(self, slot: Slot) -> None:
        super()._changed(slot)
        for entry in slot.frame.data["choices"]:
            if entry.get("logprobs"):
                entry["logprobs"] = None

    def _repeated(self, data: Any) -> None:
        for entry in data["choices"]:
            entry["delta"] = _only(entry["delta"], "content")

    def withhold(self, index: int, phrase: str, *, structured: bool) -> None:
        self.edit(index, [Edit(0, self.choices[index].length)])
        said: Json = {"content": None, "refusal": phrase} if structured else {"content": phrase}
        for frame in self._held:
            for entry in (frame.data or {}).get("choices") or ():
                if int(entry.get("index") or 0) == index:
                    frame.raw = None
                    entry |= {self._part: _only(entry.get(self._part) or {}, "role") | said, "logprobs": None}
                    entry["finish_reason"] = entry.get("finish_reason") and "stop"
                    said = {}


def _only(message: Json, kept: str) -> Json:
    for key in set(message) - {kept}:
        del message[key]
    return message
