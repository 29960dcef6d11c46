"""What the guard reads from one request, whatever its dialect."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    id: str | None = None
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    passages: tuple[Passage, ...] = ()
    history: tuple[Message, ...] = ()

    @property
    def evidence(self) -> tuple[str, ...]:
        """All that an answer may rest on. A citation's `passage` indexes this."""
        return tuple(passage.text for passage in self.passages)

    @property
    def earlier_questions(self) -> list[str]:
        return [message.content for message in self.history if message.role == "user"]


@dataclass(frozen=True, slots=True)
class Draft:
    """One reply of the model, before it is checked."""

    text: str
    # Quotes given beside the text. None: there was no place for any. Lines in the text count too.
    quotes: tuple[str, ...] | None = None
    refused: bool = False
    calls_tool: bool = False
    structured: bool = False
