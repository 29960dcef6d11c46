"""The model APIs that the guard reads, by the end of their path."""

from guard.wire.chat import Chat
from guard.wire.dialect import Dialect

DIALECTS: dict[str, Dialect] = {
    "/chat/completions": Chat(),
}


def dialect_at(path: str) -> Dialect | None:
    return next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
