"""The settings that say where the guard stands, and how it reads what passes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from guard.core.settings.values import JsonPath, Marker, Section, Url, Word, _template


class Upstream(Section):
    url: Url | None = None
    """The LLM API or the app. The request's path is appended; a `/v1` on both is not doubled."""
    kind: Annotated[Literal["model", "app"], Word] = "model"
    """`model`: between the app and its LLM. `app`: between the users and the app."""
    websockets: tuple[str, ...] = ()
    """Routes whose WebSockets are relayed, unchecked. In `enforce` mode the proxy refuses all others."""


class Prompts(Section):
    template: Annotated[str, AfterValidator(_template)] | None = None
    """Your app's prompt, pasted, with `{context}` and, if it holds the question, `{question}`."""
    context_start: Marker | None = None
    """In place of a template: the text just before the passages."""
    context_end: Marker | None = None
    """The text just after them. Unset: they run to `question_start` or to the message's end."""
    question_start: Marker | None = None
    """The text just before the question. Unset: the rest of the last user message is the question."""
    unrecognised: Annotated[Literal["pass", "refuse"], Word] = "pass"
    """What happens to a model request in which no passages can be found."""

    @model_validator(mode="after")
    def _one_declaration(self) -> Self:
        if self.template and (self.context_start or self.context_end or self.question_start):
            raise ValueError("give either a template or markers, not both")
        if (self.context_end or self.question_start) and not self.context_start:
            raise ValueError("context_end and question_start need context_start too")
        return self


class App(Section):
    preset: Annotated[Literal["dify", "anythingllm", "ragflow", "flowise", "langserve"] | None, Word] = None
    """Fills in the routes and paths of a well-known app. Any that you set yourself win."""
    routes: tuple[str, ...] = ("/chat",)
    """The app's guarded routes."""
    question: JsonPath = "$.question"
    """The question, in the request."""
    answer: JsonPath = "$.answer"
    """The answer, in the reply."""
    passages: JsonPath = "$.sources[*].text"
    """The passages, in the reply."""
    scores: JsonPath | None = None
    """The app's own score for each passage, in place of the reranker's. Set `gate.min_score` to suit."""
    history: JsonPath | None = None
    """The earlier messages, in the request, so that a follow-up is gated with them."""
    user: JsonPath | None = None
    """The end user's id, in the request, so that their records can be deleted."""
    stream_answer: JsonPath | None = None
    """The answer's text, in each event of a stream. Unset: as `answer`."""
    stream_passages: JsonPath | None = None
    """The passages, in an event of a stream. Unset: as `passages`."""
    stream_scores: JsonPath | None = None
    """The scores, in that event. Unset: as `scores`."""
    error: JsonPath | None = None
    """Matches a reply or event in which the app reports a failure under status 200. It is passed on."""
    opener: JsonPath | None = None
    """Matches a request with no question that only opens a session. It passes as `canned_reply`."""
    canned: JsonPath | None = None
    """Has a value in a reply or event whose answer a person wrote. It passes as `canned_reply`."""
    replacement: JsonPath | None = None
    """Matches an event whose text takes the place of the answer so far."""
    reasoning_start: JsonPath | None = None
    """Matches the event from which the text is the model's reasoning, and not its answer."""
    reasoning_end: JsonPath | None = None
    """Matches the event from which the text is the answer again."""
    unsupported: dict[JsonPath, str] = Field(default={})
    """Replies that cannot be checked: each path that matches one, with the error to give in its place."""
    traces: tuple[JsonPath, ...] = ()
    """Other places that give a draft away, such as audio or an agent's steps. An abstention empties them."""
    retrieval_url: Url | None = None
    """Gets a copy of each request and replies with passages, so that the gate runs before the app."""
    retrieval_passages: JsonPath | None = None
    """The passages in the retrieval reply. Unset: as `passages`."""
    retrieval_scores: JsonPath | None = None
    """The scores in the retrieval reply. Unset: as `scores`."""
