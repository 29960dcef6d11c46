"""Asks an LLM a question over passages, as an ordinary RAG app does. The guard changes only the base URL."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from guard.core.errors import ModelError
from guard.text.sentences import well_formed

# It permits a refusal, so that the unguarded bot is a fair one to compare with.
SYSTEM = (
    "Answer the question from the context, in one or two sentences. If it is not there, say you don't know."
)
# The small model rambles, and a CPU pays for each word.
LOCAL_MAX_TOKENS = 96
# An FAQ's own "Question:" line would otherwise read as part of the prompt's frame.
_BREAK_BEFORE_MARKER = re.compile(r"\n\s*(?=[#*_> ]*(?:(?:context|question)[*_ ]*:|\[\d+\]))", re.I)

History = Sequence[Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    guard_headers: dict[str, str]

    @property
    def decision(self) -> str:
        return self.guard_headers.get("x-guard-decision", "")

    @property
    def reason(self) -> str:
        return self.guard_headers.get("x-guard-reason", "")


class ChatError(ModelError):
    def __init__(self, message: str, guard_headers: dict[str, str]) -> None:
        super().__init__(message)
        self.guard_headers = guard_headers


def prompt(question: str, passages: Sequence[str]) -> str:
    numbered = (f"[{n}] {_BREAK_BEFORE_MARKER.sub(' ', text)}" for n, text in enumerate(passages, 1))
    return well_formed("Context:\n" + "\n\n".join(numbered) + f"\n\nQuestion: {' '.join(question.split())}")


class Chat:
    def __init__(self, base_url: str, model: str, max_tokens: int | None = None) -> None:
        # The SDK insists on a key, which local servers ignore. A retry would be counted as a second request.
        key = os.environ.get("OPENAI_API_KEY") or "none"
        # A company's HTTP_PROXY cannot reach this machine's own ports.
        http = openai.DefaultHttpxClient(
            trust_env=urlsplit(base_url).hostname not in ("127.0.0.1", "localhost")
        )
        self._client = openai.OpenAI(base_url=base_url, api_key=key, max_retries=0, http_client=http)
        self._url = self._client.base_url.copy_with(userinfo=b"")
        self._options: dict[str, Any] = {"model": model} | ({"max_tokens": max_tokens} if max_tokens else {})

    def ask(self, question: str, passages: Sequence[str], history: History = ()) -> Reply:
        messages: list[Any] = [
            {"role": "system", "content": SYSTEM},
            *history,
            {"role": "user", "content": prompt(question, passages)},
        ]
        try:
            raw = self._client.chat.completions.with_raw_response.create(messages=messages, **self._options)
        except openai.APIStatusError as error:
            cause = error.body.get("message") if isinstance(error.body, dict) else None
            hint = " Set OPENAI_API_KEY." if error.status_code == 401 else ""
            message = f"{self._url} replied {error.status_code}: {str(cause or error.message)[:300]}{hint}"
            raise ChatError(message, _guard_headers(error.response.headers)) from error
        except openai.APIConnectionError as error:
            raise ChatError(
                f"Cannot reach {self._url}. Check the URL, and that it is running.", {}
            ) from error
        try:
            return Reply(raw.parse().choices[0].message.content or "", _guard_headers(raw.headers))
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise ChatError(f"{self._url} sent no chat completion. Does the URL end in /v1?", {}) from error


def _guard_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.startswith("x-guard-")}
