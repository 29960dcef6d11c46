"""Verdicts from an LLM judge, kept on disk so that a stopped run resumes."""

import asyncio
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from diskcache import Cache
from pydantic import BaseModel, ConfigDict

from guard.core.errors import InputError
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.demo.retrieval import EMBEDDER, embed
from guard.evals.metrics import Verdicts
from guard.evals.run import RELEVANCY
from guard.judging.judges import Judges
from guard.judging.replies import Shape
from guard.scoring.hub import download, require_torch

_QUESTIONS = 3
_SPLIT = (
    "Break the answer into the separate facts that it asserts. Word each as a full sentence that can be read "
    "alone, with names in place of pronouns; the question shows what a short answer refers to. Add nothing, "
    'and leave out courtesies. Reply in JSON: {"claims": [<sentence>]}.'
)
# RAGAS scores the facts that an answer was broken into, which are not words of the answer.
_VERIFY = (
    "You check an answer against its sources. You are given a question, passages and numbered claims. A "
    "claim is supported only if the passages state it or it follows directly from them. What you know "
    "yourself does not count, and the question only shows what the claims refer to. Reply in JSON, with one "
    'verdict for each claim, in order: {"verdicts": [{"claim": <its number>, "supported": <true or false>}]}.'
)
_WEIGH = (
    "You are given a question, its correct answer and one passage. Say whether the passage holds something "
    'that is needed to reach that answer. Reply in JSON: {"useful": <true or false>}.'
)
_WRITE_BACK = (
    f"You are given an answer. Write {_QUESTIONS} questions that it would be a direct reply to, in its "
    "language. Say too whether it is evasive: it declines, or commits to nothing. Reply in JSON: "
    '{"questions": [<question>], "evasive": <true or false>}.'
)


class _Reply(BaseModel):
    model_config = ConfigDict(strict=True, json_schema_extra={"additionalProperties": False})


class Claims(_Reply):
    claims: list[str]


class Support(_Reply):
    claim: int
    supported: bool


class Supports(_Reply):
    model_config = ConfigDict(title="Verdicts")
    verdicts: list[Support]


class Usefulness(_Reply):
    useful: bool


class Questions(_Reply):
    questions: list[str]
    evasive: bool


class JudgedGrader:
    def __init__(self, settings: Settings, folder: Path) -> None:
        try:
            self._judge = Judges(settings, cache=Cache(str(folder))).own
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{folder}: cannot keep verdicts there ({error}). Give another --cache."
            ) from None
        self._llm = self._judge.llm

    def prepare(self, metric: str) -> str:
        if metric != RELEVANCY:
            return self._judge.name
        require_torch("With a judge, answer_relevancy", "Install it, or choose other metrics with --only.")
        download(EMBEDDER)
        return f"{self._judge.name}, with embeddings from {EMBEDDER}"

    def claims(self, text: str, turn: Turn) -> Verdicts:
        question = _in_context(turn)
        reply = self._ask(_SPLIT, {"question": question, "answer": text}, Claims)
        claims = [claim for claim in reply.claims if claim.strip()]
        if not turn.evidence or not claims:
            return [(claim, False) for claim in claims]

        def covers_each_once(reply: Supports) -> None:
            if sorted(each.claim for each in reply.verdicts) != list(range(1, len(claims) + 1)):
                problem = f"did not give one verdict for each of {len(claims)} claims. Try a larger model"
                raise self._llm.error(problem)

        numbered = [{"claim": number, "text": text} for number, text in enumerate(claims, 1)]
        material = {"question": question, "passages": turn.evidence, "claims": numbered}
        verdicts = self._ask(_VERIFY, material, Supports, covers_each_once).verdicts
        return [(claims[v.claim - 1], v.supported) for v in sorted(verdicts, key=lambda each: each.claim)]

    def useful(self, reference: str, turn: Turn) -> list[bool]:
        asked = {"question": _in_context(turn), "answer": reference}
        return [self._ask(_WEIGH, asked | {"passage": p.text}, Usefulness).useful for p in turn.passages]

    def relevancy(self, answer: str, turn: Turn) -> float:
        def wrote_enough(reply: Questions) -> None:
            if not reply.evasive and sum(bool(each.strip()) for each in reply.questions) < _QUESTIONS:
                raise self._llm.error(f"did not write {_QUESTIONS} questions. Try a larger model")

        # The judge never sees the real question, which it would copy.
        reply = self._ask(_WRITE_BACK, {"answer": answer}, Questions, wrote_enough)
        if reply.evasive:
            return 0.0
        vectors = embed([turn.question, *[each for each in reply.questions if each.strip()][:_QUESTIONS]])
        return float(np.mean(vectors[1:] @ vectors[0]))

    def _ask(
        self,
        instruction: str,
        material: dict[str, Any],
        shape: type[Shape],
        check: Callable[[Shape], None] = lambda reply: None,
    ) -> Shape:
        return asyncio.run(self._llm.ask(instruction, material, shape, check))


def _in_context(turn: Turn) -> str:
    return "\n".join([*turn.earlier_questions[-2:], turn.question])
