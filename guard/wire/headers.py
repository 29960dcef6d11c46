"""The headers that may not pass as they came."""

from collections.abc import Collection, Iterable

from starlette.datastructures import MutableHeaders

# They describe the bytes that were sent, so they go when the body changes.
ABOUT_THE_BODY = frozenset(
    {"content-length", "content-encoding", "transfer-encoding", "etag", "content-md5", "content-digest"}
)
# With these, a reply could be a part of the answer, or one that was cached before it was guarded.
NARROWING = frozenset({"accept-encoding", "range", "if-none-match", "if-modified-since"})
# They name one request, so a second one with them would be refused, or given the first one's reply.
ONE_REQUESTS = frozenset({"idempotency-key", "x-idempotency-key", "x-client-request-id"})
HOP_BY_HOP = frozenset(
    [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "expect",
        "host",
    ]
)
OURS = ("x-guard-id", "x-guard-decision", "x-guard-reason", "x-guard-mended")


def copied(raw: Iterable[tuple[bytes, bytes]], without: Collection[str] = ()) -> MutableHeaders:
    """With the names in lower case, which Starlette takes for granted and not every app keeps to."""
    lowered = ((name.lower(), value) for name, value in raw)
    return MutableHeaders(raw=[pair for pair in lowered if pair[0].decode("latin-1") not in without])
