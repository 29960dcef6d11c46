"""The settings of the processes, the log and the limits."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, IPvAnyNetwork, SecretStr, model_validator

from guard.core.settings.values import Count, Port, Seconds, Section, Share, Word, country_code

Role = Annotated[Literal["viewer", "labeller", "admin"], Word]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class Server(Section):
    host: str = "127.0.0.1"
    """Where the proxy listens."""
    port: Port = 8080
    """The users' port."""
    workers: Count = 1
    """Serving processes. Each loads its own models."""


class Store(Section):
    url: str = "sqlite:///guard.db"
    """Where decisions are logged: SQLite, or `postgresql://user:password@host/name`."""
    text: bool = True
    """False keeps only scores and decisions: no question, passage, answer or user id."""
    text_days: Annotated[float, Field(gt=0)] | None = 30
    """Text is deleted after this many days, unless a person has labelled it. Null keeps it."""
    labelled_text_days: Annotated[float, Field(gt=0)] | None = None
    """The same for text that a person has labelled, with its notes. The verdicts stay."""
    mask: bool = False
    """Replace e-mail addresses and phone, card, bank and national numbers before text is stored."""
    mask_countries: tuple[Annotated[str, AfterValidator(country_code)], ...] = (
        "US", "GB", "CA", "AU", "IN", "DE", "FR", "ES", "IT", "NL", "BR", "CN",
    )  # fmt: skip
    """Whose national numbers are masked, and whose phone numbers where they have no country code."""


class Audit(Section):
    rate: Share = 0.1
    """The chance that an answer, an abstention or a reply to small talk is drawn for the random audit."""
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
    """Protects the admin port's pages and API. Whoever has it is an admin."""
    feedback_token: SecretStr | None = None
    """For your app. It can only send users' thumbs."""
    user_header: HeaderName | None = None
    """The header in which your sign-in proxy names the person, such as `X-Forwarded-Email`."""
    groups_header: HeaderName | None = None
    """The header in which it lists their groups, with commas between."""
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    """The addresses or networks from which those headers are believed."""
    roles: dict[str, Role] = Field(default={})
    """`viewer`, `labeller` or `admin`, by person or group: `{ann@example.com: admin, "group:hr": viewer}`."""
    default_role: Role | None = "labeller"
    """For anyone else whom the proxy names. Null keeps them out."""
    sign_out_url: Annotated[str, Field(pattern=r"^(/|https?://)")] | None = None
    """Your proxy's page for signing out, such as `/oauth2/sign_out`."""

    @model_validator(mode="after")
    def _admits_whom_it_seems_to(self) -> Self:
        if self.user_header and not self.trusted_proxies:
            raise ValueError("user_header needs trusted_proxies, such as [10.0.0.7], or anyone could send it")
        tokens = [token.get_secret_value().strip() for token in (self.token, self.feedback_token) if token]
        if len(set(tokens)) < len(tokens):
            raise ValueError("needs a feedback_token that differs from token")
        return self


class Limits(Section):
    body_bytes: Count = 16 * 2**20
    """A guarded request's body, before and after decompression."""
    reply_bytes: Count = 32 * 2**20
    """A guarded reply, before and after decompression."""
    upstream_seconds: Seconds = 600
    """One guarded upstream call, first byte to last."""
    check_seconds: Seconds = 30
    """One check, with its wait in the queue."""
    wait_seconds: Seconds = 0.5
    """Requests are refused while the queue stands longer than this. A burst may wait four times as long."""
    scoring_queue: Count = 1024
    """Checks of one kind waiting or running in one worker."""
    in_flight: Count = 2048
    """Guarded requests under way in one worker."""
    header_seconds: Seconds = 20
    """For a client to send a request's headers, from their first byte."""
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
