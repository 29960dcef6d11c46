"""The settings of the processes, the log and the limits."""

from typing import Annotated

from pydantic import Field, SecretStr

from guard.core.settings.values import Count, Port, Seconds, Section, Share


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
