"""Reads the two bodies of an exchange, within the limits."""

from collections import Counter
from dataclasses import dataclass, replace

from starlette.datastructures import Headers

from guard.core.decision import Reason
from guard.core.errors import BadRequest, ExchangeError, TooLarge, UnreadableReply
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.text.links import LINK
from guard.wire.bodies import Inflater, Json, TooDeep, dump, parse
from guard.wire.dialect import Call, Dialect


@dataclass(frozen=True, slots=True)
class Request:
    headers: Headers
    body: bytes
    # Why it was not read to its end.
    refusal: ExchangeError | None = None

    @property
    def size(self) -> int:
        """At most this many bytes are to be read: a small compressed body may hold a large one."""
        return 0 if self.refusal else len(self.body) * (1000 if "content-encoding" in self.headers else 1)


def read_body(request: Request, settings: Settings) -> Json:
    limit = settings.limits.body_bytes
    if request.refusal:
        raise request.refusal
    try:
        data = Inflater(request.headers.get("content-encoding", ""), limit).feed(request.body)
        body = parse(data, settings.limits.json_depth)
    except TooDeep:
        raise BadRequest("The request's JSON is nested too deeply.", limit="json_depth") from None
    except OverflowError:
        raise TooLarge(f"The request is over {limit} bytes.", limit="body_bytes") from None
    except ValueError as error:
        raise BadRequest(f"The request's body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise BadRequest("The request's body should be a JSON object.")
    return body


def read_call(request: Request, dialect: Dialect, settings: Settings) -> Call:
    body = read_body(request, settings)
    links = Counter(LINK.findall(dump(body).decode()))
    call = dialect.read(body, settings)
    # The model's own links may stand in its reasoning, or have been flagged.
    replies = (each.content for each in call.turn.history if each.role == "assistant")
    call.turn = replace(call.turn, links=tuple(links - Counter(LINK.findall(" ".join(replies)))))
    if call.passes is Reason.UNRECOGNISED and settings.prompts.unrecognised == "refuse" and call.offers_tools:
        # An agent may still call its search tool, but may not answer without it.
        call.passes = None
    if len(call.turn.passages) > settings.limits.passages:
        raise TooLarge(f"The request has over {settings.limits.passages} passages.", limit="passages")
    return call


def with_sources(turn: Turn, passages: tuple[Passage, ...] | None, settings: Settings) -> Turn:
    """An app that lists no sources may still have given its passages to the retrieval URL."""
    if len(passages or ()) > settings.limits.passages:
        raise UnreadableReply(f"The app gave over {settings.limits.passages} passages.", limit="passages")
    links = (*turn.links, *(passage.url for passage in passages or () if passage.url))
    return replace(turn, passages=passages, links=links) if passages else turn


class ReplyReader:
    def __init__(self, headers: Headers, call: Call, dialect: Dialect, settings: Settings) -> None:
        self.reply = dialect.reply(dialect.framing(call, headers.get("content-type", "")))
        self.reply.hides_passages, self.size = call.hides_passages, 0
        self._limit = settings.limits.reply_bytes
        try:
            self._inflater = Inflater(headers.get("content-encoding", ""), self._limit)
        except ValueError as error:
            raise UnreadableReply(f"The upstream's reply was withheld: {error}.") from None

    def feed(self, chunk: bytes) -> None:
        try:
            data = self._inflater.feed(chunk)
        except OverflowError:
            raise UnreadableReply(f"The reply is over {self._limit} bytes.", limit="reply_bytes") from None
        except ValueError as error:
            raise UnreadableReply(f"The upstream's reply was withheld: {error}.") from None
        self.size += len(data)
        self.reply.feed(data)
