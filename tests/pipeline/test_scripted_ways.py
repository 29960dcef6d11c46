"""The paths agree, where that hangs on what a model says. So the models are scripted."""

import json

import numpy as np
import pytest

from guard import Guard
from guard.core.decide import decide
from guard.core.roles import Act, Move
from guard.core.settings import Settings
from guard.files.export import exported
from guard.files.rows import Row
from guard.runtime import scorers
from guard.runtime.replay import case_of_row
from guard.tuning.measuring import Measurer
from tests.support.models import Blind
from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION, QUOTE

SUMMARY, SHORTER, THANKS, TRIVIA = "Summarise this", "Shorter please", "Thanks", "Who got paid leave first?"
MOVES = {
    SUMMARY: Move.WHOLE_DOCUMENT,
    SHORTER: Move.REWORDING,
    THANKS: Move.SMALL_TALK,
    TRIVIA: Move.GENERAL_KNOWLEDGE,
}


class Listener(Blind):
    """It knows what the messages above are, takes every sentence for a fact, and finds nothing alike."""

    def moves(self, message):
        return dict.fromkeys(Move, 0.0) | {MOVES.get(message, Move.QUESTION): 1.0}

    def acts(self, sentence):
        return dict.fromkeys(Act, 0.0) | {Act.FACT: 1.0}

    def embed(self, texts):
        return np.zeros((len(texts), 1), np.float32)


@pytest.fixture(autouse=True)
def _listening(scripted, monkeypatch):
    monkeypatch.setattr(scorers, "embedder_of", lambda settings: Listener())


def test_the_gate_alone_doubts_what_enforcement_doubts():
    with Guard() as guard:
        whole, alone = (guard.check(SUMMARY, [LEAVE], only=only)["gate"] for only in (None, "gate"))
        assert alone == whole and alone["doubtful"]
        assert guard.check(THANKS, [LEAVE], only="gate")["gate"]["score"] == -10


@pytest.mark.parametrize(("earlier", "rewords"), [("{}", True), ("[unverified: {}]", False)])
def test_a_flagged_answer_is_no_evidence_for_its_rewording(earlier, rewords):
    said = "Everyone drives a company car."
    history = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": earlier.format(said)}]
    with Guard(on_failure="flag") as guard:
        decision = guard.check(SHORTER, [LEAVE], said, history=history)
    assert decision["reason"] == ("small_talk" if rewords else "quote_not_found")


@pytest.mark.parametrize("fields", [{"quote": "25 days"}, {"note": "It ends with </think>"}])
def test_an_exported_answer_is_not_split_a_second_time(start, upstream, fields):
    upstream.says(json.dumps({"answer": ANSWER} | fields))
    guard = start()
    record = guard.record(guard.ask(response_format={"type": "json_object"}))
    with Guard(guard.settings) as again:
        replayed = again.record(case_of_row(Row(line=1, **exported(record, {})), guard.settings)).result()
    assert (replayed.answer, replayed.findings.citation) == (record.answer, record.findings.citation)


def test_tune_knows_that_a_reply_to_trivia_must_prove_itself(start, upstream):
    upstream.says(f"{QUOTE}A unicorn got paid leave first.")
    guard = start(audit={"rate": 1})
    record = guard.record(guard.ask(TRIVIA))
    assert record.decision.reason == "unfaithful"
    row = Row(line=1, **exported(record, {}))
    with Measurer(guard.settings) as tune:
        for each in (row, row.model_copy(update={"gate_score": None})):
            assert decide(tune.of_row(each, with_answer=True), record.policy) == record.decision


def test_tune_keeps_a_judges_verdict_on_a_reply_to_small_talk():
    settings = Settings(faithfulness={"checker": "judge"}, judge={"model": "big"})
    row = Row(line=1, question=THANKS, contexts=(LEAVE,), answer=ANSWER, risk=1, checker="judge big")
    with Measurer(settings, risks=True) as tune:
        found = tune.of_row(row, with_answer=True).faithfulness
    assert (found.risk, found.checker) == (1, "judge big")


def test_a_pointer_has_no_quote_and_so_is_checked_with_faithfulness_off(start, upstream):
    guard, passage = start(abstain={"keep_pointer": True}), f"{LEAVE} Other questions go to the people team."
    for more, kept in ("Ask the people team.", True), ("Ask the people team for a unicorn.", False):
        upstream.says(f"{PHRASE} {more}")
        said = guard.ask(passages=[passage]).json()["choices"][0]["message"]["content"]
        assert said == PHRASE + f"\n{more}" * kept
