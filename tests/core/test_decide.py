from dataclasses import replace

import pytest

from guard.core.decide import Policy, decide
from guard.core.decision import Outcome, Reason
from guard.core.findings import Check, Citation, Faithfulness, Findings, Relevance, Span

POLICY = Policy(min_score=0, max_risk=0.5, enforced=tuple(Check))
LOW, RISKY = Relevance(-0.1, "scorer"), Faithfulness((), 0.6, "checker")
FAULTS = [
    (Findings(no_context=True), Check.GATE, Reason.NO_CONTEXT),
    (Findings(relevance=LOW), Check.GATE, Reason.LOW_RELEVANCE),
    (Findings(citation=Citation((), ())), Check.CITATION, Reason.QUOTE_MISSING),
    (Findings(citation=Citation(("a", "b"), (Span(0, 0, 1), None))), Check.CITATION, Reason.QUOTE_NOT_FOUND),
    (Findings(faithfulness=RISKY), Check.FAITHFULNESS, Reason.UNFAITHFUL),
]


@pytest.mark.parametrize(("found", "check", "reason"), FAULTS)
def test_a_fault_abstains_only_while_its_check_is_enforced(found, check, reason):
    assert (decide(found, POLICY).outcome, decide(found, POLICY).reason) == (Outcome.ABSTAIN, reason)
    assert decide(found, replace(POLICY, enforced=tuple(set(Check) - {check}))).outcome is Outcome.ANSWER


def test_a_score_on_the_threshold_passes():
    found = Findings(relevance=Relevance(0, "scorer"), faithfulness=Faithfulness((), 0.5, "checker"))
    assert decide(found, POLICY).outcome is Outcome.ANSWER


def test_the_earliest_check_gives_the_reason():
    found = Findings(relevance=LOW, declined=True, citation=Citation((), ()), faithfulness=RISKY)
    assert decide(found, POLICY).reason is Reason.LOW_RELEVANCE
    assert decide(replace(found, relevance=None), POLICY).reason is Reason.MODEL_ABSTAINED


@pytest.mark.parametrize("check", Check)
def test_a_broken_check_is_an_error_unless_it_fails_open_or_only_monitors(check):
    found = Findings(failed=(check,))
    assert (decide(found, POLICY).outcome, decide(found, POLICY).delivers) == (Outcome.ERROR, False)
    assert decide(found, replace(POLICY, fail_open=(check,))).delivers
    assert decide(found, replace(POLICY, enforced=())).delivers


def test_tool_calls_and_small_talk_pass():
    assert decide(Findings(calls_tool=True), POLICY).reason is Reason.TOOL_CALL
    assert decide(Findings(small_talk=True), POLICY).reason is Reason.SMALL_TALK
