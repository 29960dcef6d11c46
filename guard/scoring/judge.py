"""Asks an LLM which claims the passages support."""

from collections.abc import MutableMapping, Sequence
from functools import lru_cache

from pydantic import BaseModel, ConfigDict, Field, create_model

from guard.core import settings
from guard.scoring.llm import Llm

_INSTRUCTION = (
    "You check an answer against its sources. You are given a question, passages and numbered claims. A "
    "claim is supported only if the passages state it or it follows directly from them. What you know "
    "yourself does not count, and the question only shows what the claims refer to. Reply in JSON, with one "
    'verdict for each claim, in order: {"verdicts": [{"claim": <its number>, "supported": <true or false>}]}.'
)


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    claim: int
    supported: bool


class Verdicts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    verdicts: list[Verdict]


@lru_cache(maxsize=128)
def _verdicts_for(claims: int) -> type[Verdicts]:
    """A server that enforces the schema then cannot stop early, or run on."""
    count = Field(json_schema_extra={"minItems": claims, "maxItems": claims})
    return create_model("Verdicts", __base__=Verdicts, verdicts=(list[Verdict], count))


def judge_name(judge: settings.Judge) -> str:
    return f"judge {judge.model}"


class LlmJudge:
    def __init__(self, judge: settings.Judge, cache: MutableMapping[str, str] | None = None) -> None:
        self.llm = Llm(judge, cache)
        self.name = judge_name(judge)

    def supported(self, question: str, passages: Sequence[str], claims: Sequence[str]) -> list[bool]:
        if not claims:
            return []

        def covers_each_once(reply: Verdicts) -> None:
            if sorted(verdict.claim for verdict in reply.verdicts) != list(range(1, len(claims) + 1)):
                problem = f"did not give one verdict for each of {len(claims)} claims. Try a larger model"
                raise self.llm.error(problem)

        numbered = [{"claim": number, "text": text} for number, text in enumerate(claims, 1)]
        material = {"question": question, "passages": list(passages), "claims": numbered}
        reply = self.llm.ask(_INSTRUCTION, material, _verdicts_for(len(claims)), covers_each_once)
        return [verdict.supported for verdict in sorted(reply.verdicts, key=lambda verdict: verdict.claim)]
