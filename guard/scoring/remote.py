"""A reranker on another server: Text Embeddings Inference, or the shape that Cohere, Jina and vLLM share."""

import time
from collections.abc import Sequence
from typing import Annotated, Any

import httpx
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from guard.core.errors import ModelError
from guard.core.retry_after import retry_after
from guard.core.settings import Gate
from guard.text.sentences import well_formed

# Some servers repeat each document beside its score.
_REPLY_BYTES = 8 * 2**20
# One wrong header must not shut the gate for hours.
_LONGEST_REST = 300
_TRIES = 3


class _Ranked(BaseModel, strict=True, allow_inf_nan=False):
    index: int
    score: Annotated[float, Field(validation_alias=AliasChoices("relevance_score", "score"))]


class _Results(BaseModel):
    results: list[_Ranked]


_TEI = TypeAdapter(list[_Ranked])


def remote_name(gate: Gate) -> str:
    """It goes into logs, so it leaves out the URL's password and query."""
    url = _endpoint(gate).copy_with(userinfo=b"", query=None, fragment=None)
    return f"{gate.model} at {url}" if "model" in gate.model_fields_set else f"the reranker at {url}"


def _endpoint(gate: Gate) -> httpx.URL:
    url = httpx.URL(gate.url or "")
    return url if "rerank" in url.path else url.copy_with(path=f"{url.path.rstrip('/')}/rerank")


class RemoteReranker:
    def __init__(self, gate: Gate) -> None:
        self.name, self._gate, self._url = remote_name(gate), gate, _endpoint(gate)
        key = gate.api_key.get_secret_value().strip() if gate.api_key else ""
        self._client = httpx.Client(headers={"authorization": f"Bearer {key}"} if key else {})
        # The server has asked that nobody call it before this time.
        self._resting_until = 0.0

    def score(self, question: str, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        reply = self._post(self._request(well_formed(question), [well_formed(text) for text in texts]))
        try:
            tei = self._gate.api == "tei"
            ranked = _TEI.validate_json(reply) if tei else _Results.model_validate_json(reply).results
        except ValidationError:
            # The cause would quote the reply, which may quote the passages.
            raise self._error(f"sent no scores in the {self._gate.api} format. Check gate.api") from None
        ranked.sort(key=lambda each: each.index)
        if [each.index for each in ranked] != list(range(len(texts))):
            raise self._error(f"did not give one score for each of {len(texts)} texts. Check gate.url")
        return [each.score for each in ranked]

    def _request(self, question: str, texts: list[str]) -> dict[str, Any]:
        if self._gate.api == "tei":
            return {"query": question, "texts": texts, "truncate": True}
        # A server with one model needs no name, and would refuse the local default's.
        named = {"model": self._gate.model} if "model" in self._gate.model_fields_set else {}
        return {**named, "query": question, "documents": texts, "top_n": len(texts)}

    def _post(self, request: dict[str, Any]) -> bytes:
        deadline = time.monotonic() + self._gate.timeout
        for _ in range(_TRIES):
            if self._resting_until >= deadline:
                break
            time.sleep(max(self._resting_until - time.monotonic(), 0))
            if (body := self._try(request, deadline)) is not None:
                return body
        raise self._error("is busy, and asks for a longer wait than gate.timeout allows. Check its limits")

    def _try(self, request: dict[str, Any], deadline: float) -> bytes | None:
        """None if the server says when to come back."""
        seconds, body = self._gate.timeout, bytearray()
        late = self._error(f"gave no scores in {seconds:g} s. Raise gate.timeout")
        try:
            with self._client.stream(
                "POST", self._url, json=request, timeout=max(deadline - time.monotonic(), 0.001)
            ) as reply:
                if reply.status_code in (429, 503) and (rest := retry_after(reply.headers)):
                    self._resting_until = time.monotonic() + min(rest, _LONGEST_REST)
                    return None
                if not reply.is_success:
                    raise self._error(
                        f"replied with status {reply.status_code}. {_advice(reply.status_code)}"
                    )
                for chunk in reply.iter_bytes():
                    body += chunk
                    # An HTTP timeout bounds each read, so a server that drips bytes would never trip it.
                    if time.monotonic() > deadline:
                        raise late
                    if len(body) > _REPLY_BYTES:
                        raise self._error("sent far more than scores. Check gate.url")
        except httpx.TimeoutException:
            raise late from None
        except httpx.HTTPError as error:
            raise self._error(f"cannot be reached ({type(error).__name__}). Check gate.url") from None
        return bytes(body)

    def _error(self, problem: str) -> ModelError:
        return ModelError(f"The gate's scorer, {self.name}, {problem}.")


def _advice(status: int) -> str:
    if status in (401, 403):
        return "Check gate.api_key"
    if status == 413:
        return "Lower gate.max_windows to the server's batch limit"
    return (
        "Check the server's log"
        if status == 429 or status >= 500
        else "Check gate.url, gate.api and gate.model"
    )
