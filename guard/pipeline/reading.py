"""Reads the two bodies of an exchange, within the limits."""

from dataclasses import dataclass, replace

from guard.checks.citation.grounds import instruction
from guard.checks.conversation.chat import as_conversation
from guard.core.decision import Reason
from guard.core.errors import BadRequest, ExchangeError, TooLarge, UnreadableReply
from guard.core.ports import Headers
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.pipeline.examine import Terms
from guard.text.language import phrase_for
from guard.wire.bodies import Inflater, Json, TooDeep, header, parse
from guard.wire.dialect import Call, Dialect
from guard.wire.frames import Framing

_CITE_NATIVELY = (
    "Answer only from the documents provided, and cite them. If they do not hold the answer, reply with "
    "exactly this and nothing else:\n"
)


@dataclass(frozen=True, slots=True)
class Request:
    headers: Headers
    body: bytes
    # Why it was not read to its end.
    refusal: ExchangeError | None = None

    @property
    def size(self) -> int:
        """At most this many bytes are to be read: a small compressed body may hold a large one."""
        return (
            0 if self.refusal else len(self.body) * (1000 if header(self.headers, b"content-encoding") else 1)
        )


def read_body(request: Request, settings: Settings) -> Json:
    limit = settings.limits.body_bytes
    if request.refusal:
        raise request.refusal
    try:
        data = Inflater(header(request.headers, b"content-encoding"), limit).feed(request.body)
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
    call = dialect.read(read_body(request, settings), settings)
    if call.passes is Reason.UNRECOGNISED and settings.prompts.unrecognised == "refuse" and call.offers_tools:
        # An agent may still call its search tool, but may not answer without it.
        call.passes = None
    if len(call.turn.passages) > settings.limits.passages:
        raise TooLarge(f"The request has over {settings.limits.passages} passages.", limit="passages")
    call.stream |= not dialect.is_model and "event-stream" in header(request.headers, b"accept")
    call.turn = as_conversation(call.turn, trusts_history=dialect.is_model)
    return call


def terms_of(call: Call, dialect: Dialect, settings: Settings) -> tuple[Terms, str | None]:
    """The terms, and the instruction that the guard adds."""
    citation, turn = settings.citation, call.turn
    phrase = call.phrase or phrase_for(turn, settings.abstain)
    instructs = (
        dialect.is_model
        and settings.mode == "enforce"
        and citation.enabled
        and citation.source == "model"
        and turn.gated
        and not (call.asks_for_quote or call.structured or call.prefilled or turn.small_talk)
    )
    terms = Terms(
        phrase=phrase,
        cite=citation.enabled,
        asked=instructs or (call.asks_for_quote and not call.structured),
        keep=citation.keep_quote or call.asks_for_quote or not dialect.is_model,
        rewrite=call.asks_for_quote,
        limits=settings.limits,
    )
    if not instructs:
        return terms, None
    return terms, _CITE_NATIVELY + phrase if call.cites else instruction(phrase)


def abstention_text(call: Call, terms: Terms, settings: Settings) -> str:
    """An app with a phrase of its own compares the whole reply with it."""
    contact = None if call.phrase else settings.abstain.contact
    return f"{terms.phrase}\n{contact}" if contact else terms.phrase


def with_sources(turn: Turn, passages: tuple[Passage, ...] | None, settings: Settings) -> Turn:
    """An app that lists no sources may still have given its passages to the retrieval URL."""
    if len(passages or ()) > settings.limits.passages:
        raise UnreadableReply(f"The app gave over {settings.limits.passages} passages.", limit="passages")
    return replace(turn, passages=passages) if passages else turn


class ReplyReader:
    def __init__(self, headers: Headers, call: Call, dialect: Dialect, settings: Settings) -> None:
        streamed = call.stream and dialect.is_model
        self.reply = dialect.reply(Framing.of(header(headers, b"content-type"), streamed=streamed))
        self.size = 0
        self._limit = settings.limits.reply_bytes
        try:
            self._inflater = Inflater(header(headers, b"content-encoding"), self._limit)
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
