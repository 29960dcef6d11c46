"""CPU time and peak memory at ten times the usual passages, answer and quote: python benchmarks/scaling.py

The models are stand-ins that count their calls, so the times are those of the guard's own code.
Name stages to run only those.
"""

import asyncio
import gc
import json
import random
import sys
import time
import tracemalloc
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import median

import numpy as np
from starlette.datastructures import Headers

from guard.checks import case as checked
from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.local import check_locally
from guard.checks.gate.relevance import measure_relevance
from guard.core.settings import Settings
from guard.core.turn import Draft, Passage, Terms, Turn
from guard.core.weighing import Verdict
from guard.pipeline.assess import Assessor
from guard.pipeline.lanes import Lanes
from guard.pipeline.reading import ReplyReader, Request, read_call
from guard.pipeline.release import Release
from guard.runtime.scorers import scorers_for
from guard.telemetry.metrics import Metrics
from guard.wire.chat import Chat
from guard.wire.dialect import Call

SETTINGS, CHAT = Settings(), Chat()
TERMS = Terms(SETTINGS.abstain.phrase, asked=True)
UNGATED = Settings(gate={"enabled": False}, faithfulness={"mode": "off"})
CITING = Assessor("default", UNGATED, scorers_for(UNGATED), Lanes(1, 100), Metrics())
# Sentences have 16 words, and passages 20 sentences.
PASSAGES, ANSWER_SENTENCES, QUOTE_SENTENCES = 5, 5, 2
GROWN = {"passages": (10, 1, 1), "answer": (1, 10, 1), "quote": (1, 1, 10), "all": (10, 10, 10)}
SYLLABLES = [first + second for first in "bdfgklmnprtvz" for second in "aeiou"]
WORDS = ["the", "of", "to", "in", *(a + b + c for a in SYLLABLES[:2] for b in SYLLABLES for c in SYLLABLES)]
# As in real text, a word's frequency falls with its rank.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


@dataclass(frozen=True)
class Case:
    turn: Turn
    answer: str
    quote: str

    @property
    def reply(self) -> str:
        return f'Quote: "{self.quote}"\n{self.answer}'


def made(repetitive: bool, passages: int = 1, answer: int = 1, quote: int = 1) -> Case:
    """Repetitive text has eight words in all, so every sentence resembles every other."""
    chance = random.Random(0)

    def sentence() -> str:
        if repetitive:
            return " ".join(chance.choices(WORDS[4:12], k=16)).capitalize() + "."
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=16)).capitalize() + "."

    texts = [[sentence() for _ in range(20)] for _ in range(PASSAGES * passages)]
    said = chance.sample([each for text in texts for each in text], ANSWER_SENTENCES * answer)
    return Case(
        Turn(f"What is {texts[-1][0].lower()[:-1]}?", tuple(Passage(" ".join(text)) for text in texts)),
        " ".join(" ".join(reversed(each[:-1].lower().split())).capitalize() + "." for each in said),
        " ".join(texts[-1][: QUOTE_SENTENCES * quote]),
    )


class Models:
    """Never satisfied, so that no check can stop early."""

    name, calls = "stand-in", 0

    def score(self, question, texts):
        self.calls += len(texts)
        return [-10.0] * len(texts)

    def vectors(self, words):
        return np.zeros((len(words), 1))

    def weigh(self, question, briefs):
        self.calls += len(briefs) + len({text for brief in briefs for text in brief.evidence})
        return [Verdict(0.7)] * len(briefs)


def cited(reply: str, turn: Turn, terms: Terms = TERMS):
    return asyncio.run(CITING.assess(checked.Case(turn, terms, Draft(reply)))).findings.citation


def events(text: str) -> list[bytes]:
    choices = [{"delta": {"content": text[at : at + 5]}} for at in range(0, len(text), 5)]
    choices.append({"delta": {}, "finish_reason": "stop"})
    return [b"data: %s\n\n" % json.dumps({"choices": [choice]}).encode() for choice in choices]


def stream(case: Case) -> ReplyReader:
    return ReplyReader(Headers(), Call({}, case.turn, stream=True), CHAT, SETTINGS)


def reading(case, models):
    context = "\n\n".join(f"[{n}] {passage.text}" for n, passage in enumerate(case.turn.passages, 1))
    prompt = f"Answer from the context.\n\nContext:\n{context}\n\nQuestion: {case.turn.question}"
    body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
    assert len(read_call(Request(Headers(), body), CHAT, SETTINGS).turn.passages) == len(case.turn.passages)
    reader = stream(case)
    for event in events(case.reply):
        reader.feed(event)
    reader.reply.close()
    reader.reply.edit(0, [])
    reader.reply.flush()


def gate(case, models):
    measure_relevance(case.turn, models)


def quote(case, models):
    assert cited(case.reply, case.turn, TERMS).found


def false_quote(case, models):
    """One word is changed, so every passage is searched, and then searched for slips."""
    words = case.quote.split()
    words[len(words) // 2] = "never"
    reply = replace(case, quote=" ".join(words)).reply
    assert not cited(reply, case.turn, TERMS).found


def located(case, models):
    terms = replace(TERMS, asked=False)
    assert cited(case.answer, case.turn, terms).located


def release(case, models):
    async def run():
        reader, releasing = stream(case), Release(CITING, checked.Case(case.turn, TERMS))
        for event in events(case.reply):
            reader.feed(event)
            await releasing.advance(reader.reply)
        assert releasing.end

    asyncio.run(run())


def faithfulness(case, models):
    check_locally(case.answer, list(split_answer(case.answer)), case.turn, models, None)


STAGES = (reading, gate, quote, false_quote, located, release, faithfulness)


def seconds(stage, case: Case, runs: int = 1) -> float:
    started = time.process_time()
    for _ in range(runs):
        stage(case, Models())
    return (time.process_time() - started) / runs


def slowdown(stage, usual: Case, grown: Case) -> float:
    """In pairs, because a shared machine's speed changes from one second to the next."""
    return median(seconds(stage, grown) / seconds(stage, usual, runs=3) for _ in range(3))


def used(stage, case: Case) -> tuple[int, int]:
    """The peak of Python's own memory, and the calls to a model."""
    gc.collect()
    tracemalloc.start()
    stage(case, models := Models())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, models.calls


def main() -> None:
    print("Times the usual: CPU time / peak memory / model calls\n")
    print("| Stage | Text | " + " | ".join(f"10× {name}" for name in GROWN) + " |")
    print("|---" * (2 + len(GROWN)) + "|")
    for stage in (each for each in STAGES if each.__name__ in sys.argv[1:] or not sys.argv[1:]):
        for text, repetitive in (("varied", False), ("repetitive", True)):
            usual, cells = made(repetitive), [stage.__name__.replace("_", " "), text]
            # The first run fills the caches of words and patterns.
            stage(usual, Models())
            before = used(stage, usual)
            for factors in GROWN.values():
                grown = made(repetitive, *factors)
                ratios = [slowdown(stage, usual, grown)]
                ratios += [a / b for a, b in zip(used(stage, grown), before, strict=True) if b]
                cells.append(" / ".join(f"{ratio:.1f}" for ratio in ratios))
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
