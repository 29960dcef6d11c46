"""The model APIs that the guard reads, by the end of their path."""

from guard.core.decision import Reason
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.wire.anthropic import Anthropic
from guard.wire.bodies import Json
from guard.wire.chat import Chat
from guard.wire.dialect import Call, Dialect
from guard.wire.responses import Responses

DIALECTS: dict[str, Dialect] = {
    "/chat/completions": Chat(),
    "/responses": Responses(),
    "/messages": Anthropic(),
}
# These give answers too, in shapes that the guard cannot read.
_OTHERS = (
    "/completions", "/completion", "/chat", "/generate", ":generatecontent", ":streamgeneratecontent",
    "/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream", ":rawpredict",
    ":streamrawpredict",
)  # fmt: skip


class _Other(Chat):
    """Counted, so that traffic which has moved to another API is seen to be unguarded."""

    name = "other"

    def read(self, body: Json, settings: Settings) -> Call:
        changed = body.pop("guard", None) is not None
        return Call(body, Turn(""), Reason.UNRECOGNISED, changed)


def dialect_at(path: str) -> Dialect | None:
    # The Assistants API stores a message at a path that ends like Anthropic's.
    if "/threads/" in path:
        return None
    known = next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
    return known or (_Other() if path.endswith(_OTHERS) else None)
