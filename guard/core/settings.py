"""Every setting, with its default. The descriptions are the reference in the docs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import jsonpath
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from guard.core.decide import Policy
from guard.core.findings import Check
from guard.core.languages import LANGUAGES
from guard.core.presets import PRESETS
from guard.core.template import parse_template

DEFAULT_PROFILE = "default"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
# Chosen by benchmarks/gate.py.
DEFAULT_MIN_SCORE = -6.5
DEFAULT_READER = "deepset/roberta-base-squad2"
# Chosen by benchmarks/gate_reader.py.
DEFAULT_READER_MIN_SCORE = 0.17
DEFAULT_MAX_WINDOWS = 32


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("needs a full URL, such as http://localhost:11434/v1")
    return url


def _json_path(path: str) -> str:
    try:
        jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"is not a JSONPath ({error.args[0]}), such as $.sources[*].text") from None
    return path


def _template(source: str) -> str:
    parse_template(source)
    return source


def _marker(text: str) -> str:
    if not text.strip():
        raise ValueError('needs visible text, such as "BEGIN NOTES"')
    return text


def _language(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError("is not a language that can be detected. Use a two-letter code, such as de or ja")
    return code


def _word(value: object) -> object:
    return "off" if value is False else value.strip().lower() if isinstance(value, str) else value


Url = Annotated[str, AfterValidator(_http_url)]
JsonPath = Annotated[str, AfterValidator(_json_path)]
Marker = Annotated[str, AfterValidator(_marker)]
Word = BeforeValidator(_word)
Mode = Annotated[Literal["enforce", "shadow", "off"], Word]
OnFailure = Annotated[Literal["abstain", "retry"], Word]
Port = Annotated[int, Field(ge=0, le=65535)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Server(Section):
    host: str = "127.0.0.1"
    """Where the proxy listens."""
    port: Port = 8080
    """The users' port."""
    workers: Count = 1
    """Serving processes. Each loads its own models."""


class Upstream(Section):
    url: Url | None = None
    """The LLM API or the app. The request's path is appended; a `/v1` on both is not doubled."""
    kind: Annotated[Literal["model", "app"], Word] = "model"
    """`model`: between the app and its LLM. `app`: between the users and the app."""
    websockets: tuple[str, ...] = ()
    """Routes whose WebSockets are relayed, unchecked. In `enforce` mode the proxy refuses all others."""


class Abstain(Section):
    phrase: Annotated[str, Field(min_length=1)] = "I don't know based on the provided documents."
    """The exact reply of every abstention."""
    phrases: dict[Annotated[str, AfterValidator(_language)], Annotated[str, Field(min_length=1)]] = {}
    """The phrase for questions in other languages, by code: `{de: "Das weiß ich nicht."}`."""
    contact: Annotated[str, Field(min_length=1)] | None = None
    """A line that follows the phrase, such as `Ask hr@example.com.`"""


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


class Gate(Section):
    enabled: bool = True
    """Abstain when no passage is relevant enough."""
    model: str = DEFAULT_RERANKER
    """Any cross-encoder, by name or folder. With `url`, the name that the server knows it by."""
    min_score: float | None = None
    """The lowest score that passes, in the scorer's scale. Unset: the default for the default models."""
    scorer: str | None = None
    """The scorer that `min_score` was tuned on. `guard tune --write` sets it; another brings a warning."""
    max_windows: Count = DEFAULT_MAX_WINDOWS
    """The most windows of text scored for one request. Past it, those closest in words are chosen."""
    reader: bool = False
    """Also look for the answer in the best passage, to stop near misses. The score is then from 0 to 1."""
    reader_model: str = DEFAULT_READER
    """An extractive question-answering model that can say "no answer", by name or folder."""
    languages: tuple[Annotated[str, AfterValidator(_language)], ...] | None = None
    """What the scorer can read; other text is reported. Unset: `[en]` for the default models, else all."""
    url: Url | None = None
    """A reranking server, in place of a local model. `/rerank` is added unless the path has it."""
    api: Annotated[Literal["tei", "cohere"], Word] = "cohere"
    """That server's format. `cohere` is also Jina's, vLLM's and llama.cpp's."""
    api_key: SecretStr | None = None
    """Best given as `GUARD_GATE__API_KEY`."""
    timeout: Seconds = 10
    """Seconds for one request to that server."""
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
    fail_open: bool = False
    """Deliver the answer when this check breaks."""


class Faithfulness(Section):
    mode: Annotated[Literal["off", "monitor", "enforce"], Word] = "monitor"
    """`monitor` checks after replying; `enforce` checks first, and abstains."""
    checker: Annotated[Literal["local", "judge", "cascade"], Word] = "local"
    """`local` needs no key; `judge` asks an LLM; `cascade` asks it only about doubtful claims."""
    model: str = DEFAULT_NLI
    """The local checker's NLI cross-encoder, by name or folder."""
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
    """Set it to null for a model that takes none."""
    timeout: Seconds = 20
    """Seconds for one verdict, retries included."""


class Streaming(Section):
    release: Annotated[Literal["hold", "sentence"], Word] = "hold"
    """`hold` sends a streamed answer once all of it is checked; `sentence` sends each sentence once it is."""
    notice: str = "[The rest of this answer was withheld, because the documents do not support it.]"
    """Ends a stream whose first sentences had left when a later one failed."""
    keep_alive_seconds: Seconds = 2
    """How often a held stream gets a comment. The headers wait this long for the decision."""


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
    traces: tuple[JsonPath, ...] = ()
    """Other places that give a draft away, such as audio or an agent's steps. An abstention empties them."""
    retrieval_url: Url | None = None
    """Gets a copy of each request and replies with passages, so that the gate runs before the app."""
    retrieval_passages: JsonPath | None = None
    """The passages in the retrieval reply. Unset: as `passages`."""
    retrieval_scores: JsonPath | None = None
    """The scores in the retrieval reply. Unset: as `scores`."""

    @model_validator(mode="after")
    def _fill_from_preset(self) -> Self:
        # They stay marked as unset, so that a profile with another preset does not inherit them.
        for name, value in PRESETS.get(self.preset or "", {}).items():
            if name not in self.model_fields_set:
                self.__dict__[name] = value
        return self


class Store(Section):
    url: str = "sqlite:///guard.db"
    """Where decisions are logged: SQLite, or `postgresql://user:password@host/name`."""
    text: bool = True
    """False keeps only scores and decisions: no question, passage, answer or user id."""
    text_days: Annotated[float, Field(gt=0)] | None = 30
    """Text is deleted after this many days, unless a person has labelled it. Null keeps it."""


class Audit(Section):
    rate: Share = 0.1
    """Each answered or abstained request's chance of being drawn for the random audit."""
    judge_per_day: Annotated[int, Field(ge=0)] = 200
    """With `judge.model` set, the most audited requests that the judge labels in a UTC day."""
    window_days: Count = 30
    """The rates cover this many days."""


class Admin(Section):
    host: str = "127.0.0.1"
    """Where the admin port listens."""
    port: Port = 8081
    """Serves metrics and health checks."""
    token: SecretStr | None = None
    """Protects the admin port's pages and API."""


class Limits(Section):
    body_bytes: Count = 16 * 2**20
    """A guarded request's body, before and after decompression."""
    reply_bytes: Count = 32 * 2**20
    """A guarded reply, before and after decompression."""
    upstream_seconds: Seconds = 600
    """One guarded upstream call, first byte to last."""
    check_seconds: Seconds = 30
    """One check, with its wait in the queue."""
    scoring_queue: Count = 1024
    """Checks of one kind waiting or running in one worker."""
    in_flight: Count = 2048
    """Guarded requests under way in one worker."""
    client_seconds: Seconds = 60
    """For a client to send its whole body, and to take each part of the reply."""
    json_depth: Annotated[int, Field(gt=0, le=256)] = 128
    """Levels of nesting in a request."""
    passages: Count = 10_000
    """Passages in one request, or in an app's reply."""
    quotes: Count = 100
    """Quotes in one answer."""
    quote_chars: Count = 20_000
    """Characters in one quote."""


class Profile(Section):
    """One bot among several. What it does not set, it takes from the top level."""

    prefix: Annotated[str, Field(pattern=r"^/[^/]")] | None = None
    """Requests under this path are this bot's. The prefix is removed before forwarding."""
    models: tuple[str, ...] = ()
    """Or those that name one of these models; `*` matches anything."""
    mode: Mode = "enforce"
    on_failure: OnFailure = "abstain"
    corpus_version: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    upstream: Upstream = Upstream()
    abstain: Abstain = Abstain()
    gate: Gate = Gate()
    citation: Citation = Citation()
    faithfulness: Faithfulness = Faithfulness()
    streaming: Streaming = Streaming()
    prompts: Prompts = Prompts()
    app: App = App()

    @model_validator(mode="after")
    def _can_be_chosen(self) -> Self:
        if not self.prefix and not self.models:
            raise ValueError("needs a prefix or models, or no request would reach it")
        return self


class Settings(Section):
    mode: Mode = "enforce"
    """`shadow` measures everything and changes nothing. `off` only forwards: the switch for an incident."""
    on_failure: OnFailure = "abstain"
    """`retry` asks the model once more, saying what was wrong with its quote or its claim."""
    device: Annotated[Literal["cpu", "cuda"], Word] = "cpu"
    """Where local models run: `cpu` on ONNX Runtime, `cuda` on sentence-transformers."""
    corpus_version: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Your name for the present state of the documents. It is logged with each decision."""
    server: Server = Server()
    upstream: Upstream = Upstream()
    abstain: Abstain = Abstain()
    prompts: Prompts = Prompts()
    gate: Gate = Gate()
    citation: Citation = Citation()
    faithfulness: Faithfulness = Faithfulness()
    judge: Judge = Judge()
    streaming: Streaming = Streaming()
    app: App = App()
    store: Store = Store()
    audit: Audit = Audit()
    admin: Admin = Admin()
    limits: Limits = Limits()
    profiles: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], Profile] = {}
    """Named bots, each chosen by route or by model."""

    @model_validator(mode="after")
    def _profiles_are_distinct(self) -> Self:
        prefixes = [p.prefix.rstrip("/").lower() for p in self.profiles.values() if p.prefix]
        if DEFAULT_PROFILE in self.profiles or len(set(prefixes)) < len(prefixes):
            raise ValueError(
                f'each profile needs a prefix of its own, and a name other than "{DEFAULT_PROFILE}"'
            )
        if self.profiles:
            self.bots()
        return self

    @model_validator(mode="after")
    def _judge_is_named(self) -> Self:
        if self.faithfulness.mode != "off" and self.faithfulness.checker != "local" and not self.judge.model:
            raise ValueError(
                f'faithfulness.checker is "{self.faithfulness.checker}", but judge.model is not set'
            )
        return self

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate(merged(self.model_dump(exclude_unset=True), changes))

    def bots(self) -> dict[str, Self]:
        """The whole settings of each bot, by the name of its profile."""
        base = self.model_dump(exclude_unset=True, exclude={"profiles"})
        bots = {DEFAULT_PROFILE: self.model_validate(base)}
        for name, profile in self.profiles.items():
            own = profile.model_dump(exclude_unset=True, exclude={"prefix", "models"})
            bots[name] = self.model_validate(merged(base, own))
        return bots

    @property
    def has_upstream(self) -> bool:
        return any(bot.upstream.url for bot in self.bots().values())

    @property
    def policy(self) -> Policy:
        checks: dict[Check, tuple[bool, bool]] = {
            Check.GATE: (self.gate.enabled, self.gate.fail_open),
            Check.CITATION: (self.citation.enabled, self.citation.fail_open),
            Check.FAITHFULNESS: (self.faithfulness.mode == "enforce", self.faithfulness.fail_open),
        }
        return Policy(
            min_score=self.gate.threshold,
            max_risk=self.faithfulness.max_risk,
            enforced=tuple(check for check, (enforced, _) in checks.items() if enforced),
            fail_open=tuple(check for check, (_, fail_open) in checks.items() if fail_open),
        )


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result
