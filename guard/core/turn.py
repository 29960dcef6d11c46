"""What the guard reads from one request, whatever its dialect."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    id: str | None = None
    score: float | None = None
    # For showing the reader where it came from.
    title: str | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Turn:
    question: str
    passages: tuple[Passage, ...] = ()
    history: tuple[Message, ...] = ()
    # Evidence that was not retrieved: what the system prompt states, and the records that tools returned.
    facts: tuple[str, ...] = ()
    # False where relevance means nothing: a tool's record, or a later step over a part of the passages.
    gated: bool = True
    # A greeting, thanks, or a request to reword or for a person.
    small_talk: bool = False
    # It may be about no one passage: that, or a request to summarise or compare them.
    general: bool = False
    # The probability that it asks for general knowledge.
    trivia: float = 0.0
    # It asks for the bot's last answer in other words. That answer is the last of `facts`.
    rewords: bool = False
    # Every link that the model was shown, such as those in the tags around passages. They are no evidence.
    links: tuple[str, ...] = field(default=(), compare=False)

    @property
    def evidence(self) -> tuple[str, ...]:
        """All that an answer may rest on. A citation's `passage` indexes this."""
        return (*(passage.text for passage in self.passages), *self.facts)

    @property
    def size(self) -> int:
        return len(self.question) + sum(map(len, self.evidence))

    @property
    def last_reply(self) -> str:
        return self.history[-1].content if self.history and self.history[-1].role == "assistant" else ""

    @property
    def earlier_questions(self) -> list[str]:
        return [message.content for message in self.history if message.role == "user"]

    @property
    def typed(self) -> list[str]:
        """The user's own words, ending with the question."""
        return [*self.earlier_questions, self.question]


@dataclass(frozen=True, slots=True)
class Terms:
    """What was in force for one request: what the model was told, and what is to become of its quotes."""

    phrase: str
    # Someone asked for a quote, so a reply without one has failed.
    asked: bool = False
    keep: bool = False
    # The app looks for its quote in the passage, character for character.
    rewrite: bool = False
    # The history comes from the app, and not from the end user.
    trusts_history: bool = True
    # The reply is prose that has not left yet, so it can be trimmed or flagged.
    may_mend: bool = True


@dataclass(frozen=True, slots=True)
class Draft:
    """One reply of the model, before it is checked."""

    text: str
    # Quotes given beside the text. None: there was no place for any. Lines in the text count too.
    quotes: tuple[str, ...] | None = None
    refused: bool = False
    calls_tool: bool = False
    structured: bool = False
    # It is the logged answer, so what still looks like a quote line or reasoning is a part of it.
    replayed: bool = False
