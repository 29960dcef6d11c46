"""The settings of the checks, and of what a user sees when one fails."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from guard.core.settings.values import (
    Count,
    Marker,
    Seconds,
    Section,
    Share,
    Url,
    Word,
    holds_text,
    language_code,
)

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_CHECKER = "builtin"
# A stock NLI model, which an offline guard may hold from an earlier release.
STOCK_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
# Chosen by benchmarks/gate.py.
DEFAULT_MIN_SCORE = -6.5
DEFAULT_READER = "deepset/roberta-base-squad2"
# Chosen by benchmarks/gate_reader.py.
DEFAULT_READER_MIN_SCORE = 0.17
DEFAULT_MAX_WINDOWS = 32


class Abstain(Section):
    phrase: Annotated[str, Field(min_length=1)] = "I don't know based on the provided documents."
    """The exact reply of every abstention."""
    phrases: dict[Annotated[str, AfterValidator(language_code)], Annotated[str, Field(min_length=1)]] = Field(
        default={}
    )
    """The phrase for questions in other languages, by code: `{de: "Das weiß ich nicht."}`."""
    contact: Annotated[str, Field(min_length=1)] | None = None
    """A line that follows the phrase, such as `Ask hr@example.com.`"""
    keep_pointer: bool = False
    """Keep a refusal's "ask the people team" after the phrase, where the passages support it."""


class Mending(Section):
    notice: Marker = "[Part of this answer was left out, because the documents do not support it.]"
    """Ends an answer that `on_failure: trim` has shortened."""
    mark: Annotated[str, AfterValidator(holds_text)] = "[unverified: {text}]"
    """What `on_failure: flag` makes of an unsupported sentence, which stands at `{text}`."""


class Gate(Section):
    enabled: bool = True
    """Abstain when no passage is relevant enough."""
    model: str = DEFAULT_RERANKER
    """Any cross-encoder, by name or folder. With `url`, the name that the server knows it by."""
    min_score: float | None = None
    """The lowest score that passes, in the scorer's scale. Unset: the default for the default models."""
    below: Annotated[Literal["verify", "abstain"], Word] | None = None
    """Below `min_score`, `verify` asks for a second opinion. Unset: `abstain` if you set `min_score`."""
    scorer: str | None = None
    """The scorer that `min_score` was tuned on. `guard tune --write` sets it; another brings a warning."""
    max_windows: Count = DEFAULT_MAX_WINDOWS
    """The most windows of text scored for one request. Past it, those closest in words are chosen."""
    reader: bool = False
    """Also look for the answer in the best passage, to stop near misses. The score is then from 0 to 1."""
    reader_model: str = DEFAULT_READER
    """An extractive question-answering model that can say "no answer", by name or folder."""
    languages: tuple[Annotated[str, AfterValidator(language_code)], ...] | None = None
    """What the scorer can read; other text is reported. Unset: `[en]` for the default models, else all."""
    url: Url | None = None
    """A reranking server, in place of a local model. `/rerank` is added unless the path has it."""
    api: Annotated[Literal["tei", "cohere"], Word] = "cohere"
    """That server's format. `cohere` is also Jina's, vLLM's and llama.cpp's."""
    api_key: SecretStr | None = None
    """Best given as `GUARD_GATE__API_KEY`."""
    timeout: Seconds = 10
    """Seconds for one request to that server, with any wait that its `Retry-After` asks for."""
    fail_open: bool = False
    """Let the request go on when this check breaks."""

    @model_validator(mode="after")
    def _reader_is_local(self) -> Self:
        if self.reader and self.url:
            raise ValueError("the reader combines its score with a local reranker's. Unset reader or url")
        return self

    @property
    def threshold(self) -> float:
        default = DEFAULT_READER_MIN_SCORE if self.reader else DEFAULT_MIN_SCORE
        return default if self.min_score is None else self.min_score


class Citation(Section):
    enabled: bool = True
    """Abstain unless the answer rests on a quote from the passages."""
    source: Annotated[Literal["model", "guard"], Word] = "model"
    """Who supplies the quote. `guard` finds the supporting sentence itself, for models too small to quote."""
    keep_quote: bool = False
    """Leave the `Quote:` lines in the reply."""
    show: Annotated[Literal["none", "footnotes", "field"], Word] = "none"
    """`footnotes` ends the answer with its sources; `field` adds them to the reply as a `guard` object."""
    heading: Marker = "Sources:"
    """The line above the footnotes."""
    literals: bool | None = None
    """Abstain on a link, address, phone number or name in code that nobody gave. Unset: as `enabled`."""
    fail_open: bool = False
    """Deliver the answer when this check, or that of literals, breaks."""

    @property
    def checks_literals(self) -> bool:
        return self.enabled if self.literals is None else self.literals


class Faithfulness(Section):
    mode: Annotated[Literal["off", "monitor", "enforce"], Word] = "monitor"
    """`monitor` checks after replying; `enforce` checks first, and abstains."""
    checker: Annotated[Literal["local", "upstream", "judge", "cascade"], Word] = "local"
    """`upstream` asks the request's own LLM and `judge` another; `cascade` asks if `local` is in doubt."""
    upstream_model: Annotated[str, Field(min_length=1)] | None = None
    """The upstream's model that judges, such as a cheaper one. Unset: the one that the request names."""
    model: str = DEFAULT_CHECKER
    """The local checker: `builtin`, or any NLI cross-encoder by name or folder."""
    max_risk: Share = 0.85
    """The highest probability of an unsupported claim that passes."""
    scorer: str | None = None
    """The checker that `max_risk` was tuned on. `guard tune --write` sets it; another brings a warning."""
    fail_open: bool = False
    """Deliver the answer when this check breaks."""


class Judge(Section):
    base_url: Url | None = None
    """Any OpenAI-compatible server. Unset: OpenAI's own."""
    model: str | None = None
    """The judge's model name."""
    api_key: SecretStr | None = None
    """Best given as `GUARD_JUDGE__API_KEY`."""
    temperature: float | None = 0
    """Of every judge, the upstream too. It is left out if null, or once the model has refused it."""
    timeout: Seconds = 20
    """Seconds for one verdict of any judge, retries included."""


class Streaming(Section):
    release: Annotated[Literal["hold", "sentence"], Word] = "hold"
    """`hold` sends a streamed answer once all of it is checked; `sentence` sends each sentence once it is."""
    notice: str = "[The rest of this answer was withheld, because the documents do not support it.]"
    """Ends a stream whose first sentences had left when a later one failed."""
    keep_alive_seconds: Seconds = 2
    """How often a held stream gets a comment. The headers wait this long for the decision."""
