"""Below `min_score`: the gate's second opinion, and the stricter checks that follow it."""

import pytest

from guard.core.errors import ModelError
from guard.core.settings import Settings
from guard.runtime import local_models
from guard.runtime.scorers import scorers_for
from tests.support.replies import PHRASE

RULE = "Report any exposed credential to the security team at once."
RAMBLE = "ugh so I just pasted our db password into a public gist, who needs to know"
GOOD = f'Quote: "{RULE}"\nReport it to the security team at once.'
# No score reaches this, so every request is below the threshold.
DOUBTING = {"min_score": 100, "below": "verify"}


def outcome(reply):
    return reply.json()["choices"][0]["message"]["content"], reply.headers.get("x-guard-reason")


def test_a_question_in_doubt_is_answered_once_the_reply_proves_itself(start, upstream):
    upstream.says(GOOD)
    guard = start(gate=DOUBTING)
    reply = guard.ask(RAMBLE, [RULE])
    assert outcome(reply) == ("Report it to the security team at once.", None)
    decision = guard.record(reply).describe()
    assert decision["gate"]["passed"] and decision["gate"]["doubtful"] and decision["faithfulness"]["passed"]


def test_an_invention_under_a_real_quote_is_withheld_with_faithfulness_off(start, upstream):
    upstream.says(f'Quote: "{RULE}"\nGists are deleted by a robot after nine minutes, so relax.')
    assert outcome(start(gate=DOUBTING).ask(RAMBLE, [RULE])) == (PHRASE, "unfaithful")


def test_where_both_models_find_nothing_the_llm_is_not_called(start, upstream):
    assert outcome(start().ask("How long do I roast a chicken?", [RULE])) == (PHRASE, "low_relevance")
    assert upstream.requests == []


def test_a_request_about_the_whole_document_reaches_the_llm(start, upstream):
    upstream.says(GOOD)
    assert outcome(start().ask("Give me the gist of this document", [RULE]))[1] is None


def test_a_users_own_threshold_is_a_hard_gate(start, upstream):
    assert outcome(start(gate={"min_score": 100}).ask(RAMBLE, [RULE])) == (PHRASE, "low_relevance")
    assert upstream.requests == []


@pytest.mark.parametrize("gate", [{"enabled": False}, {"url": "http://127.0.0.1:1"}])
def test_settings_without_a_local_model_load_none(gate):
    settings = Settings(gate=gate, faithfulness={"mode": "off"})
    assert (scorers_for(settings).embedder(), settings.policy.verifies) == (None, False)


def test_a_guard_that_cannot_fetch_the_new_models_keeps_a_hard_gate(start, upstream, monkeypatch):
    def offline(model):
        raise ModelError("There is no network.")

    monkeypatch.setattr(local_models, "prepared_name", offline)
    monkeypatch.setattr(local_models, "_is_ready", local_models._is_ready.__wrapped__)
    assert outcome(start(gate=DOUBTING).ask(RAMBLE, [RULE])) == (PHRASE, "low_relevance")
