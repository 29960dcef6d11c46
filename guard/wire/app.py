"""A RAG app's own JSON, read by the configured paths."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from starlette.datastructures import Headers

from guard.core.decision import Reason
from guard.core.errors import BadRequest, ExchangeError, UnreadableReply
from guard.core.record import user_name
from guard.core.settings import App, Settings
from guard.core.turn import Message, Passage, Turn
from guard.text.sentences import Edit, edited, well_formed
from guard.wire.app_errors import error_event
from guard.wire.bodies import Json, dump, parse
from guard.wire.dialect import Call, Dialect
from guard.wire.frames import Frame, Framing
from guard.wire.paths import build, list_path, passages_in, places, values
from guard.wire.presets import with_preset
from guard.wire.reply import Reply

_ASSISTANT = ("assistant", "ai", "bot", "apimessage", "model", "chatbot")
# A shorter draft could stand in any field by chance.
_SHORTEST_COPY = 8
# As in "**ERROR**: ".
_LABEL_CHARS = 12

# `holder[key]` of a frame.
Place = tuple[Frame, Any, Any]


class AppDialect(Dialect):
    name = "app"

    def __init__(self, paths: App) -> None:
        self._paths = with_preset(paths)

    def has_question(self, query: Json) -> bool:
        return bool(places(self._paths.question, query))

    def may_hold_guard_object(self, body: bytes) -> bool:
        return False

    def read(self, body: Json, settings: Settings) -> Call:
        found = [holder[key] for holder, key in places(self._paths.question, body)]
        if not any(found) and _matches(self._paths.opener, body):
            return Call(body, Turn(""), Reason.CANNED_REPLY, sealed=True)
        if not found or not isinstance(found[-1], str) or not found[-1].strip():
            raise BadRequest(f"The request has no question at {self._paths.question} (app.question).")
        question = well_formed(found[-1])
        history = [message for entry in values(self._paths.history, body) for message in _messages(entry)]
        if history[-1:] == [Message("user", question)]:
            history.pop()
        users = filter(None, map(user_name, values(self._paths.user, body)))
        # RAGFlow streams unless told not to.
        asked = body.get("stream", self._paths.preset == "ragflow") or body.get("streaming")
        stream = bool(asked or body.get("response_mode") == "streaming")
        turn = Turn(question, history=tuple(history))
        return Call(body, turn, user=next(users, None), stream=stream, sealed=True)

    def retrieval_url(self, call: Call, headers: Headers) -> str | None:
        """Of use only where an abstention can be written without the app."""
        streams = call.stream or "event-stream" in headers.get("accept", "")
        return None if streams or self.made_up("") is None else self._paths.retrieval_url

    def retrieved(self, body: bytes) -> tuple[Passage, ...]:
        try:
            data = parse(body)
        except ValueError:
            raise UnreadableReply("The reply of app.retrieval_url is not JSON.") from None
        paths = self._paths
        path = paths.retrieval_passages or paths.passages
        if not places(list_path(path), data):
            raise UnreadableReply(f"The retrieval reply has nothing at {path} (app.retrieval_passages).")
        return tuple(passages_in(data, path, paths.retrieval_scores or paths.scores))

    def made_up(self, phrase: str) -> Json | None:
        """An abstention for when the app was never called, if the paths say enough to write one."""
        return build({self._paths.answer: phrase, list_path(self._paths.passages): []})

    def framing(self, call: Call, content_type: str) -> Framing:
        return Framing.of(content_type, streamed=False)

    def reply(self, framing: Framing) -> Reply:
        return AppReply(framing, self._paths)

    def abstention(self, call: Call, phrase: str, reply: Reply | None) -> tuple[Framing, bytes]:
        if reply is None:
            return Framing.JSON, dump(self.made_up(phrase))
        reply.withhold(0, phrase, structured=False)
        return reply.framing, reply.flush()

    def stream_error(self, error: ExchangeError) -> Frame:
        return error_event(self._paths.preset, error)


def _matches(path: str | None, data: Any) -> bool:
    return any(values(path, data))


def _messages(entry: Any) -> list[Message]:
    """One item of a history: a message, a pair of question and answer, or a bare question."""
    if isinstance(entry, dict):
        role = str(entry.get("role") or entry.get("type")).lower()
        entry = [role, entry.get("content") or entry.get("message") or entry.get("text")]
        said = [("assistant" if role in _ASSISTANT else "user", entry[1])]
    else:
        said = list(zip(("user", "assistant"), entry if isinstance(entry, list) else [entry], strict=False))
    return [Message(role, well_formed(text)) for role, text in said if isinstance(text, str)]


class AppReply(Reply):
    def __init__(self, framing: Framing, paths: App) -> None:
        super().__init__(framing)
        streamed = framing is not Framing.JSON
        self._answer_path = (streamed and paths.stream_answer) or paths.answer
        self._passages_path = (streamed and paths.stream_passages) or paths.passages
        self._scores_path = (streamed and paths.stream_scores) or paths.scores
        self._paths, self._traces = paths, paths.traces
        self._passages: dict[Passage, None] = {}
        self._found: list[Place] = []
        # Text that is not the answer: the model's reasoning, and what the app has taken back.
        self._reasoning: list[Place] = []
        self._replaced: list[Place] = []
        self._is_reasoning = False

    def _take(self, frame: Frame) -> None:
        data, paths = frame.data, self._paths
        found = [(frame, holder, key) for holder, key in places(self._answer_path, data)]
        if paths.error and places(paths.error, data):
            self.error = frame
            return _drop_draft(frame, found)
        for path, why in paths.unsupported.items():
            if _matches(path, data):
                raise UnreadableReply(why)
        if _matches(paths.canned, data):
            self.passes = Reason.CANNED_REPLY
        if _matches(paths.replacement, data):
            self._replaced, self._found = self._replaced + self._found, []
        self._is_reasoning |= _matches(paths.reasoning_start, data)
        self._is_reasoning &= not _matches(paths.reasoning_end, data)
        said = self._reasoning if self._is_reasoning else self._found
        said += [place for place in found if place[1][place[2]] is not None]
        self._passages |= dict.fromkeys(passages_in(data, self._passages_path, self._scores_path))
        named = b"event:error" in frame.fields.replace(b" ", b"")
        failed = named or (isinstance(data, dict) and (data.get("error") or data.get("event") == "error"))
        if failed and not any(holder[key] for _, holder, key in found):
            self.error = frame
        return None

    def _end(self) -> bool:
        if self._reasoning and not self._found:
            self._found = _emptied(self._reasoning[-1:])
        if not self._found or (self.framing is Framing.JSON and len(self._found) > 1):
            raise UnreadableReply(
                f"The app's reply has no single answer at {self._answer_path} (app.answer)."
            )
        self.passages = tuple(self._passages)
        choice = self.choices[0]
        if not all(isinstance(holder[key], str) for _, holder, key in self._found):
            raise UnreadableReply(
                f"What the app's reply has at {self._answer_path} (app.answer) is not text."
            )
        said = [place for place in self._found if place[1][place[2]]] or self._found[:1]
        pieces = [holder[key] for _, holder, key in said]
        growing = sum(b.startswith(a) and (b != a or len(a) > _SHORTEST_COPY) for a, b in pairwise(pieces))
        if growing and 2 * growing >= len(pieces) - 1:
            # Each event holds the whole answer so far. Only the last is checked, so all say what it says.
            choice.add(*said[-1])
            for frame, holder, key in said[:-1]:
                choice.repeat(frame, holder, key, 0, choice.length)
        elif len(pieces) > 2 and pieces[-1] == "".join(pieces[:-1]):
            for place in said[:-1]:
                choice.add(*place)
            choice.repeat(*said[-1], 0, choice.length)
        else:
            for place in said:
                choice.add(*place)
        # A client that knows nothing of replacements shows the first piece.
        for index, place in enumerate(self._replaced):
            choice.repeat(*place, 0, 0 if index else choice.length)
        return True

    def mend(self, index: int, edits: Sequence[Edit]) -> None:
        draft = self.choices[index].text
        self._clear(self._traces, draft, edited(draft, edits))
        self.edit(index, edits)

    def withhold(self, index: int, phrase: str, *, structured: bool) -> None:
        _emptied(self._reasoning)
        draft = self.choices[index].text
        self._clear((list_path(self._passages_path), *self._traces), draft, phrase)
        self.edit(index, [Edit(0, len(draft), phrase)])

    def _clear(self, emptied: Sequence[str], draft: str, instead: str) -> None:
        for frame in self._held:
            for holder, key in [place for path in emptied for place in places(path, frame.data)]:
                if isinstance(holder[key], list | str | dict):
                    holder[key], frame.raw = type(holder[key])(), None
            if len(draft.strip()) >= _SHORTEST_COPY and _scrub(frame.data, draft.strip(), instead):
                frame.raw = None


def _emptied(texts: list[Place]) -> list[Place]:
    for frame, holder, key in texts:
        holder[key], frame.raw = "", None
    return texts


def _drop_draft(error: Frame, texts: list[Place]) -> None:
    """An app may show its error as the answer. Any other text there is a draft that nobody has checked."""
    fields = error.data.values() if isinstance(error.data, dict) else ()
    for _, holder, key in texts:
        text = holder[key]
        said = [each for each in fields if isinstance(each, str) and each is not text and each in str(text)]
        if isinstance(text, str) and len(text) > max(map(len, said), default=0) + _LABEL_CHARS * bool(said):
            _emptied([(error, holder, key)])


def _scrub(data: Any, draft: str, phrase: str) -> bool:
    """Apps repeat the answer in histories and traces. Says whether there was a copy to replace."""
    changed, pending = False, [data]
    while pending:
        holder = pending.pop()
        if isinstance(holder, dict | list):
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                if isinstance(value, str) and draft in value:
                    holder[key], changed = value.replace(draft, phrase), True
                pending.append(value)
    return changed
