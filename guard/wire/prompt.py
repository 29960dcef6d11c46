"""A model request's text, whatever its dialect."""

from dataclasses import dataclass, field
from typing import Any

from guard.core.decision import Reason
from guard.core.turn import Message, Passage, Turn
from guard.text.sentences import well_formed


@dataclass(slots=True)
class Prompt:
    # Roles are system, user, assistant and tool.
    messages: list[Message] = field(default_factory=list)
    # Passages in fields or blocks of their own, which an end user cannot type. None: there is no such field.
    documents: list[Passage] | None = None
    # The request's `guard` object.
    given: Any = None
    offers_tools: bool = False

    def say(self, role: str, text: str) -> None:
        self.messages.append(Message("system" if role == "developer" else role, well_formed(text)))


@dataclass(frozen=True, slots=True)
class Recognised:
    turn: Turn
    passes: Reason | None = None
    asks_for_quote: bool = False
    phrase: str | None = None


def passage_of(text: Any, *, id: Any = None, title: Any = None, url: Any = None) -> Passage:
    """From fields that may hold anything."""
    id, title, url = (
        well_formed(each[:2000]) if each and isinstance(each, str) else None for each in (id, title, url)
    )
    return Passage(well_formed(text).strip() if isinstance(text, str) else "", id, None, title, url)


def text_of(content: Any) -> str:
    """A message's content, which is a string or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise TypeError("content")
    return "\n".join(part if isinstance(part, str) else part.get("text") or "" for part in content)


def listed(value: Any) -> list[Any]:
    """An empty string or object can be looped over too, but not added to."""
    if not isinstance(value, list):
        raise TypeError("not a list")
    return value


def appended(content: Any, text: str, part_type: str = "text") -> Any:
    if isinstance(content, list):
        return [*content, {"type": part_type, "text": text}]
    return f"{content}\n\n{text}" if content else text
